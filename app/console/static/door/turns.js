// Whose turn it is: which badge the next attempt is for, and whether the last person may still be in view.

export const VERDICT_MS = 3000; // how long a verdict is shown. Its person is taken to be in view for as long.
const BADGE_WAIT_MS = 15_000; // for a badge's holder to appear, once it is their turn
const MAX_BADGE_AGE_MS = 60_000;

export class Turns {
  /** Of the present turn, or null. */
  badge = null;
  /** The server must wait for the last person to leave. */
  afterVerdict = false;
  /** The server is following somebody, or waiting for them to leave. */
  isOccupied = false;
  #waiting = []; // badges that were shown during somebody else's turn, oldest first
  #lastVerdict = null;
  #badgeExpiresAt = 0;
  #mustRestart = false;

  get hasWaitingBadge() {
    return this.#waiting.length > 0 || Boolean(this.badge && this.afterVerdict);
  }

  /** Whoever was let in needs no second try. */
  get mayTryAgain() {
    return this.afterVerdict && !this.badge && !this.#lastVerdict?.granted;
  }

  /** The open attempt is for the wrong badge, or somebody has asked to try again. */
  get mustRestart() {
    return this.#mustRestart || Boolean(this.badge && performance.now() > this.#badgeExpiresAt);
  }

  addBadge(code) {
    const now = performance.now();
    if (code === this.badge) {
      this.#badgeExpiresAt = now + BADGE_WAIT_MS; // many readers report one badge twice
    } else if (this.#waiting.some((badge) => badge.code === code)) {
      // It has its place already.
    } else if (this.#isSecondTry(code)) {
      this.#beginTurn(code, false);
    } else if (this.isOccupied || this.#isVerdictShown) {
      this.#waiting.push({ code, shownAt: now });
      this.#mustRestart ||= this.afterVerdict && !this.badge;
    } else {
      this.#waiting = []; // the holders of earlier badges have not come to the camera
      this.#beginTurn(code, false);
    }
  }

  tryAgain() {
    if (this.mayTryAgain) this.#beginTurn(null, false);
  }

  /** What the next attempt is started with. */
  next() {
    const now = performance.now();
    if (now > this.#badgeExpiresAt) this.badge = null;
    this.#waiting = this.#waiting.filter((badge) => now - badge.shownAt < MAX_BADGE_AGE_MS);
    if (!this.badge && this.#waiting.length) this.#beginTurn(this.#waiting.shift().code, this.afterVerdict);
    this.#mustRestart = false;
    return { badge: this.badge, afterVerdict: this.afterVerdict };
  }

  /** The server's answer to a frame of an open attempt. */
  noteGuidance({ prompt, present }) {
    this.afterVerdict = prompt === "step_back";
    this.isOccupied = present || this.afterVerdict;
    if (present) this.#badgeExpiresAt = performance.now() + BADGE_WAIT_MS;
  }

  /** `badge` is the one that was judged. */
  noteVerdict(badge, granted) {
    this.#lastVerdict = { badge, granted, at: performance.now() };
    if (this.badge === badge) this.badge = null;
    [this.afterVerdict, this.isOccupied] = [true, false];
  }

  /** No frames are being sent, so nobody is known to be in view. */
  noteIdle() {
    this.isOccupied = false;
  }

  get #isVerdictShown() {
    return Boolean(this.#lastVerdict) && performance.now() - this.#lastVerdict.at < VERDICT_MS;
  }

  /** Somebody who was refused shows their badge, and has not left. */
  #isSecondTry(code) {
    const last = this.#lastVerdict;
    return this.mayTryAgain && Boolean(last) && (last.badge === code || last.badge === null);
  }

  #beginTurn(badge, afterVerdict) {
    Object.assign(this, { badge, afterVerdict });
    this.#badgeExpiresAt = performance.now() + BADGE_WAIT_MS;
    this.#mustRestart = true;
  }
}
