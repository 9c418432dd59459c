// Building the page. Strings only ever become text nodes, so users' text cannot become markup.

export function h(name, properties = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(properties)) {
    if (value === undefined || value === null) continue;
    if (key === "style") Object.entries(value).forEach((pair) => element.style.setProperty(...pair));
    else if (key.includes("-")) element.setAttribute(key, value);
    else element[key] = value;
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((one) => one || one === 0));
  return element;
}

export const card = (title, ...children) => h("section.card", {}, title && h("h2", {}, title), children);
export const heading = (title, ...actions) => h("div.heading", {}, h("h1", { tabIndex: -1 }, title), actions);
export const link = (href, text, kind = "") => h(`a${kind}`, { href }, text);
export const tag = (text, bad) => h(bad ? "span.tag.bad" : "span.tag", {}, text);
export const empty = (...text) => h("p.empty", {}, text);
export const brand = () => h("div.brand", {}, h("img", { src: "static/icon.svg", alt: "" }), "Lintel");

const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
export const when = (at) => at && h("time", { dateTime: at }, MOMENT.format(new Date(at)));

/** A place for one message at a time, which a screen reader announces. */
export function notice() {
  const element = h("p.notice", { role: "status" });
  element.say = (text, bad = false) => fill(element, text).classList.toggle("bad", bad);
  return element;
}

/** `columns` maps each title to a function of the item. */
export function table(items, columns, nothing) {
  if (!items.length) return empty(nothing);
  const titles = Object.keys(columns);
  const cells = (item) => titles.map((title) => h("td", { "data-label": title }, columns[title](item)));
  return h(
    "table",
    {},
    h("thead", {}, h("tr", {}, titles.map((title) => h("th", { scope: "col" }, title)))),
    h("tbody", {}, items.map((item) => h("tr", {}, cells(item)))),
  );
}

export const field = (label, properties, hint) =>
  h("label", {}, h("span", {}, label), h("input", properties), hint && h("small", {}, hint));

export function choice(label, name, options, chosen) {
  const items = Object.entries(options).map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  return h("label", {}, h("span", {}, label), h("select", { name }, items));
}

export const tick = (label, properties) => h("label.tick", {}, h("input", { type: "checkbox", ...properties }), label);

export function ticks(legend, name, options, chosen, type = "checkbox") {
  const boxes = Object.entries(options).map(([value, text]) =>
    tick(text, { type, name, value, checked: chosen.includes(value) }),
  );
  return boxes.length > 0 && h("fieldset", {}, h("legend", {}, legend), boxes);
}

export const byId = (items) => Object.fromEntries(items.map((one) => [one.id, one.name]));

/** A form whose failure is shown inside it, with all that was typed left in place. */
export function form(fields, verb, submit, ...extras) {
  const message = notice();
  const send = h("button.primary", {}, verb);
  async function onsubmit(event) {
    event.preventDefault();
    send.disabled = true;
    try {
      message.say((await submit(new FormData(element))) ?? "");
    } catch (error) {
      message.say(error.message, true);
    }
    send.disabled = false;
  }
  const element = h("form", { onsubmit }, fields, message, h("div.row", {}, send, extras));
  return element;
}

/** Resolves when the dialog closes, to whether it was submitted. */
export function ask(title, fields, verb, submit, cancellable = true) {
  const dialog = h("dialog", { "aria-label": title });
  const cancel = cancellable && h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  async function finish(data) {
    await submit(data);
    dialog.close("done");
  }
  document.body.append(fill(dialog, form([h("h2", {}, title), fields], verb, finish, cancel)));
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "done");
    };
  });
}

export const reveal = (title, secret, ...more) =>
  ask(title, [h("p", {}, "Copy it now. It is not shown again."), h("code", {}, secret), more], "Done", () => {}, false);

export const refresh = () => dispatchEvent(new HashChangeEvent("hashchange"));

export const button = (text, onclick, kind = "") => h(`button${kind}`, { type: "button", onclick }, text);

/** A button that asks first, and then draws the page again. */
export const confirmed = (verb, title, warning, act, kind = ".danger") =>
  button(verb, async () => (await ask(title, h("p", {}, warning), verb, act)) && refresh(), kind);

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
