// The API's codes and numbers, in plain words.

export const MODES = {
  identify: "Palm or eyes",
  badge_and_biometric: "Badge, then palm or eyes",
  both_modalities: "Palm and eyes",
};
export const MODALITIES = { palm: "Palm", periocular: "Eyes" };
export const POSES = {
  palm: "Hold your open hand inside the outline, with the palm towards the camera.",
  periocular: "Put your face inside the outline, and look at the camera.",
};
export const LIVENESS_MODES = {
  challenge: "On: people make random movements",
  off: "Off: a picture of a member can open it",
};
const CODES = {
  no_match: "Not recognised",
  match: "Recognised",
  no_access: "No access here",
  ambiguous: "Could be two people",
  liveness_failed: "Failed the liveness check",
  liveness_required: "The reader sent a single photo",
  wrong_movement: "Wrong movement",
  no_movement: "No movement in time",
  too_abrupt: "Too abrupt",
  jump: "Sudden change",
  gap: "Lost from view",
  second_subject: "Second hand or face",
  abandoned: "Another's palm took over",
  "liveness.failed": "Possible picture of a member",
  "risk.tightened": "Made stricter after failures",
  "door.pairing_code_created": "Pairing code created",
  "door.paired": "Reader paired",
};

export function plain(code) {
  const words = code.replace(/[._]/g, " ");
  return CODES[code] ?? words[0].toUpperCase() + words.slice(1);
}

export function oneIn(risk) {
  if (risk < 1e-9) return "under 1 in a billion";
  const count = (1 / risk).toLocaleString(undefined, { maximumSignificantDigits: 2 });
  return risk > 0.1 ? `${Math.round(100 * risk)}%` : `1 in ${count}`;
}

export const counted = (count, one, many = `${one}s`) => `${count.toLocaleString()} ${count === 1 ? one : many}`;

/** Between ISO times, and the browser's local ones as a datetime-local input has them. */
export const toInput = (at) => (at ? new Date(new Date(at) - new Date(at).getTimezoneOffset() * 60_000).toISOString().slice(0, 16) : "");
export const fromInput = (text) => (text ? new Date(text).toISOString() : null);
