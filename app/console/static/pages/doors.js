import { api, get, isAdmin, list } from "../api.js";
import { ask, button, byId, card, choice, confirmed, field, h, heading, link, refresh, reveal, table, tag, tick, ticks, when } from "../dom.js";
import { LIVENESS_MODES, MODES, oneIn, plain } from "../words.js";

const RISKS = [1e-2, 1e-3, 1e-4, 1e-5, 1e-6];
const HOURLY_RISKS = [1e-1, 1e-2, 1e-3, 1e-4];
const DEFAULT_HOURLY_RISK = 1e-2;
const DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];

const showKey = (door) =>
  reveal(`The key of ${door.name}`, door.key, h("p", {}, "It is for a reader that runs your own program. For a tablet, choose “Pair a tablet” instead."));

/** It names the doors that a picture can open, if there are any. */
export function livenessWarning(doors) {
  const names = doors.filter((door) => door.liveness === "off").map((door) => door.name);
  return names.length > 0 && h("p.notice.bad", {}, `The liveness check is off at ${new Intl.ListFormat("en").format(names)}. A picture of a member can open ${names.length > 1 ? "these doors" : "this door"}.`);
}

async function pairTablet(door) {
  const title = `Pair a tablet with ${door.name}`;
  const { code, expires_at, problem } = await api("POST", `doors/${door.id}/pairing-code`).catch((problem) => ({ problem }));
  const content = problem
    ? h("p.notice.bad", {}, problem.message)
    : [
        h("p", {}, "On the tablet, open ", link("door", new URL("door", location).href), " and add it to the home screen. Start it from there, and enter this code."),
        h("code.pairing-code", {}, code),
        h("p.quiet", {}, "It works once, until ", when(expires_at), "."),
      ];
  await ask(title, content, "Done", () => {}, false);
  refresh();
}

const riskOptions = (risks, describe) => Object.fromEntries(risks.filter(Boolean).map((risk) => [risk, describe(risk)]));

async function editDoor(door) {
  const risks = riskOptions([...RISKS, door?.risk], (risk) => `${oneIn(risk)} attempts`);
  const hourlyRisks = riskOptions([...HOURLY_RISKS, door?.risk_per_hour], oneIn);
  const fields = [
    field("Name", { name: "name", required: true, maxLength: 200, value: door?.name }),
    choice("It asks for", "mode", MODES, door?.mode),
    choice("Liveness check", "liveness", LIVENESS_MODES, door?.liveness),
    choice("Highest risk of admitting a stranger in one attempt", "risk", { "": "The server's default", ...risks }, String(door?.risk)),
    choice("Highest risk in an hour of trying", "risk_per_hour", hourlyRisks, String(door?.risk_per_hour ?? DEFAULT_HOURLY_RISK)),
    tick("Admit everybody who is enrolled, in a group or not", { name: "everyone", checked: door?.everyone }),
    tick("Its camera gives a mirror image", { name: "mirrored", checked: door?.mirrored }),
  ];
  let saved;
  async function save(data) {
    const body = {
      name: data.get("name"),
      mode: data.get("mode"),
      liveness: data.get("liveness"),
      risk: Number(data.get("risk")) || null,
      risk_per_hour: Number(data.get("risk_per_hour")),
      everyone: data.has("everyone"),
      mirrored: data.has("mirrored"),
    };
    saved = await (door ? api("PATCH", `doors/${door.id}`, body, door.etag) : api("POST", "doors", body));
  }
  if (!(await ask(door ? "Change the door" : "Add a door", fields, "Save", save))) return;
  if (saved.key) await showKey(saved);
  refresh();
}

function periodFields({ days = [], start = "08:00", end = "18:00" }, number) {
  const time = (label, name, value) => field(label, { name, type: "time", required: true, value: value.replace("24:", "00:") });
  return [
    ticks(number ? "And also on" : "Only on", `days${number}`, Object.fromEntries(DAYS.map((day) => [day, plain(day)])), days),
    h("div.fields", {}, time("From", `start${number}`, start), time("Until", `end${number}`, end)),
  ];
}

