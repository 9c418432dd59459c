import { get, list, mayEnrol } from "../api.js";
import { bars, histogram, shares } from "../charts.js";
import { card, empty, h, heading, link } from "../dom.js";
import { MODALITIES, plain } from "../words.js";
import { livenessWarning } from "./doors.js";

const NO_ATTEMPTS = "This fills in once somebody has been to a door.";
const sum = (items, name) => items.reduce((total, one) => total + one[name], 0);
const clock = (at) => new Date(at).toLocaleTimeString(undefined, { timeStyle: "short" });
const figure = (value, meaning) => h("div.card", {}, h("p.figure", {}, value), h("p.quiet", {}, meaning));

export default async function overview() {
  const [site, traffic, doors] = await Promise.all([get("site"), get("site/traffic"), list("doors")]);
  const samples = sum(site.pipelines.filter((one) => one.active), "size");
  const [accepted, refused] = ["accepted", "refused"].map((name) => sum(traffic.hours, name));
  const times = traffic.latencies_ms.toSorted((a, b) => a - b);
  const median = times[times.length >> 1];

  const hours = traffic.hours.map((one) => [`${clock(one.hour)}: ${one.accepted} accepted, ${one.refused} refused`, one.accepted, one.refused]);
  const legend = h("small.row", {}, h("span", {}, h("i.swatch"), "Accepted"), h("span", {}, h("i.swatch.bad"), "Refused"));
  const attempts = [bars(hours, `${accepted} accepted and ${refused} refused`, clock(traffic.hours[0].hour), "now"), legend];
  const longest = Math.ceil((times.at(-1) + 1) / 50) * 50;
  const strangers = Object.entries(traffic.stranger_scores).map(([modality, scores]) => {
    const summary = `${MODALITIES[modality]}: the most alike other person in each attempt. The highest was ${Math.max(...scores).toFixed(2)}.`;
    return histogram(scores, 1, (score) => score.toFixed(2), summary);
  });
  const welcome = card(
    "Nobody is enrolled yet",
    h("p", {}, "Add yourself, show your palm to this computer's camera, and see it recognised."),
    h("div.row", {}, link("#/enrol", "Enrol the first person", ".button.primary")),
  );
  return [
    heading("Overview"),
    livenessWarning(doors),
    doors.filter((door) => door.tightened).map((door) => h("p.notice", {}, `Recent failures have made ${door.name} stricter. Members with a clear palm still pass.`)),
    !samples && mayEnrol() && welcome,
    site.pipelines.some((one) => !one.active) && h("p.notice", {}, "The samples are moving to a new model. Doors work meanwhile."),
    h(
      "div.fields.figures",
      {},
      figure(accepted.toLocaleString(), "accepted in 24 hours"),
      figure(refused.toLocaleString(), "refused in 24 hours"),
      figure(times.length ? `${median} ms` : "–", "a typical decision"),
      figure(samples.toLocaleString(), "samples enrolled"),
    ),
    h(
      "div.columns",
      {},
      card("Attempts by the hour", accepted + refused ? attempts : empty(NO_ATTEMPTS)),
      card("Refusals by reason", shares(Object.entries(traffic.refusals).map(([code, count]) => [plain(code), count]), "Nobody was refused in the last 24 hours.")),
      card("Time to decide", times.length ? histogram(times, longest, (ms) => `${Math.round(ms)} ms`, `Half of the latest ${times.length} took ${median} ms or less.`) : empty(NO_ATTEMPTS)),
      card("Strangers' scores", strangers.length ? strangers : empty(NO_ATTEMPTS)),
    ),
  ];
}
