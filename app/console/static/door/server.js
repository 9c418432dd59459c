// The door page's calls. Its key is in a cookie that this script cannot read.

import { multipart, send } from "../api.js";

const TIMEOUT_MS = 10_000;

export class Server {
  session = { state: "unpaired", csrf_token: null, modality: null };

  get isPaired() {
    return this.session.state === "paired";
  }

  async pair(code, modality) {
    await send("POST", "door/pairing", { code, modality });
    await this.renewSession();
  }

  async renewSession() {
    this.session = await send("POST", "door/session", undefined, {}, TIMEOUT_MS);
  }

  getDoor() {
    return this.#call("GET", "door");
  }

  startAttempt({ badge, afterVerdict }) {
    return this.#call("POST", "attempts", { modality: this.session.modality, badge, after_verdict: afterVerdict });
  }

  sendFrame(attemptId, frame) {
    return this.#call("POST", `attempts/${attemptId}/frames`, multipart({ frame }));
  }

  #call(method, path, body) {
    return send(method, `v1/${path}`, body, { "x-door-csrf-token": this.session.csrf_token }, TIMEOUT_MS);
  }
}
