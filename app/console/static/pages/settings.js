import { api, get, list } from "../api.js";
import { ask, button, byId, card, choice, confirmed, field, form, h, heading, refresh, reveal, table } from "../dom.js";
import { MODALITIES, plain } from "../words.js";

function policy(site) {
  const zones = [...new Set([site.time_zone, "UTC", ...Intl.supportedValuesOf("timeZone")].filter(Boolean))];
  const days = (label, name) => field(label, { name, type: "number", min: 1, max: 36500, required: true, value: site[name] });
  const fields = [
    choice("Time zone", "time_zone", { "": "Not set", ...Object.fromEntries(zones.map((one) => [one, one])) }, site.time_zone),
    days("Days to keep events", "event_retention_days"),
    days("Days to keep a visitor afterwards", "visitor_retention_days"),
  ];
  async function save(data) {
    await api("PATCH", "site", { ...Object.fromEntries(data), time_zone: data.get("time_zone") || null });
    return "Saved.";
  }
  return form(h("div.fields", {}, fields), "Save", save);
}

async function addWebhook(doors) {
  const fields = [field("Address", { name: "url", type: "url", required: true }), choice("When access is granted at", "door_id", { ...doors, "": "Any door" })];
  let made;
  async function create(data) {
    made = await api("POST", "webhooks", { url: data.get("url"), door_id: data.get("door_id") || null });
  }
  if (!(await ask("Add a webhook", fields, "Add", create))) return;
  await reveal("Its secret, for checking signatures", made.secret);
  refresh();
}

export default async function settings() {
  const [site, webhooks, doors] = await Promise.all([get("site"), list("webhooks"), list("doors").then(byId)]);
  const hooks = {
    Address: (one) => one.url,
    Events: (one) => one.types.map(plain).join(", "),
    Door: (one) => doors[one.door_id] ?? "Any",
    "Last result": (one) => one.last_result ?? "Not tried yet",
    Actions: (one) => confirmed("Delete", "Delete this webhook?", "It gets no more events.", () => api("DELETE", `webhooks/${one.id}`)),
  };
  const models = {
    For: (one) => MODALITIES[one.modality],
    Version: (one) => one.version + (one.active ? "" : " (being filled)"),
    Samples: (one) => one.size.toLocaleString(),
    Calibration: (one) => (one.calibration_id ? "This site's" : "As shipped"),
  };
  return [
    heading("Settings"),
    card("Site", policy(site)),
    card("Webhooks", table(webhooks, hooks, "A webhook tells a relay, or another system, when a door should open."), h("div.row", {}, button("Add a webhook", () => addWebhook(doors)))),
    card("Models", table(site.pipelines, models)),
  ];
}
