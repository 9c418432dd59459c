// The door page: pairing, then watching for somebody who holds still.

import { multipart, send } from "./api.js";
import { Camera, change } from "./camera.js";
import { ask, brand, button, card, field, fill, form, h, heading, sleep, ticks } from "./dom.js";
import { MODALITIES, plain } from "./words.js";

const PAIRING = "lintel-door";
const STEADY_LEVELS = 2; // between two glances
const NEW_SCENE_LEVELS = 5; // from the scene in which nobody was found
const PATIENCE_MS = 1500; // then it captures, steady or not
const VERDICT_MS = 2500;
const STEP_MS = 15_000; // for the photo after a badge, or the eyes after the palm
const GREETING_MS = 30_000;
const RETRY_MS = 2000;
const NOBODY = ["no_hand", "no_face"];
const PROMPTS = { palm: "Show your palm", periocular: "Look at the camera" };

const call = (key, fields = {}) => send("POST", "console/door", multipart(fields), { authorization: `Bearer ${key}` });

function pair(reason) {
  localStorage.removeItem(PAIRING);
  async function save(data) {
    const pairing = { key: data.get("key").trim(), modality: data.get("modality") };
    await call(pairing.key);
    localStorage.setItem(PAIRING, JSON.stringify(pairing));
    new Reader(pairing).run();
  }
  const fields = [
    reason && h("p.notice.bad", {}, reason),
    field("The door's key", { name: "key", type: "password", required: true, autocomplete: "off" }, "An admin gets it in the console, under Doors."),
    ticks("People will show their", "modality", MODALITIES, ["palm"], "radio"),
  ];
  fill(document.body, h("main.alone", {}, brand(), card("", heading("Pair this reader"), form(fields, "Pair", save))));
}

class Reader {
  camera = new Camera();
  title = h("h1", {}, "Lintel");
  verdict = h("div.verdict", { role: "status" });
  emptyScene = null;

  constructor(pairing) {
    Object.assign(this, pairing);
    const warning = h("p", {}, "It stops working until somebody enters a door's key.");
    const unpair = async () => (await ask("Unpair this reader?", warning, "Unpair", () => localStorage.removeItem(PAIRING))) && location.reload();
    fill(document.body, h("main.reader", {}, h("div.heading", {}, this.title, button("Unpair", unpair)), this.camera.element, this.verdict));
  }

  say(state, title, ...more) {
    this.verdict.className = `verdict ${state}`;
    fill(this.verdict, h("strong", {}, title), more.filter(Boolean).map((one) => (one instanceof Node ? one : h("p", {}, one))));
  }

  async run() {
    for (;;) {
      try {
        await this.camera.start();
        navigator.wakeLock?.request().catch(() => {}); // it is only a courtesy
        await this.call();
        while (this.camera.running) await this.serve();
      } catch (problem) {
        if ([401, 403].includes(problem.status) && problem.code !== "wrong_mode") {
          this.camera.stop();
          return pair("This reader's key no longer works.");
        }
        this.say("offline", "Out of service", problem.code === "unreachable" ? "The server cannot be reached. Trying again…" : problem.message);
        await sleep(RETRY_MS);
      }
    }
  }

  async call(fields) {
    const reading = await call(this.key, fields);
    Object.assign(this, { mode: reading.mode, greetAt: Date.now() + GREETING_MS });
    fill(this.title, reading.door);
    return reading;
  }

  async tick() {
    await sleep(120);
    if (!this.camera.running) throw new Error("The camera has stopped.");
    if (Date.now() > this.greetAt) await this.call();
  }

  /** One person, from the first prompt to the verdict. */
  async serve() {
    const steps = this.mode === "both_modalities" ? Object.keys(MODALITIES) : [this.modality];
    const fields = { badge: this.mode === "badge_and_biometric" && (await this.badge()) };
    const deadline = fields.badge ? Date.now() + STEP_MS : Infinity;
    let hint;
    do {
      for (const step of steps) {
        this.camera.show(step);
        this.say("", PROMPTS[step], hint);
        if (step !== steps[0]) await sleep(VERDICT_MS);
        if (!(await this.steady(step === steps[0] ? deadline : Date.now() + STEP_MS))) return;
        this.scene = step === steps[0] ? this.camera.glance() : this.scene;
        fields[step] = await this.camera.photo();
      }
      const { outcome, advice, wait_s } = await this.call(fields);
      if (outcome) return this.conclude(outcome);
      if (wait_s) {
        this.say("denied", "Please wait", advice.detail);
        return sleep(1000 * wait_s);
      }
      this.emptyScene = NOBODY.includes(advice.code) ? this.scene : null;
      hint = advice.detail;
      await sleep(400);
    } while (Date.now() < deadline);
  }

  async conclude({ access, access_reason, person, advice }) {
    if (access === "granted") this.say("granted", "Welcome", person.name);
    else this.say("denied", "Access denied", advice?.detail ?? plain(access_reason));
    this.emptyScene = null;
    await sleep(VERDICT_MS);
  }

  /** Badge readers type the number, and then Enter. */
  async badge() {
    let code;
    const input = h("input", { type: "password", autocomplete: "off", "aria-label": "Badge" });
    input.addEventListener("keydown", (event) => event.key === "Enter" && (code = input.value.trim()));
    this.say("", "Present your badge", input);
    while (!code) {
      if (!document.querySelector("dialog")) input.focus();
      await this.tick();
    }
    this.emptyScene = null;
    return code;
  }

  /** Wait for a scene that is not the empty one to hold still. False if none does in time. */
  async steady(deadline) {
    let [before, since] = [this.camera.glance(), Date.now()];
    while (Date.now() < deadline) {
      await this.tick();
      const now = this.camera.glance();
      if (this.emptyScene && change(now, this.emptyScene) < NEW_SCENE_LEVELS) since = Date.now();
      else if (change(now, before) < STEADY_LEVELS || Date.now() - since > PATIENCE_MS) return true;
      before = now;
    }
    return false;
  }
}

const pairing = JSON.parse(localStorage.getItem(PAIRING));
if (pairing) new Reader(pairing).run();
else pair();
