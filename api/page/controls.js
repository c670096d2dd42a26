// Each control changes the address, and the view is then drawn anew.

import { FILTERS, go, href, state } from "./address.js";
import { ask } from "./api.js";
import { el, field, fill } from "./dom.js";
import { catalog, label } from "./vocabulary.js";

const TYPING_MS = 150;

/** What was typed and not yet applied goes along, or the new drawing would wipe it. */
function change(changes) {
  const typedIn = [...document.querySelectorAll("input.typed")].map(({ id, value }) => [id, value.trim()]);
  go(href({ ...Object.fromEntries(typedIn), ...changes }));
}

/** Options are values, or [value, title]. `also` holds what else a change resets. */
export function choice(name, title, options, value, also = {}) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, label(option)]));
  // An address may hold more than the menu offers, such as the period FY2026.
  if (!pairs.some(([each]) => each === value)) pairs.push([value, value]);
  const onchange = (event) => change({ ...also, [name]: event.target.value });
  return field(name, title, el("select", { id: name, onchange }, pairs.map(([each, text]) =>
    el("option", { value: each, selected: each === value }, text))));
}

/** Any number of the [value, title] options. With none, the address says "none". */
export function choices(name, title, options, values) {
  const onchange = () => {
    const ticked = [...boxes.querySelectorAll(":checked")].map(({ value }) => value);
    change({ [name]: ticked.length ? ticked : "none" });
  };
  const box = (value) =>
    el("input", { type: "checkbox", id: `${name}-${value}`, value, checked: values.includes(value) });
  const boxes = el("fieldset", { onchange }, el("legend", {}, title),
    options.map(([value, text]) => el("label", {}, box(value), text)));
  return boxes;
}

/** An input that offers the names which `find` gives for its text. */
export function typeAhead(attributes, find) {
  const names = el("datalist", { id: `${attributes.id}-names` });
  let turn = 0, pause;
  function offer() {
    const mine = ++turn;
    clearTimeout(pause);
    pause = setTimeout(async () => {
      const found = await find(input.value.trim()).catch(() => []);
      if (mine === turn) fill(names, found.map((value) => el("option", { value })));
    }, TYPING_MS);
  }
  const input = el("input",
    { size: 14, autocomplete: "off", list: names.id, onfocus: offer, oninput: offer, ...attributes });
  return [input, names];
}

/** For `typeAhead`: the values that the records have, the most used first. */
export const valuesOf = (dimension, more = {}) => async (search) => {
  const question = { report: "values", args: { dimension, search, first: 20, ...more }, select: ["rows { value }"] };
  return (await ask(question)).rows.map(({ value }) => value);
};

/**
 * Fields are { id, title, type, find }. `also` holds what applying them resets.
 * Only Enter or the button applies them: a redraw at a blur would eat keys and clicks.
 */
export function typed(fields, also = {}) {
  const inputs = fields.map(({ id, title, type = "search", find }) => {
    const attributes = { id, type, class: "typed", size: 14, value: state().get(id) };
    return field(id, title, find ? typeAhead(attributes, find) : el("input", attributes));
  });
  const apply = el("button", { id: `apply-${fields[0].id}` }, "Apply");
  const onsubmit = (event) => {
    event.preventDefault();
    change(also);
  };
  return el("form", { onsubmit, oninput: () => apply.classList.add("primary") }, inputs, apply);
}

export function clusterChoice(clusters, value, all = false, also = {}) {
  const named = clusters.map(({ name }) => [name, name]);
  return choice("cluster", "Cluster", all ? [["", "All"], ...named] : named, value, also);
}

export const dimensions = () => catalog.dimensions.map(({ name }) => name);

/**
 * The address's filters as `where`, and the controls that add and remove them.
 * `titles` has the kinds that a view offers, where it has fewer or calls them otherwise.
 */
export function filters(during, titles = Object.fromEntries(FILTERS.map((name) => [name, label(name)]))) {
  const kinds = Object.keys(titles);
  const active = kinds.map((name) => [name, state().getAll(name)]).filter(([, values]) => values.length);
  const kind = el("select", { id: "filter-kind", "aria-label": "Filter by" }, kinds.map((name) =>
    el("option", { value: name }, titles[name])));
  const [text, names] = typeAhead({ id: "filter", placeholder: "name" }, (search) =>
    valuesOf(kind.value, { during })(search));
  const onsubmit = (event) => {
    event.preventDefault();
    const value = text.value.trim();
    if (value) change({ [kind.value]: [...new Set([...state().getAll(kind.value), value])] });
  };
  const chips = active.flatMap(([name, values]) => values.map((value) => el("a", {
    class: "chip",
    href: href({ [name]: values.filter((each) => each !== value) }),
    "aria-label": `Remove the filter ${name} ${value}`,
  }, `${titles[name]}: ${value} ×`)));
  const form = el("form", { onsubmit }, kind, text, names, el("button", {}, "Add"));
  const control = [field("filter", "Filter", form), chips.length > 0 && el("div", { class: "chips" }, chips)];
  return { where: Object.fromEntries(active), control };
}

/** Filters stay in the address from view to view. One that applies only the `used` names says so. */
export function unused(used = {}) {
  const left = [...state()].filter(([name, value]) => FILTERS.includes(name) && ![used[name]].flat().includes(value));
  const named = left.map(([name, value]) => `${label(name).toLowerCase()} ${value}`).join(", ");
  return left.length > 0 && el("p", { class: "note unused" }, `This view is not filtered by ${named}.`);
}

export const controls = (...each) => el("div", { class: "controls" }, each);
