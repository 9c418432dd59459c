// The picture of each prompt and verdict. They are drawn as in a mirror. pictures.css poses them.

const SVG = "http://www.w3.org/2000/svg";

function shape(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElementNS(SVG, tag);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children);
  return element;
}
const group = (classes, ...children) => shape(`g.${classes}`, {}, ...children);
const path = (classes, d) => shape(`path.${classes}`, { d });

// The x of each finger's middle, and the y of its tip.
const FINGERS = { index: [76, 36], middle: [97, 26], ring: [118, 34], little: [138, 56] };

function hand() {
  const fingers = Object.entries(FINGERS);
  return group(
    "hand",
    ...fingers.map(([name, [x, tip]]) => path(`raised.${name}`, `M${x} 116V${tip}`)),
    path("solid", "M66 100h82v38c0 16-7 26-17 33v19h-50v-19c-9-7-15-17-15-33z"),
    path("creases", "M88 124c14 5 30 4 46-3M88 136c10 6 14 14 13 26"),
    ...fingers.map(([name, [x]]) => shape(`rect.folded.${name}`, { x: x - 10.5, y: 84, width: 21, height: 46, rx: 10.5 })),
    shape("rect.thumb", { x: 64, y: 96, width: 23, height: 72, rx: 11.5 }),
  );
}

function head() {
  const eye = (x) => shape("ellipse.cut", { cx: x, cy: 92, rx: 5, ry: 6.5 });
  const ear = (side, x) => shape(`ellipse.solid.ear.${side}`, { cx: x, cy: 100, rx: 8, ry: 13 });
  return group(
    "head",
    path("shoulders", "M42 190c0-20 20-28 43-30v-14h30v14c23 2 43 10 43 30z"),
    group(
      "skull",
      ear("left", 55),
      ear("right", 145),
      path("solid", "M100 40c28 0 45 20 45 50 0 36-18 62-45 62s-45-26-45-62c0-30 17-50 45-50z"),
      group("features", eye(83), eye(117), path("line.nose", "M101 98l-6 15h8"), path("line", "M88 125c7 7 17 7 24 0")),
    ),
    group("direction", path("arrow", "M22 82L4 100l18 18M6 100h30")),
  );
}

const person = () => [shape("circle.solid", { cx: 100, cy: 52, r: 22 }), path("solid", "M62 140v-26c0-22 14-34 38-34s38 12 38 34v26z")];
const disc = () => shape("circle.solid", { cx: 100, cy: 100, r: 76 });

const DRAWINGS = {
  hand,
  head,
  both: () => group("both", group("first", hand()), group("second", head())),
  badge: () =>
    group(
      "badge",
      path("arrow.waves", "M80 38c12-10 28-10 40 0M66 22c20-18 48-18 68 0"),
      group(
        "badge-card",
        shape("rect.solid", { x: 30, y: 70, width: 140, height: 92, rx: 12 }),
        shape("circle.cut", { cx: 70, cy: 104, r: 12 }),
        path("cut", "M48 142c0-14 9-21 22-21s22 7 22 21z"),
        path("line", "M110 102h42M110 118h42M110 134h24"),
      ),
    ),
  step_back: () => group("step-back", group("person", ...person()), path("arrow", "M82 170l18 18 18-18M100 154v32")),
  granted: () => group("sign", disc(), path("mark", "M64 102l25 25 48-52")),
  denied: () => group("sign", disc(), path("mark", "M72 72l56 56M128 72l-56 56")),
  out_of_service: () => group("sign", disc(), path("mark", "M100 60v48M100 139v1")),
  wait: () => path("arrow.spinner", "M100 50a50 50 0 1 1-50 50"),
};
const DRAWING_OF_PROMPT = {
  show_palm: "hand",
  fist: "hand",
  one_finger: "hand",
  two_fingers: "hand",
  show_palm_or_face: "both",
  show_badge: "badge",
};

export class Picture {
  element = shape("svg.picture", { viewBox: "0 0 200 200", "aria-hidden": "true" });
  #drawing = null;

  /** A hand or a head stays between its prompts, so that it is seen to make the movement. */
  show(view) {
    const drawing = DRAWING_OF_PROMPT[view] ?? (view in DRAWINGS ? view : "head");
    if (drawing !== this.#drawing) this.element.replaceChildren(DRAWINGS[drawing]());
    this.#drawing = drawing;
    this.element.dataset.pose = view;
  }
}
