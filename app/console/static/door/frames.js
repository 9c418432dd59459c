// When to take the next frame: ten a second, or one a second while nothing moves.

import { change } from "../camera.js";
import { sleep } from "../dom.js";

const FRAME_MS = 100;
const IDLE_FRAME_MS = 1000;
const MOVEMENT_LEVELS = 2; // the mean change of a glance, in grey levels, that is more than noise
const STILL_AFTER_MS = 2000;

export class CameraStopped extends Error {}

export class FramePacer {
  #camera;
  #takenAt = 0;
  #movedAt = 0;
  #scene = null; // the glance at the last movement

  constructor(camera) {
    this.#camera = camera;
  }

  /** The newest frame, or null if none is due yet. It waits a tenth of a second at most. */
  async next(isSomebodyThere) {
    const dueInMs = this.#takenAt + FRAME_MS - performance.now();
    if (dueInMs > 0) await sleep(dueInMs);
    if (!this.#camera.delivering) throw new CameraStopped();
    if (!isSomebodyThere && this.#isStill() && performance.now() - this.#takenAt < IDLE_FRAME_MS) {
      await sleep(FRAME_MS);
      return null;
    }
    this.#takenAt = performance.now();
    return this.#camera.frame();
  }

  #isStill() {
    const glance = this.#camera.glance();
    if (!this.#scene || change(glance, this.#scene) > MOVEMENT_LEVELS) {
      [this.#scene, this.#movedAt] = [glance, performance.now()];
    }
    return performance.now() - this.#movedAt > STILL_AFTER_MS;
  }
}
