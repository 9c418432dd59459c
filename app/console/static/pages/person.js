import { api, get, isAdmin, list, mayEnrol } from "../api.js";
import { ask, button, byId, card, choice, confirmed, empty, field, form, h, heading, link, refresh, tick, ticks, when } from "../dom.js";
import { fromInput, MODALITIES, toInput } from "../words.js";
import { standing } from "./people.js";

export const consentField = () =>
  choice("How did they agree?", "method", { written: "In writing", spoken: "Aloud, in person", electronic: "Online" });

export function detailFields(groups, person = { badges: [], groups: [] }) {
  const moment = (label, name) => field(label, { name, type: "datetime-local", value: toInput(person[name]) });
  return [
    h(
      "div.fields",
      {},
      field("Name", { name: "name", required: true, maxLength: 200, value: person.name, autocomplete: "off" }),
      field("ID", { name: "external_id", required: true, maxLength: 200, value: person.external_id, autocomplete: "off" }, "Such as a staff number."),
    ),
    field("Badges", { name: "badges", value: person.badges.join(", "), autocomplete: "off" }, "Optional. Put commas between several."),
    ticks("Groups", "groups", byId(groups), person.groups.map((one) => one.id)),
    h("div.columns.pair", {}, moment("Valid from", "valid_from"), moment("Valid until", "valid_until")),
    tick("A visitor, who is erased some days after their visit", { name: "visitor", checked: person.visitor }),
  ];
}

export const detailsOf = (data) => ({
  name: data.get("name"),
  external_id: data.get("external_id"),
  badges: data.get("badges").split(",").map((one) => one.trim()).filter(Boolean),
  groups: data.getAll("groups"),
  visitor: data.has("visitor"),
  valid_from: fromInput(data.get("valid_from")),
  valid_until: fromInput(data.get("valid_until")),
});

function details(person, groups) {
  const fields = detailFields(groups, person);
  if (!mayEnrol()) return h("fieldset.stack", { disabled: true }, fields);
  // Only what was edited is sent, so that nobody else's change is undone and no value is rounded.
  async function save(data) {
    const edited = Object.entries(detailsOf(data)).filter(([name, value]) => String(value) !== String(shown[name]));
    await api("PATCH", `people/${person.id}`, Object.fromEntries(edited), person.etag);
    refresh();
  }
  const element = form(fields, "Save", save);
  const shown = detailsOf(new FormData(element));
  return element;
}

function sample(path, one) {
  const name = one.hand ? `${one.hand === "left" ? "Left" : "Right"} palm` : MODALITIES[one.modality];
  if (!mayEnrol()) return h("figure", {}, name, h("small", {}, when(one.created_at)));
  const erase = confirmed("Delete", "Delete this sample?", "It cannot be brought back.", () => api("DELETE", `${path}/samples/${one.id}`));
  return h("figure", {}, h("img", { src: `v1/${path}/samples/${one.id}/image`, alt: `${name} sample` }), h("small", {}, name), erase);
}

function consent(path, { consent: { method, recorded_at, withdrawn_at }, etag }) {
  const give = (data) => api("PUT", `${path}/consent`, { method: data.get("method") }, etag);
  const action = withdrawn_at
    ? button("Record consent", async () => (await ask("Record consent", consentField(), "Record", give)) && refresh())
    : confirmed("Withdraw", "Withdraw consent?", "All of their samples are erased at once.", () => api("DELETE", `${path}/consent`));
  const words = withdrawn_at ? ["Withdrawn on ", when(withdrawn_at)] : [`Given (${method}) on `, when(recorded_at)];
  return card("Consent", h("p", {}, words), mayEnrol() && h("div.row", {}, action));
}

function liveness(path, { name, badges, liveness_excused: excused, etag }) {
  // Ending an excuse always goes through. Giving one needs an up-to-date page.
  const setExcused = (value) => () => api("PATCH", path, { liveness_excused: value }, value && etag);
  const action = excused
    ? confirmed("End the excuse", `Ask ${name} for movements again?`, "Doors will check their liveness as for everybody else.", setExcused(false), "")
    : confirmed("Excuse", `Excuse ${name} from the movements?`, "They will show their badge instead. Anybody who has their badge and a picture of them can then get in.", setExcused(true), "");
  return card(
    "Liveness check",
    h("p", {}, excused ? "Excused from the movements. They show their badge first, at every door." : "Doors ask them for random movements."),
    excused && !badges.length && h("p.notice.bad", {}, "They have no badge, so the excuse has no effect."),
    isAdmin() && h("div.row", {}, action),
  );
}

export default async function person({ id }) {
  const path = `people/${id}`;
  const [found, groups] = await Promise.all([get(path), list("groups")]);
  // A suspension always goes through. Letting somebody in again needs an up-to-date page.
  const setActive = (active) => () => api("PATCH", path, { active }, active && found.etag);
  async function erase() {
    await api("DELETE", path);
    location.hash = "#/people";
  }
  const actions = [
    found.active
      ? confirmed("Suspend", `Suspend ${found.name}?`, "No door opens for them until an admin lifts it.", setActive(false), "")
      : isAdmin() && confirmed("Lift suspension", `Let ${found.name} in again?`, "Their doors open for them again.", setActive(true), ""),
    isAdmin() && [
      link(`#/events/${id}`, "Events", ".button"),
      h("a.button", { href: `v1/${path}/export`, download: `${id}.json` }, "Export"),
      confirmed("Erase", `Erase ${found.name}?`, "Their name, badges and samples go for good, also from past events.", erase),
    ],
  ];
  const samples = found.samples.length ? h("div.row", {}, found.samples.map((one) => sample(path, one))) : empty("No palm or eyes are enrolled.");
  const add = mayEnrol() && !found.consent.withdrawn_at && h("div.row", {}, link(`#/enrol/${id}`, "Add samples", ".button.primary"));
  return [
    heading(found.name, standing(found), mayEnrol() && actions),
    h("div.columns", {}, card("Details", details(found, groups)), h("div.stack", {}, card("Samples", samples, add), consent(path, found), liveness(path, found))),
  ];
}
