// The console's frame: signing in, and going from page to page.

import { me, send } from "./api.js";
import { brand, button, card, field, fill, form, h, heading, link, notice, refresh } from "./dom.js";
import doors from "./pages/doors.js";
import enrol from "./pages/enrol.js";
import events from "./pages/events.js";
import importing from "./pages/import.js";
import keys from "./pages/keys.js";
import overview from "./pages/overview.js";
import people from "./pages/people.js";
import person from "./pages/person.js";
import settings from "./pages/settings.js";
import tryIt from "./pages/try.js";

const SESSION = "console/session";
// The server enforces the roles. These only leave out what it would refuse.
const PAGES = {
  overview: { draw: overview, title: "Overview", roles: ["auditor"] },
  people: { draw: people, title: "People", roles: ["enroller", "auditor"] },
  person: { draw: person, under: "people", roles: ["enroller", "auditor"] },
  enrol: { draw: enrol, under: "people", roles: ["enroller"] },
  try: { draw: tryIt, title: "Try it", roles: ["enroller"] },
  doors: { draw: doors, title: "Doors", roles: ["auditor"] },
  events: { draw: events, title: "Events", roles: ["auditor"] },
  import: { draw: importing, title: "Import", roles: ["enroller"] },
  keys: { draw: keys, title: "Keys", roles: ["auditor"] },
  settings: { draw: settings, title: "Settings", roles: [] },
};
let leaving = new AbortController();

function signInPage(message) {
  async function signIn(data) {
    Object.assign(me, await send("POST", SESSION, { key: data.get("key") }));
    refresh();
  }
  const key = { name: "key", type: "password", required: true, autocomplete: "current-password" };
  const hint = "The server showed the admin key at its first start. If it is lost, run: lintel new-admin-key";
  const content = card("", heading("Sign in"), message, form(field("Key", key, hint), "Sign in", signIn));
  fill(document.body, h("main.alone", {}, brand(), content)).querySelector("input").focus();
}

async function signOut() {
  await send("DELETE", SESSION);
  dispatchEvent(new Event("signed-out"));
}

async function route() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  if (!me.role) return signInPage();
  const allowed = Object.keys(PAGES).filter((name) => me.role === "admin" || PAGES[name].roles.includes(me.role));
  const [wanted, id] = location.hash.slice(2).split("/");
  const name = allowed.includes(wanted) ? wanted : allowed[0];
  const current = PAGES[name].under ?? name;
  const content = await PAGES[name].draw({ id: id && encodeURIComponent(id), signal }).catch((error) => [
    heading("This page could not be shown"),
    h("p.notice.bad", {}, error.message),
    h("div.row", {}, button("Try again", refresh)),
  ]);
  if (signal.aborted) return;
  const links = allowed
    .filter((one) => PAGES[one].title)
    .map((one) => h("a", { href: `#/${one}`, "aria-current": one === current ? "page" : null }, PAGES[one].title));
  const who = h("div.who", {}, h("small", {}, `${me.name} (${me.role})`), button("Sign out", signOut));
  const header = h("header", {}, brand(), h("nav", {}, links, link("docs", "API")), who);
  fill(document.body, h("div.frame", {}, header, h("main", {}, content)));
  document.title = `${PAGES[current].title} · Lintel`;
  document.querySelector("h1").focus({ preventScroll: true });
}

async function start() {
  const token = location.hash.match(/^#link=(.+)/)?.[1];
  if (token) history.replaceState(null, "", location.pathname);
  try {
    Object.assign(me, await (token ? send("POST", SESSION, { link: token }) : send("GET", SESSION)));
    route();
  } catch (error) {
    const message = notice();
    message.say(error.message, true);
    signInPage(message);
  }
}

addEventListener("hashchange", () => (location.hash.startsWith("#link=") ? start() : route()));
addEventListener("signed-out", () => {
  me.role = null;
  route();
});
start();
