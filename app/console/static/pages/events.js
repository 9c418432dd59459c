import { get, list, query } from "../api.js";
import { button, byId, card, choice, field, fill, h, heading, link, notice, sleep, table, tag, when } from "../dom.js";
import { fromInput, plain } from "../words.js";

const POLL_MS = 2000;
const TYPES = [
  ...["access.granted", "access.denied", "liveness.failed", "risk.tightened", "photo.refused", "recognition.decided"],
  ...["person.created", "person.changed", "person.erased", "samples.added", "door.pairing_code_created", "door.paired", "key.signed_in"],
];
const REASONS = ["no_match", "ambiguous", "liveness_failed", "liveness_required", "replayed_photo", "suspended", "not_yet_valid", "expired", "no_access", "outside_hours"];
const TIGHTENED = { door: "The whole door", claim: "One badge or person" };

const options = (codes) => ({ "": "All", ...Object.fromEntries(codes.map((code) => [code, plain(code)])) });

function outcomeOf({ type, outcome, data }) {
  if (!outcome) return null;
  const words = (type === "risk.tightened" && TIGHTENED[outcome]) || plain(outcome);
  const cause = data.liveness_cause === "excused" ? "Excused from the movements" : data.liveness_cause && plain(data.liveness_cause);
  return h("div", {}, tag(words, !["allowed", "match"].includes(outcome)), cause && h("div.quiet", {}, cause));
}

const COLUMNS = {
  Time: (one) => when(one.at),
  Event: (one) => plain(one.type),
  Outcome: outcomeOf,
  Person: (one) => (one.person_name ? link(`#/person/${one.person_id}`, one.person_name) : one.person_id && h("span.quiet", {}, "Erased")),
  "Where, or by": (one) => [...new Set([one.door_name, one.key_id ? one.key_name : "The server"])].filter(Boolean).join(", "),
};

export default async function events({ id, signal }) {
  const [results, message, verdict] = [h("div.stack"), notice(), notice()];
  const download = h("a.button", {}, "Export CSV");
  const filters = h("form.fields", { onchange: () => reported(load()), onsubmit: (event) => event.preventDefault() });
  let latest, newest, live;

  async function load(shown = [], cursor = null, onlyIfNew = false) {
    const data = Object.fromEntries(new FormData(filters));
    const wanted = { ...data, person_id: id, since: fromInput(data.since), until: fromInput(data.until) };
    const asked = (latest = get("events", { ...wanted, cursor }));
    live = !cursor; // not while somebody reads back
    const page = await asked;
    if (asked !== latest || (onlyIfNew && page.items[0]?.seq === newest)) return;
    const all = [...shown, ...page.items];
    newest = all[0]?.seq;
    download.href = `v1/events.csv?${query(wanted)}`;
    const more = page.next_cursor && h("div.row", {}, button("Show earlier", () => reported(load(all, page.next_cursor))));
    fill(results, table(all, COLUMNS, "No event fits. New ones appear here as they happen."), more);
  }
  const reported = (loading) => loading.then(() => message.say(""), (error) => message.say(error.message, true));

  async function follow() {
    for (await sleep(POLL_MS); !signal.aborted; await sleep(POLL_MS)) {
      if (live && !document.hidden) await reported(load([], null, true));
    }
  }

  async function verify() {
    verdict.say("Checking every event…");
    const found = await get("audit").catch((error) => ({ fault: error.message }));
    verdict.say(found.fault ?? `All ${found.events.toLocaleString()} events are intact. The log's head is ${found.head}`, Boolean(found.fault));
  }

  const [doors] = await Promise.all([list("doors"), load()]);
  fill(
    filters,
    choice("Event", "type", options(TYPES)),
    choice("Reason for refusal", "outcome", options(REASONS)),
    choice("Door", "door_id", { "": "All", ...byId(doors) }),
    field("From", { name: "since", type: "datetime-local" }),
    field("Until", { name: "until", type: "datetime-local" }),
  );
  follow();
  return [heading(id ? "One person's events" : "Events", button("Check the log", verify), download), verdict, card("", filters, message, results)];
}
