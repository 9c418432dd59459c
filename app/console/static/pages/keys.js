import { api, isAdmin, list } from "../api.js";
import { ask, button, card, choice, confirmed, field, h, heading, refresh, reveal, table, tag, when } from "../dom.js";
import { fromInput, plain } from "../words.js";

const ROLES = {
  enroller: "Enroller: adds and changes people",
  auditor: "Auditor: reads people, doors and events",
  admin: "Admin: does everything",
};

async function add() {
  const fields = [
    field("Who will hold it?", { name: "name", required: true, maxLength: 200 }),
    choice("Role", "role", ROLES),
    field("Expires", { name: "expires_at", type: "datetime-local" }, "Optional."),
  ];
  let made;
  async function create(data) {
    made = await api("POST", "keys", { ...Object.fromEntries(data), expires_at: fromInput(data.get("expires_at")) });
  }
  if (!(await ask("Add a key", fields, "Add", create))) return;
  await reveal(`The key of ${made.name}`, made.key);
  refresh();
}

function standing(key) {
  if (key.revoked_at) return tag("Revoked", true);
  return key.expires_at && new Date(key.expires_at) < new Date() ? tag("Expired", true) : tag("In use");
}

function actions(key) {
  const rotate = async () => reveal(`The new key of ${key.name}`, (await api("POST", `keys/${key.id}/rotate`)).key);
  return h(
    "div.row",
    {},
    confirmed("Rotate", `Replace the key of ${key.name}?`, "The present one stops working at once.", rotate, ""),
    confirmed("Revoke", `Revoke the key of ${key.name}?`, "It stops working at once.", () => api("DELETE", `keys/${key.id}`)),
  );
}

export default async function keys() {
  const columns = {
    Holder: (one) => one.name,
    Role: (one) => plain(one.role),
    Created: (one) => when(one.created_at),
    Expires: (one) => when(one.expires_at) ?? "Never",
    Status: standing,
    ...(isAdmin() && { Actions: (one) => !one.revoked_at && actions(one) }),
  };
  const all = (await list("keys")).toSorted((a, b) => Boolean(a.revoked_at) - Boolean(b.revoked_at));
  return [heading("Keys", isAdmin() && button("Add a key", add, ".primary")), card("", table(all, columns))];
}
