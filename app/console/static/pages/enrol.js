import { api, get, isAdmin, list, multipart } from "../api.js";
import { Camera } from "../camera.js";
import { button, card, field, fill, form, h, heading, link, notice, sleep, tick, ticks } from "../dom.js";
import { counted, POSES } from "../words.js";
import { consentField, detailFields, detailsOf } from "./person.js";

const SHOTS = 3;
const TEST_TRIES = 3;
const STEADY_FRAMES = 2; // usable ones in a row, before one is kept
const PARTS = { right: "Right palm", left: "Left palm", eyes: "Eyes" };

export default async function enrol({ id, signal }) {
  return id ? capture(await get(`people/${id}`), signal) : introduce(await list("groups"));
}

function introduce(groups) {
  async function create(data) {
    const person = await api("POST", "people", { ...detailsOf(data), consent: { method: data.get("method") } });
    location.hash = `#/enrol/${person.id}`;
  }
  const agreed = tick("They have agreed to be recognised by their palm or their eyes", { required: true });
  const fields = [detailFields(groups), consentField(), agreed];
  return [heading("Enrol somebody"), h("div.narrow", {}, card("Step 1 of 2: who is it?", form(fields, "Continue", create)))];
}

function capture(person, signal) {
  const camera = new Camera(signal);
  const advice = h("p.advice", { role: "status" });
  const progress = h("progress", { max: SHOTS + 1, value: 0, "aria-label": "Progress" });
  const [result, next] = [notice(), h("div.row")];
  const parts = ticks("What to enrol", "part", PARTS, ["right"], "radio");

  function chosen() {
    const part = parts.querySelector(":checked").value;
    return part === "eyes" ? { modality: "periocular" } : { modality: "palm", hand: part };
  }

  function pose() {
    const { modality, hand } = chosen();
    camera.show(modality, hand);
    fill(advice, POSES[modality]);
  }

  async function goodPhoto() {
    const { modality } = chosen();
    for (let usable = 0; camera.running; await sleep(250)) {
      const photo = await camera.photo();
      const checked = await api("POST", "check", multipart({ [modality]: photo }));
      usable = checked.advice ? 0 : usable + 1;
      camera.element.classList.toggle("good", usable > 0);
      fill(advice, checked.advice?.detail ?? "Good. Hold still.");
      if (usable >= STEADY_FRAMES) return photo;
    }
    throw new Error("The camera has stopped. Nothing more was taken.");
  }

  async function store(photos, override = false) {
    const { modality, hand } = chosen();
    try {
      await api("POST", `people/${person.id}/samples`, multipart({ [modality]: photos, hand, override }));
    } catch (problem) {
      const other = problem.other_person_id && link(`#/person/${problem.other_person_id}`, "See who", ".button");
      if (["duplicate_biometric", "inconsistent_sample"].includes(problem.code)) {
        fill(next, other, isAdmin() && button("Enrol anyway", () => guarded(() => store(photos, true)), ".danger"));
        throw new Error(other ? "That matches somebody who is enrolled already." : "That is unlike this person's other samples. Is it the right hand, and the right person?");
      }
      throw problem.field && photos.length > 1 ? new Error(`Photo ${problem.index + 1}: ${problem.message}`) : problem;
    }
    result.say(`Enrolled with ${counted(photos.length, "photo")}.`);
    fill(next, link(`#/person/${person.id}`, "Finish", ".button.primary"), link("#/try", "Try it", ".button"), link("#/enrol", "Next person", ".button"));
  }

  async function guided() {
    await camera.start();
    const photos = [];
    while (photos.length < SHOTS) {
      progress.value = photos.push(await goodPhoto());
      fill(advice, `${photos.length} of ${SHOTS} taken. Move a little.`);
      await sleep(700);
    }
    await store(photos);
    result.say("Enrolled. Now a test: move away, and come back.");
    await sleep(1000);
    for (let tries = 0; tries < TEST_TRIES; tries += 1) {
      const answer = await api("POST", "identify", multipart({ [chosen().modality]: await goodPhoto() }));
      progress.value = SHOTS + 1;
      if (answer.person?.id === person.id) return result.say(`Enrolled, and the test recognised ${person.name}.`);
    }
    result.say("Enrolled, but the test did not recognise them. Take more photos, in better light.", true);
  }

  async function guarded(work) {
    controls.disabled = true;
    progress.value = 0;
    result.say("");
    fill(next);
    await work().catch((error) => result.say(error.message, true));
    camera.stop();
    camera.element.classList.remove("good");
    controls.disabled = false;
    pose();
  }

  async function fromFiles({ target }) {
    if (target.files.length) await guarded(() => store([...target.files]));
    target.value = "";
  }

  const start = h("div.row", {}, button("Start the camera", () => guarded(guided), ".primary"));
  const files = field("Or choose photos", { type: "file", accept: "image/*", multiple: true, onchange: fromFiles });
  const controls = h("fieldset.stack", {}, parts, start, files);
  parts.onchange = pose;
  pose();
  return [
    heading(`Enrol ${person.name}`),
    h("div.columns", {}, card("", camera.element, advice, progress), card("Step 2 of 2: take the photos", h("p.quiet", {}, `The camera takes ${SHOTS} photos by itself, then tests them. Only the palm or the eye region is kept.`), controls, result, next)),
  ];
}