async function editGroup(doors, site, group) {
  const periods = group?.hours?.length ? [...group.hours, {}] : [{ days: group?.hours ? [] : DAYS.slice(0, 5) }];
  const always = !group?.hours;
  const zone = site.time_zone ?? Intl.DateTimeFormat().resolvedOptions().timeZone;
  const hours = h("div.stack", { hidden: always }, periods.map(periodFields), h("small", {}, `In the time zone ${zone}.`));
  const fields = [
    field("Name", { name: "name", required: true, maxLength: 200, value: group?.name }),
    ticks("Doors", "doors", byId(doors), group?.doors.map((one) => one.id) ?? []),
    tick("At any time", { name: "always", checked: always, onchange: ({ target }) => (hours.hidden = target.checked) }),
    hours,
  ];
  async function save(data) {
    const week = periods.map((_, n) => ({ days: data.getAll(`days${n}`), start: data.get(`start${n}`), end: data.get(`end${n}`) }));
    const body = { name: data.get("name"), doors: data.getAll("doors"), hours: data.has("always") ? null : week.filter((one) => one.days.length) };
    if (body.hours && !site.time_zone) await api("PATCH", "site", { time_zone: zone });
    await (group ? api("PATCH", `groups/${group.id}`, body, group.etag) : api("POST", "groups", body));
  }
  if (await ask(group ? "Change the group" : "Add a group", fields, "Save", save)) refresh();
}

function riskOf(door) {
  const tightened = door.tightened && h("div", {}, tag("Tightened", true), ` to ${oneIn(door.risk_level)}`);
  return h("div.wide", {}, `${oneIn(door.risk_per_attempt)} an attempt`, door.risk_extrapolated && "*", h("div.quiet", {}, `${oneIn(door.risk_per_hour)} an hour`), tightened);
}

export default async function doors() {
  const [all, groups, site] = await Promise.all([list("doors"), list("groups"), get("site")]);
  const admitted = (door) => groups.filter((group) => group.doors.some((one) => one.id === door.id)).map((group) => group.name);
  const actions = (make) => isAdmin() && { Actions: (one) => h("div.row", {}, make(one)) };
  const doorColumns = {
    Door: (one) => h("div", {}, h("b", {}, one.name), h("div.quiet", {}, MODES[one.mode]), one.liveness === "off" && tag("Liveness off", true)),
    Admits: (one) => (one.everyone ? h("span.one-line", {}, "Everybody") : admitted(one).join(", ") || "Nobody yet"),
    Risk: riskOf,
    "Last heard": (one) => h("div.wrapping", {}, when(one.last_seen_at) ?? "Never"),
    ...actions((one) => [
      button("Change", () => editDoor(one)),
      !one.cropped && button("Pair a tablet", () => pairTablet(one)),
      confirmed("New key", `Replace the key of ${one.name}?`, "All of its readers stop. A tablet must be paired again.", async () => showKey(await api("POST", `doors/${one.id}/key`)), ""),
      confirmed("Delete", `Delete ${one.name}?`, "Its key stops working at once.", () => api("DELETE", `doors/${one.id}`)),
    ]),
  };
  const groupColumns = {
    Group: (one) => h("b", {}, one.name),
    Doors: (one) => one.doors.map((door) => door.name).join(", ") || "None",
    Hours: (one) => (one.hours ? one.hours.map(({ days, start, end }) => `${days.map(plain).join(", ")} ${start}–${end}`).join("; ") || "Never" : "Any time"),
    ...actions((one) => [
      button("Change", () => editGroup(all, site, one)),
      confirmed("Delete", `Delete ${one.name}?`, "Its members lose its doors.", () => api("DELETE", `groups/${one.id}`)),
    ]),
  };
  const note = "The risk for an hour holds however often strangers try: failures tighten the door, and it relaxes again within an hour.";
  return [
    heading("Doors", isAdmin() && [button("Add a group", () => editGroup(all, site)), button("Add a door", () => editDoor(), ".primary")]),
    livenessWarning(all),
    card("", table(all, doorColumns, "There is no door yet."), all.length > 0 && h("small", {}, note, all.some((one) => one.risk_extrapolated) && " * Extrapolated beyond what was measured.")),
    card("Groups", table(groups, groupColumns, "A group says which doors its members may pass, and when.")),
  ];
}
