// A live preview with an outline to fill. Only the preview is mirrored, by CSS; photos are not.

import { h, sleep } from "./dom.js";

const SVG = "http://www.w3.org/2000/svg";
const OUTLINES = {
  palm: "M35 58C30 55 26 49 20 41c-2-3 1-6 4-4l7 6-4-27c0-4 5-5 6-1l3 16 1-23c0-4 6-4 6 0l1 23 4-20c1-4 6-3 5 1l-3 21 7-13c2-3 6-1 5 2l-7 19c-1 7-3 13-6 17z",
  periocular: "M40 6c10 0 17 9 17 22S49 54 40 54 23 41 23 28 30 6 40 6zM28 26c3-3 6-3 9 0-3 3-6 3-9 0zM43 26c3-3 6-3 9 0-3 3-6 3-9 0z",
};
const FRAME_WIDTH = 640, FRAME_HEIGHT = 480; // a frame is reduced until one side has this length
const FIRST_PICTURE_MS = 10_000;
const FAILURES = {
  NotAllowedError: "The camera is blocked. Allow it in the browser's address bar, and try again.",
  NotFoundError: "No camera was found.",
  NotReadableError: "Another program is using the camera.",
};

export class Camera {
  #video = h("video", { autoplay: true, muted: true, playsInline: true, "aria-hidden": "true" });
  #outline = document.createElementNS(SVG, "path");
  #stream = null;

  constructor(signal) {
    const drawing = document.createElementNS(SVG, "svg");
    drawing.setAttribute("viewBox", "0 0 80 60");
    drawing.setAttribute("aria-hidden", "true");
    drawing.append(this.#outline);
    this.element = h("div.camera", {}, this.#video, drawing);
    this.signal = signal;
    signal?.addEventListener("abort", () => this.stop());
  }

  get running() {
    return Boolean(this.#stream?.active);
  }

  /** A browser mutes the track while it gets no pictures, and the preview then shows an old one. */
  get delivering() {
    return this.running && !this.#video.paused && this.#video.videoWidth > 0 && !this.#stream.getVideoTracks()[0].muted;
  }

  async start() {
    if (this.running) return;
    if (!isSecureContext) throw new Error("Browsers allow a camera only on HTTPS, or on localhost.");
    const video = { facingMode: "user", width: { ideal: 1280 }, height: { ideal: 960 } };
    this.#stream = await navigator.mediaDevices.getUserMedia({ video }).catch((error) => {
      throw new Error(FAILURES[error.name] ?? `The camera failed: ${error.message}`, { cause: error });
    });
    if (this.signal?.aborted) return this.stop();
    this.#video.srcObject = this.#stream;
    const isPlaying = await Promise.race([this.#video.play().then(() => true), sleep(FIRST_PICTURE_MS)]);
    if (!isPlaying) throw new Error("The camera gives no picture.");
  }

  stop() {
    this.#stream?.getTracks().forEach((track) => track.stop());
  }

  /** In a mirror, a right hand has its thumb on the left, as the outline does. */
  show(modality, hand = "right") {
    this.#outline.setAttribute("d", OUTLINES[modality]);
    this.#outline.setAttribute("transform", hand === "left" ? "matrix(-1 0 0 1 80 0)" : "");
  }

  photo() {
    const canvas = this.#drawn(this.#video.videoWidth, this.#video.videoHeight).canvas;
    return new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.92));
  }

  /** A small JPEG, for an attempt. `toBlob` waits until the page is idle, which may be too late. */
  frame() {
    const { videoWidth, videoHeight } = this.#video;
    const scale = Math.min(1, Math.max(FRAME_WIDTH / videoWidth, FRAME_HEIGHT / videoHeight));
    const url = this.#drawn(Math.round(scale * videoWidth), Math.round(scale * videoHeight)).canvas.toDataURL("image/jpeg", 0.9);
    const bytes = Uint8Array.from(atob(url.split(",")[1]), (character) => character.charCodeAt(0));
    return new Blob([bytes], { type: "image/jpeg" });
  }

  /** A tiny frame, for `change`. */
  glance() {
    return this.#drawn(32, 24).getImageData(0, 0, 32, 24).data;
  }

  #drawn(width, height) {
    const context = h("canvas", { width, height }).getContext("2d", { willReadFrequently: true });
    context.imageSmoothingQuality = "medium";
    context.drawImage(this.#video, 0, 0, width, height);
    return context;
  }
}

/** The mean difference between two glances, in grey levels. */
export const change = (one, other) => one.reduce((sum, level, at) => sum + Math.abs(level - other[at]), 0) / one.length;
