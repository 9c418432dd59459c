// Whose turn it is: which badge the next attempt is for, and whether the last person may still be in view.

export const VERDICT_MS = 3000; // how long a verdict is shown. Its person is taken to be in view for as long.
const GONE_MS = 2000; // the server may miss somebody who is still there in a few frames
const BADGE_WAIT_MS = 15_000; // for a badge's holder to appear, once it is their turn
const MAX_QUEUE_MS = 60_000;
const DOUBLE_READ_MS = 2000; // many badge readers report one badge several times

export class Turns {
  /** Of the present turn, or null. */
  badge = null;
  /** The server must wait for the last person to leave. */
  afterVerdict = false;
  #isPresent = false; // the server is following somebody
  #isLingering = false; // the server is asking somebody to step back
  #lingeredAt = 0;
  #queue = []; // badges that were shown during somebody else's turn, oldest first
  #lastRead = { code: null, at: 0 };
  #lastVerdict = null;
  #badgeExpiresAt = 0;
  #mustRestart = false;

  get hasWaitingBadge() {
    return this.#queue.length > 0 || Boolean(this.badge && this.afterVerdict);
  }

  /** Whoever was let in needs no second try. */
  get mayTryAgain() {
    return this.afterVerdict && !this.badge && !this.#lastVerdict.granted;
  }

  /** Whether the open attempt must be given up. That never happens once the server follows somebody. */
  get mustRestart() {
    if (this.#isPresent) return false;
    return this.#mustRestart || (this.badge ? performance.now() > this.#badgeExpiresAt : this.#queue.length > 0);
  }

  addBadge(code) {
    const now = performance.now();
    const isDoubleRead = code === this.#lastRead.code && now - this.#lastRead.at < DOUBLE_READ_MS;
    this.#lastRead = { code, at: now };
    if (this.#queue.some((badge) => badge.code === code)) return;
    if (code === this.badge) {
      // The server cannot tell the holder from the last person, if the holder was in view first.
      if (this.afterVerdict && !isDoubleRead && !this.#isVerdictShown) this.#beginTurn(code, false);
      this.#badgeExpiresAt = now + BADGE_WAIT_MS;
    } else if (this.#isVerdictShown && this.#lastVerdict.granted && this.#lastVerdict.badge === code) {
      // Its holder has just been let in. A new turn for it would be taken by the next person.
    } else if (this.mayTryAgain && [code, null].includes(this.#lastVerdict.badge)) {
      this.#beginTurn(code, false); // whoever was refused has another try, with their badge
    } else if (this.#isPresent || this.#isLingering || this.#isVerdictShown) {
      this.#queue.push({ code, shownAt: now });
    } else {
      this.#queue = []; // the holders of earlier badges have not come to the camera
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
    this.#queue = this.#queue.filter((badge) => now - badge.shownAt < MAX_QUEUE_MS);
    if (!this.badge && this.#queue.length) this.#beginTurn(this.#queue.shift().code, this.afterVerdict);
    this.#mustRestart = this.#isPresent = false;
    this.#lingeredAt = now;
    return { badge: this.badge, afterVerdict: this.afterVerdict };
  }

  /** The server's answer to a frame of an open attempt. */
  noteGuidance({ prompt, present }) {
    const now = performance.now();
    const hasWalkedAway = this.#isPresent && !present;
    [this.#isPresent, this.#isLingering] = [present, prompt === "step_back"];
    if (this.#isLingering) this.#lingeredAt = now;
    if (present || now - this.#lingeredAt > GONE_MS) this.afterVerdict = false;
    if (present) this.#badgeExpiresAt = now + BADGE_WAIT_MS;
    if (hasWalkedAway && this.#queue.length) this.badge = null;
  }

  /** `badge` is the one that was judged. */
  noteVerdict(badge, granted) {
    this.#lastVerdict = { badge, granted, at: performance.now() };
    if (this.badge === badge) this.badge = null;
    this.afterVerdict = true;
    this.noteIdle();
  }

  /** No frames are being sent, so nobody is known to be in view. */
  noteIdle() {
    this.#isPresent = this.#isLingering = false;
  }

  get #isVerdictShown() {
    return Boolean(this.#lastVerdict) && performance.now() - this.#lastVerdict.at < VERDICT_MS;
  }

  #beginTurn(badge, afterVerdict) {
    Object.assign(this, { badge, afterVerdict });
    this.#badgeExpiresAt = performance.now() + BADGE_WAIT_MS;
    this.#mustRestart = true;
  }
}
