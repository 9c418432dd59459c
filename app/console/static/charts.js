// Small charts, made of plain elements.

import { empty, h } from "./dom.js";

const percent = (share) => `${100 * share}%`;

/** Each of `columns` is a title, then one or two stacked counts. */
export function bars(columns, summary, first, last) {
  const most = Math.max(1, ...columns.map(([, ...counts]) => counts.reduce((a, b) => a + b)));
  const drawn = columns.map(([title, ...counts]) =>
    h("div", { title }, counts.map((count) => h("i", { style: { height: percent(count / most) } }))),
  );
  const axis = [first, `tallest bar: ${most.toLocaleString()}`, last].map((text) => h("small", {}, text));
  return h("div", {}, h("div.bars", { role: "img", "aria-label": summary }, drawn), h("div.axis", {}, axis));
}

export function histogram(values, high, write, summary, bins = 25) {
  const counts = Array(bins).fill(0);
  for (const value of values) counts[Math.max(0, Math.min(bins - 1, Math.floor((value / high) * bins)))] += 1;
  const columns = counts.map((count, bin) => [`From ${write((bin * high) / bins)}: ${count}`, count]);
  return [bars(columns, summary, write(0), write(high)), h("small", {}, summary)];
}

export function shares(counts, nothing) {
  const most = Math.max(...counts.map(([, count]) => count));
  const row = ([name, count]) => [h("span", {}, name), h("i", { style: { width: percent(count / most) } }), h("b", {}, count.toLocaleString())];
  return counts.length ? h("div.shares", {}, counts.map(row)) : empty(nothing);
}

/** Where a risk stands against the site's level, on a scale of its powers of ten. */
export function scale(risk, level) {
  const place = (one) => percent(Math.min(1, Math.log10(one) / (3 * Math.log10(level))));
  const style = { "--at": place(risk), "--level": place(level) };
  const ends = h("div.axis", {}, h("small", {}, "Could be anybody"), h("small", {}, "Sure enough to open"));
  return h("div", {}, h("div.scale", { style, "aria-hidden": "true" }, h("i")), ends);
}
