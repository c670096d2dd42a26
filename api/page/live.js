// Tells when data arrives, through the `changes` subscription.

import { token } from "./api.js";

const GATHER_MS = 500, BETWEEN_MS = 5000, LONGEST_RETRY_MS = 60_000;
const REFUSED = 4403;
let socket, retry, due, toldAt = 0;

/** A long import is many changes, so they are told together, and not while the tab is hidden. */
function tell(onchange) {
  due ??= setTimeout(() => {
    due = null;
    if (document.hidden) return tell(onchange);
    toldAt = Date.now();
    onchange();
  }, Math.max(GATHER_MS, toldAt + BETWEEN_MS - Date.now()));
}

export function watch(onchange, waitedMs = 0) {
  if (socket) return;
  socket = new WebSocket(new URL("graphql", location.href).href.replace(/^http/, "ws"), "graphql-transport-ws");
  const say = (message) => socket.send(JSON.stringify(message));
  socket.onopen = () =>
    say({ type: "connection_init", payload: token() ? { authorization: `Bearer ${token()}` } : {} });
  socket.onmessage = ({ data }) => {
    const { type } = JSON.parse(data);
    if (type === "connection_ack") {
      say({ type: "subscribe", id: "changes", payload: { query: "subscription { changes { cluster } }" } });
      // What came before the pong is missed, so that counts as a change.
      say({ type: "ping" });
      waitedMs = 0;
    }
    if (type === "next" || type === "pong") tell(onchange);
  };
  socket.onclose = ({ code }) => {
    socket = null;
    const waitMs = Math.min(2 * waitedMs || 1000, LONGEST_RETRY_MS);
    if (code === REFUSED) tell(onchange);
    else retry = setTimeout(() => watch(onchange, waitMs), waitMs);
  };
}

export function stopWatching() {
  clearTimeout(retry);
  clearTimeout(due);
  if (socket) Object.assign(socket, { onclose: null, onmessage: null, onopen: null }).close();
  socket = due = null;
}
