// Each control changes the address, and the view is then drawn anew.

import { go, href, state } from "./address.js";
import { el } from "./dom.js";
import { catalog, label } from "./vocabulary.js";

const field = (name, title, control) => el("div", {}, el("label", { for: name }, title), control);

/** Options are values, or [value, title]. `also` holds what else a change resets. */
export function choice(name, title, options, value, also = {}) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, label(option)]));
  // An address may hold more than the menu offers, such as the period FY2026.
  if (!pairs.some(([each]) => each === value)) pairs.push([value, value]);
  const onchange = (event) => go(href({ ...also, [name]: event.target.value }));
  return field(name, title, el("select", { id: name, onchange }, pairs.map(([each, text]) =>
    el("option", { value: each, selected: each === value }, text))));
}

/** Fields are [name, title, type]. Only Enter or the button applies them: a redraw at a blur would eat keys and clicks. */
export function typed(...fields) {
  const inputs = fields.map(([name, , type = "search"]) => el("input", { id: name, type, size: 14, value: state().get(name) }));
  const apply = el("button", { id: `apply-${fields[0][0]}` }, "Apply");
  const onsubmit = (event) => {
    event.preventDefault();
    go(href(Object.fromEntries(inputs.map(({ id, value }) => [id, value.trim()]))));
  };
  return el("form", { onsubmit, oninput: () => apply.classList.add("due") },
    fields.map(([name, title], i) => field(name, title, inputs[i])), apply);
}

export const clusterChoice = (clusters, value, all = false) =>
  choice("cluster", "Cluster", [...(all ? [["", "All"]] : []), ...clusters.map(({ name }) => [name, name])], value);

export const dimensions = () => catalog.dimensions.map(({ name }) => name);
export const filterable = () => dimensions().filter((name) => !["jobSize", "runTime", "waitTime"].includes(name));

/** The address's filters as `where`, and the controls that add and remove them. */
export function filters() {
  const active = filterable().map((name) => [name, state().getAll(name)]).filter(([, values]) => values.length);
  const kind = el("select", { id: "filter-kind", "aria-label": "Filter by" }, filterable().map((name) =>
    el("option", { value: name, selected: name === "user" }, label(name))));
  const text = el("input", { id: "filter", placeholder: "exact name", size: 11 });
  const onsubmit = (event) => {
    event.preventDefault();
    const value = text.value.trim();
    if (value) go(href({ [kind.value]: [...new Set([...state().getAll(kind.value), value])] }));
  };
  const chips = active.flatMap(([name, values]) => values.map((value) => el("a", {
    class: "chip",
    href: href({ [name]: values.filter((each) => each !== value) }),
    "aria-label": `Remove the filter ${name} ${value}`,
  }, `${label(name)}: ${value} ×`)));
  const form = el("form", { onsubmit }, kind, text, el("button", {}, "Add"));
  const control = [field("filter", "Filter", form), chips.length > 0 && el("div", { class: "chips" }, chips)];
  return { where: Object.fromEntries(active), control };
}

export const controls = (...each) => el("div", { class: "controls" }, each);
