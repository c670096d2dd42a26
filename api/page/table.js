import { button, el, note } from "./dom.js";
import { isDecimal, isEnd, shown } from "./format.js";
import { label } from "./vocabulary.js";

export const AT_FIRST = 50;
// With more columns, or with a note, a phone shows each row as a card.
const NARROW = 3;

const titleOf = ({ name, title }) => title ?? (isEnd(name) ? "Through" : label(name));

/**
 * A column is a field's name, or { name, title, head, cell(row) }. `about` explains the fields.
 * A `total` is a last row with those of the fields that add up.
 */
export function table(columns, rows, about = {}, empty = "No rows.", total = null) {
  if (!rows.length) return note(empty);
  columns = columns.filter(Boolean).map((column) => (typeof column === "string" ? { name: column } : column));
  const kinds = columns.map(({ name }) =>
    (isDecimal(name) || rows.some((row) => typeof row[name] === "number") ? "figure" : name));
  const explained = (name) => (name === "end" ? "The last day that is included." : about[name]);
  const heads = columns.map((column, i) =>
    el("th", { scope: "col", class: kinds[i], title: explained(column.name) }, column.head ?? titleOf(column)));
  const line = (content) => el("tr", {}, columns.map((column, i) =>
    el("td", { class: kinds[i], "data-title": titleOf(column) }, content(column, i))));
  const cellOf = (row) => ({ name, cell }) => (cell ? cell(row) : shown(name, row[name]));

  const body = el("tbody"), more = button("", extend);
  function extend() {
    body.append(...rows.slice(body.rows.length, 2 * body.rows.length || AT_FIRST).map((row) => line(cellOf(row))));
    more.textContent = `Show more (${(rows.length - body.rows.length).toLocaleString("en")} left)`;
    more.hidden = body.rows.length === rows.length;
  }
  extend();
  const totalCell = (column, i) => (!i ? "Total" : column.name in total && cellOf(total)(column));
  const foot = total && el("tfoot", {}, line(totalCell));
  const isWide = columns.filter(titleOf).length > NARROW || kinds.includes("note");
  const grid = el("table", { class: isWide && "wide" }, el("thead", {}, el("tr", {}, heads)), body, foot);
  return [el("div", { class: "scrolls", tabindex: 0 }, grid), more];
}

export function bar(share, kind = "") {
  const width = `width: ${(100 * Math.max(0, Math.min(share || 0, 1))).toFixed(1)}%`;
  return el("div", { class: `track ${kind}`, "aria-hidden": "true" }, el("div", { style: width }));
}

/** A column of bars, the longest for the largest of a field. */
export function bars(rows, field) {
  const largest = Math.max(...rows.map((row) => row[field]));
  return { name: "bar", title: "", cell: (row) => bar(row[field] / largest, row.other ? "other" : "") };
}

/** Headline figures, as [title, text, explanation, remark]. */
export const figures = (...each) => el("dl", { class: "figures" }, each.filter(Boolean).map(figure));

const figure = ([title, text, about, remark]) => el("div", { title: about },
  el("dt", {}, title), el("dd", {}, text), remark && el("dd", { class: "remark" }, remark));
