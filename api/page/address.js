// All that a view shows follows from the address, so that it can be bookmarked and sent.

export const state = () => new URLSearchParams(location.search);

/** The address with these changes. A null or "" removes a name, and any change goes back to the first page. */
export function href(changes) {
  const next = state();
  for (const [name, value] of Object.entries({ after: null, ...changes })) {
    next.delete(name);
    for (const each of [value ?? []].flat()) if (each !== "") next.append(name, each);
  }
  return `?${next}`;
}

export function go(address) {
  history.pushState(null, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
}
