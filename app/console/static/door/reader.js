// The reader's loop: start an attempt, send frames, and show what the server answers.

import { Camera } from "../camera.js";
import { sleep } from "../dom.js";
import { listenForBadges } from "./badge-reader.js";
import { CameraStopped, FramePacer } from "./frames.js";
import { Screen } from "./screen.js";
import { Turns } from "./turns.js";

const HEARTBEAT_MS = 5000; // also how soon a change of the door's settings is seen
const RENEW_SESSION_MS = 3_600_000;
const RETRY_MS = 2000;
const POLL_MS = 100;
// These mean that the page's attempt, door or session is out of date. Visitors need not know.
const OUT_OF_DATE = ["attempt_not_found", "frame_overtaken", "wrong_mode", "bad_csrf_token", "invalid_key", "missing_key"];

export class Reader {
  #server;
  #unpaired = new AbortController();
  #camera = new Camera(this.#unpaired.signal);
  #pacer = new FramePacer(this.#camera);
  #turns = new Turns();
  #screen = new Screen(this.#camera.element, this.#turns);
  #door = null;
  #heartbeatDueAt = 0;
  #renewalDueAt = 0;

  constructor(server) {
    this.#server = server;
  }

  /** Returns when the page is not paired, or no longer. */
  async run() {
    listenForBadges((code) => this.#addBadge(code), this.#unpaired.signal);
    for (;;) {
      try {
        await this.#renewSessionIfDue();
        if (!this.#server.isPaired) return this.#unpaired.abort();
        await this.#refreshDoorIfDue();
        await this.#serve();
      } catch (problem) {
        await this.#recover(problem);
      }
    }
  }

  #addBadge(code) {
    this.#turns.addBadge(code);
    this.#screen.acknowledgeBadge();
  }

  async #renewSessionIfDue() {
    if (performance.now() < this.#renewalDueAt) return;
    await this.#server.renewSession();
    this.#renewalDueAt = performance.now() + RENEW_SESSION_MS;
  }

  /** Returns whether the door has changed. */
  async #refreshDoorIfDue() {
    if (performance.now() < this.#heartbeatDueAt) return false;
    const before = JSON.stringify(this.#door);
    this.#door = await this.#server.getDoor();
    this.#heartbeatDueAt = performance.now() + HEARTBEAT_MS;
    this.#screen.showDoor(this.#door);
    return JSON.stringify(this.#door) !== before;
  }

  /** Run one attempt, or wait a moment if none can be started. */
  async #serve() {
    if (!isSecureContext) return this.#pause("insecure");
    if (this.#door.cropped) return this.#pause("cropped");
    if (document.hidden) return this.#pause("starting", POLL_MS);
    await this.#startCamera();
    const turn = this.#turns.next();
    if (turn.badge || this.#door.mode !== "badge_and_biometric") return this.#runAttempt(turn);
    this.#turns.noteIdle();
    this.#screen.showGuidance({ prompt: "show_badge" });
    await sleep(POLL_MS);
  }

  async #startCamera() {
    await this.#camera.start().catch((error) => {
      throw new CameraStopped(error.message, { cause: error.cause });
    });
    if (!this.#camera.delivering) throw new CameraStopped();
  }

  async #runAttempt(turn) {
    let answer = await this.#server.startAttempt(turn);
    const { id } = answer;
    // Until it has had a frame, the server cannot know whether to say "step back".
    if (!turn.afterVerdict) this.#screen.showGuidance(answer);
    while (answer.state === "open") {
      // Nothing interrupts somebody's turn, because a gap between frames fails the check.
      if (!answer.present && (document.hidden || (await this.#refreshDoorIfDue()))) return;
      const frame = await this.#pacer.next(answer.present || this.#turns.afterVerdict);
      if (this.#turns.mustRestart) return;
      if (!frame) continue;
      answer = await this.#sendFrame(id, frame, answer.present);
      if (answer.state === "done") return this.#finish(turn, answer);
      if (this.#turns.mustRestart) return;
      this.#turns.noteGuidance(answer);
      this.#screen.showGuidance(answer);
    }
  }

  async #sendFrame(attemptId, frame, isPresent) {
    try {
      return await this.#server.sendFrame(attemptId, frame);
    } catch (problem) {
      // The lost answer may have been a verdict, and one visit must not get two.
      if (isPresent && problem.code === "unreachable") this.#turns.noteVerdict(this.#turns.badge, false);
      throw problem;
    }
  }

  #finish(turn, verdict) {
    if (verdict.access_reason === "timed_out") return; // nothing was decided
    this.#turns.noteVerdict(turn.badge, verdict.access === "granted");
    this.#screen.showVerdict(verdict);
  }

  async #recover(problem) {
    this.#heartbeatDueAt = this.#renewalDueAt = 0;
    if (problem instanceof CameraStopped) {
      this.#camera.stop();
      return this.#pause(problem.cause?.name === "NotAllowedError" ? "camera_blocked" : "camera");
    }
    if (OUT_OF_DATE.includes(problem.code)) return sleep(POLL_MS);
    if (problem.retryAfterS && problem.code !== "database_unavailable") return this.#pause("busy", 1000 * problem.retryAfterS);
    if (!problem.code) console.error(problem);
    return this.#pause("server");
  }

  async #pause(notice, milliseconds = RETRY_MS) {
    this.#turns.noteIdle();
    this.#screen.showNotice(notice);
    await sleep(milliseconds);
  }
}
