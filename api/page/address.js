// All that a view shows follows from the address, so that it can be bookmarked and sent.

export const state = () => new URLSearchParams(location.search);

/** The address with these changes. A null or "" removes a name, and any change goes back to the first page. */
export function href(changes) {
  const next = new URLSearchParams([...state()].filter(([name]) => name !== "after"));
  for (const [name, value] of Object.entries(changes)) {
    next.delete(name);
    for (const each of [value ?? []].flat()) if (each !== "") next.append(name, each);
  }
  return `?${next}`;
}

export const SPAN = ["period", "since", "through"];
export const FILTERS = [
  "user", "account", "queue", "cluster", "unit", "person", "group", "qos", "result", "host", "application",
  "gpuModel", "scheduler",
];

/** Another view, with the same period and filters. */
export function toView(view, changes = {}) {
  const own = [...state().keys()].filter((name) => ![...SPAN, ...FILTERS].includes(name));
  return href({ ...Object.fromEntries(own.map((name) => [name, null])), view, ...changes });
}

export const unfiltered = () => Object.fromEntries(FILTERS.map((name) => [name, null]));
export const toHome = (kind, name) => toView("home", { ...unfiltered(), [kind]: name });

/** The address holds the cursor of each page so far, which gives a way back. */
export const cursor = () => state().getAll("after").at(-1);

export function go(address) {
  history.pushState(null, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
}
