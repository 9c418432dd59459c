// What a visitor sees and hears: a picture, a few words and the camera's preview.

import { brand, button, fill, h } from "../dom.js";
import { Picture } from "./pictures.js";
import { isSoundBlocked, onSoundChange, play } from "./sounds.js";
import { VERDICT_MS } from "./turns.js";
import { ADVICE, NOTICES, PROMPTS, REFUSALS, WORDS } from "./words.js";

const MIN_ADVICE_MS = 800; // advice can change with every frame, which is too fast to read
const NOBODY_THERE = ["no_hand", "no_face", "no_eyes"];

export class Screen {
  #turns;
  #picture = new Picture();
  #doorName = h("h1", {}, WORDS.product);
  #title = h("strong");
  #detail = h("p");
  #tryAgain = button(WORDS.tryAgain, () => this.#onTryAgain());
  #badgeWaiting = h("p.chip", {}, WORDS.badgeWaiting);
  #soundOff = h("p.chip", {}, WORDS.soundOff);
  #element;
  #needsBadge = false;
  // A view is {name, title, detail, sound}. A verdict covers the live view for a while.
  #live = null;
  #verdict = null;
  #verdictTimer = 0;
  #advice = { text: "", shownAt: 0 };
  #lastPlayed = null;

  constructor(preview, turns) {
    this.#turns = turns;
    const words = h("div.words", { role: "status" }, this.#title, this.#detail);
    const guide = h("div.guide", {}, this.#picture.element, words, h("div.actions", {}, this.#tryAgain, this.#badgeWaiting));
    this.#element = h("main.reader", {}, h("header", {}, this.#doorName, this.#soundOff, brand()), guide, preview);
    fill(document.body, this.#element);
    onSoundChange(() => this.#render());
    this.showNotice("starting");
  }

  showDoor({ name, mode, mirrored }) {
    setText(this.#doorName, name);
    this.#needsBadge = mode === "badge_and_biometric";
    this.#element.classList.toggle("mirrored-camera", mirrored);
  }

  showGuidance({ prompt, advice = null, present = false }) {
    if (present) this.#verdict = null; // the next turn has begun
    const title = PROMPTS[prompt] ?? WORDS.otherPrompt;
    const detail = this.#steadyAdvice(this.#adviceText(prompt, advice, present), prompt);
    const sound = present || prompt === "step_back" ? prompt : null; // an empty doorway is silent
    this.#live = { name: prompt, title, detail, sound, present };
    this.#render();
  }

  showVerdict({ access, access_reason, person, advice }) {
    const reason = (access_reason === "no_match" && ADVICE[advice?.code]) || (REFUSALS[access_reason] ?? WORDS.otherRefusal);
    this.#verdict =
      access === "granted"
        ? { name: "granted", title: WORDS.granted, detail: person.name, sound: "granted" }
        : { name: "denied", title: WORDS.denied, detail: reason, sound: "denied" };
    this.#live = { name: "wait", title: NOTICES.starting[0], detail: "" }; // the turn's last prompt is over
    this.#lastPlayed = null;
    clearTimeout(this.#verdictTimer);
    this.#verdictTimer = setTimeout(() => this.#endVerdict(), VERDICT_MS);
    this.#render();
  }

  showNotice(notice) {
    const [title, detail] = NOTICES[notice];
    this.#live = { name: ["starting", "busy"].includes(notice) ? "wait" : "out_of_service", title, detail };
    this.#render();
  }

  acknowledgeBadge() {
    play("badge");
    this.#render();
  }

  #onTryAgain() {
    this.#turns.tryAgain();
    this.#endVerdict();
  }

  #endVerdict() {
    this.#verdict = null;
    this.#render();
  }

  #adviceText(prompt, advice, present) {
    if (prompt === "step_back") return this.#turns.badge ? WORDS.badgeAgain : "";
    if (!advice || (!present && NOBODY_THERE.includes(advice.code))) return "";
    return ADVICE[advice.code] ?? WORDS.otherAdvice;
  }

  #steadyAdvice(text, prompt) {
    const isBeingRead = this.#advice.text && prompt === this.#live.name && performance.now() - this.#advice.shownAt < MIN_ADVICE_MS;
    if (text !== this.#advice.text && !isBeingRead) this.#advice = { text, shownAt: performance.now() };
    return this.#advice.text;
  }

  #render() {
    const { name, title, detail, sound, present } = this.#verdict ?? this.#live;
    this.#element.dataset.view = name;
    this.#element.classList.toggle("present", Boolean(present));
    this.#picture.show(name);
    setText(this.#title, title);
    setText(this.#detail, detail);
    // At a badge door the next visitor could touch it, and be judged against the last one's badge.
    this.#tryAgain.hidden = this.#needsBadge || !this.#turns.mayTryAgain || !["denied", "step_back"].includes(name);
    this.#badgeWaiting.hidden = !this.#turns.hasWaitingBadge;
    this.#soundOff.hidden = !isSoundBlocked();
    if (sound && sound !== this.#lastPlayed) play(sound);
    this.#lastPlayed = sound;
  }
}

/** A screen reader announces every change, so text that is the same is left alone. */
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}
