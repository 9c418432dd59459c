import { get, mayEnrol } from "../api.js";
import { button, card, field, fill, h, heading, link, notice, table, tag } from "../dom.js";
import { MODALITIES } from "../words.js";

export function standing(person) {
  const now = new Date();
  if (!person.active) return tag("Suspended", true);
  if (person.consent.withdrawn_at) return tag("Consent withdrawn", true);
  if (person.valid_until && new Date(person.valid_until) <= now) return tag("Expired", true);
  if (person.valid_from && new Date(person.valid_from) > now) return tag("Not yet valid", true);
  return tag(person.visitor ? "Visitor" : "Active");
}

const COLUMNS = {
  Name: (one) => link(`#/person/${one.id}`, one.name),
  ID: (one) => one.external_id,
  Groups: (one) => one.groups.map((group) => group.name).join(", "),
  Enrolled: (one) => [...new Set(one.samples.map((sample) => MODALITIES[sample.modality]))].join(", ") || "Not yet",
  Status: standing,
};

export default async function people() {
  const [results, message] = [h("div.stack"), notice()];
  let latest;

  async function load(search, shown = [], cursor = null) {
    const asked = (latest = get("people", { search, cursor }));
    const page = await asked;
    if (asked !== latest) return;
    const all = [...shown, ...page.items];
    const more = page.next_cursor && h("div.row", {}, button("Show more", () => reported(load(search, all, page.next_cursor))));
    fill(results, table(all, COLUMNS, search ? "Nobody has that in their name or ID." : "Nobody is here yet."), more);
  }
  const reported = (loading) => loading.then(() => message.say(""), (error) => message.say(error.message, true));

  await load("");
  const search = field("Search by name or ID", { type: "search", maxLength: 200, oninput: (event) => reported(load(event.target.value)) });
  return [heading("People", mayEnrol() && link("#/enrol", "Enrol somebody", ".button.primary")), card("", search, message, results)];
}
