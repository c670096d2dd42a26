import { el, note } from "./dom.js";
import { isDecimal, shown } from "./format.js";
import { label } from "./vocabulary.js";

export const AT_FIRST = 50;

/** A column is a field's name, or { name, title, cell(row) }. `about` explains the fields. */
export function table(columns, rows, about = {}, empty = "No rows.") {
  if (!rows.length) return note(empty);
  columns = columns.map((column) => (typeof column === "string" ? { name: column } : column));
  const kinds = columns.map(({ name }) =>
    isDecimal(name) || rows.some((row) => typeof row[name] === "number") ? "figure" : name);
  const heads = columns.map(({ name, title }, i) =>
    el("th", { scope: "col", class: kinds[i], title: name === "end" ? "The last day that is included." : about[name] }, title ?? (name === "end" ? "Through" : label(name))));
  const line = (row) => el("tr", {}, columns.map(({ name, cell }, i) =>
    el("td", { class: kinds[i] }, cell ? cell(row) : shown(name, row[name]))));

  const body = el("tbody"), more = el("button", { type: "button", onclick: extend });
  function extend() {
    body.append(...rows.slice(body.rows.length, 2 * body.rows.length || AT_FIRST).map(line));
    more.textContent = `Show more (${(rows.length - body.rows.length).toLocaleString("en")} left)`;
    more.hidden = body.rows.length === rows.length;
  }
  extend();
  const grid = el("table", {}, el("thead", {}, el("tr", {}, heads)), body);
  return [el("div", { class: "scrolls", tabindex: 0 }, grid), more];
}

export function bar(share, kind = "") {
  const width = `width: ${(100 * Math.max(0, Math.min(share || 0, 1))).toFixed(1)}%`;
  return el("div", { class: `track ${kind}`, "aria-hidden": "true" }, el("div", { style: width }));
}

/** Headline figures, as [title, text, explanation]. */
export const figures = (...each) => el("dl", { class: "figures" }, each.map(([title, text, about]) =>
  el("div", { title: about }, el("dt", {}, title), el("dd", {}, text))));
