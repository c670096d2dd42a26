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
export const failure = (error) => el("p", { class: "error", role: "alert" }, error.message);

const present = (value) => value !== null && value !== undefined && value !== false;
