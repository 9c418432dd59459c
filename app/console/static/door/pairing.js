// The form in which somebody enters the pairing code.

import { brand, card, field, fill, form, h, heading, ticks } from "../dom.js";
import { PAIRING } from "./words.js";

/** Resolves when the page is paired. */
export function askForPairing(server) {
  const code = { name: "code", className: "pairing-code", required: true, maxLength: 40, autocomplete: "off", autocapitalize: "characters", spellcheck: false };
  const fields = [
    server.session.state === "revoked" && h("p.notice.bad", {}, PAIRING.revoked),
    field(PAIRING.code, code, PAIRING.codeHint),
    ticks(PAIRING.modality, "modality", PAIRING.modalities, ["palm"], "radio"),
  ];
  return new Promise((resolve) => {
    async function pair(data) {
      const modality = data.get("modality");
      await server.pair(data.get("code"), modality === "either" ? null : modality).catch((problem) => {
        throw new Error(problem.status < 500 ? PAIRING.wrongCode : PAIRING.noServer);
      });
      if (!server.isPaired) throw new Error(PAIRING.noCookies);
      resolve();
    }
    fill(document.body, h("main.alone", {}, brand(), card("", heading(PAIRING.title), form(fields, PAIRING.submit, pair))));
  });
}
