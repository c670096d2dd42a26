/** Makes an element. A string is always text, never markup. */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (present(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(present));
  return element;
}

export const note = (...children) => el("p", { class: "note" }, children);
export const link = (href, ...children) => el("a", { href }, children);
export const button = (text, onclick, attributes = {}) =>
  el("button", { type: "button", onclick, ...attributes }, text);
export const field = (id, title, control) => el("div", {}, el("label", { for: id }, title), control);

/** A part of a view that is no question. */
export const card = (title, ...children) =>
  el("section", { "aria-label": title }, el("div", { class: "heading" }, el("h2", {}, title)), children);

const present = (value) => value !== null && value !== undefined && value !== false;
