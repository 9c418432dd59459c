import { api, multipart } from "../api.js";
import { Camera } from "../camera.js";
import { scale } from "../charts.js";
import { button, card, empty, field, fill, h, heading, link, notice, sleep, table, ticks } from "../dom.js";
import { MODALITIES, oneIn } from "../words.js";

const COUNTDOWN_S = 2; // to get a hand from the mouse to the camera
const COLUMNS = {
  Person: (one) => link(`#/person/${one.person.id}`, one.person.name),
  Similarity: (one) => one.similarity.toFixed(2),
  "By chance": (one) => (one.risk < 1 ? oneIn(one.risk) + (one.extrapolated ? " (extrapolated)" : "") : "Easily"),
};

async function outlined(photo, outline) {
  const image = await createImageBitmap(photo).catch(() => null); // few browsers can show a HEIC
  if (!image) return null;
  const [width, height] = [640, Math.round((640 * image.height) / image.width)];
  const canvas = h("canvas.photo", { width, height, role: "img", "aria-label": "The photo, with the region that was used" });
  const pen = Object.assign(canvas.getContext("2d"), { strokeStyle: "#5fe3a1", lineWidth: 4 });
  pen.drawImage(image, 0, 0, width, height);
  outline.forEach(([x, y]) => pen.lineTo(x * width, y * height));
  pen.closePath();
  pen.stroke();
  return canvas;
}

function explanation({ decision, person, candidates: [best], risk_level, advice }) {
  if (!best) return [h("p.notice.bad", {}, "Nobody is enrolled that way yet.")];
  let verdict = person ? `This is ${person.name}.` : "Not recognised.";
  if (decision === "ambiguous") verdict = "Two people fit about equally, so no door would open.";
  if (!best.person.active && best.risk <= risk_level) verdict = `${best.person.name} is suspended.`;
  const chance = best.risk < 0.5 ? `The chance that a stranger looks this much like somebody here is ${oneIn(best.risk)}.` : "Any stranger could look this much like somebody here.";
  return [
    h(person ? "p.notice.advice" : "p.notice.advice.bad", {}, verdict, advice && ` ${advice.detail}`),
    scale(best.risk, risk_level),
    h("p", {}, `${chance} A match needs ${oneIn(risk_level)} or less.`),
  ];
}

export default async function tryIt({ signal }) {
  const [camera, message] = [new Camera(signal), notice()];
  const kinds = ticks("What is shown", "modality", MODALITIES, ["palm"], "radio");
  const modality = () => kinds.querySelector(":checked").value;
  const nothing = empty("Take or choose a photo, to see who it is and how sure that is.");
  const result = h("div.stack", { "aria-live": "polite" }, nothing);

  async function examine(taking) {
    try {
      const photo = await taking;
      const answer = await api("POST", "identify", multipart({ [modality()]: photo, explain: true }));
      const ranking = answer.candidates.length > 0 && table(answer.candidates, COLUMNS);
      fill(result, explanation(answer), await outlined(photo, answer.regions[0].outline), ranking);
      message.say("");
    } catch (error) {
      fill(result, nothing);
      message.say(error.message, true);
    }
  }

  async function take() {
    camera.element.hidden = false;
    await camera.start();
    for (let left = COUNTDOWN_S; left; left -= 1) {
      message.say(`Taking the photo in ${left}…`);
      await sleep(1000);
    }
    return camera.photo();
  }

  camera.element.hidden = true;
  kinds.onchange = () => camera.show(modality());
  kinds.onchange();
  const file = field("Or choose a photo", { type: "file", accept: "image/*", onchange: ({ target }) => target.files[0] && examine(target.files[0]) });
  const start = h("div.row", {}, button("Take a photo", () => examine(take()), ".primary"));
  return [heading("Try it"), h("div.columns.top", {}, card("Photo", kinds, camera.element, start, file, message), card("Result", result))];
}
