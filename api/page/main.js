// Draws the view that the address names.

import { go, state } from "./address.js";
import { ask, signIn, signOut, token } from "./api.js";
import { el, failure, fill } from "./dom.js";
import { SPAN } from "./span.js";
import { capacity } from "./views/capacity.js";
import { costs } from "./views/costs.js";
import { empty, signInForm } from "./views/entrance.js";
import { health } from "./views/health.js";
import { jobs } from "./views/jobs.js";
import { lsf } from "./views/lsf.js";
import { moab } from "./views/moab.js";
import { usage } from "./views/usage.js";
import { learn } from "./vocabulary.js";

const VIEWS = {
  usage: ["Usage", usage],
  capacity: ["Capacity", capacity],
  jobs: ["Jobs", jobs],
  lsf: ["LSF", lsf],
  moab: ["Moab", moab],
  costs: ["Costs", costs],
  health: ["Data health", health],
};
const CLUSTERS = { report: "clusters", select: ["rows { name scheduler coverage { origin since until } }"] };
const main = document.getElementById("view"), account = document.getElementById("account");
let turn = 0;

async function draw() {
  const mine = ++turn, name = Object.hasOwn(VIEWS, state().get("view")) ? state().get("view") : "usage";
  const [title, view] = VIEWS[name];
  main.setAttribute("aria-busy", "true");
  document.title = `${title} · corehours`;
  try {
    const [{ rows: clusters }] = await Promise.all([ask(CLUSTERS), learn()]);
    if (mine !== turn) return;
    const content = clusters.length ? await view(clusters) : empty();
    if (mine === turn) show(name, el("h1", { class: "unseen" }, title), content);
  } catch (error) {
    if (mine === turn) show(name, failure(error));
  }
}

function show(current, ...content) {
  const focused = document.activeElement, kept = [...state()].filter(([name]) => SPAN.includes(name));
  fill(document.getElementById("views"), Object.entries(VIEWS).map(([name, [title]]) => el("a", {
    id: `view-${name}`,
    href: `?${new URLSearchParams([["view", name], ...kept])}`,
    "aria-current": name === current && "page",
  }, title)));
  fill(main, content).removeAttribute("aria-busy");
  // The keyboard keeps its place.
  if (!focused.isConnected) (document.getElementById(focused.id) ?? main).focus({ preventScroll: true });
  account.textContent = token() ? "Sign out" : "Sign in";
  account.hidden = false;
}

function clear() {
  turn++;
  main.replaceChildren();
}

function askForToken(refusal) {
  turn++;
  signOut();
  show(null, signInForm(refusal, (secret) => { signIn(secret); draw(); }));
  account.hidden = true;
  document.getElementById("token").focus();
}

account.addEventListener("click", () => {
  if (!token()) return askForToken(null);
  signOut();
  clear();
  draw();
});
// The browser keeps a page that was left, and Back would show it again after a later Sign out.
addEventListener("pagehide", clear);
addEventListener("pageshow", ({ persisted }) => persisted && draw());
addEventListener("unauthenticated", ({ detail }) => {
  // Several panels may be refused at once.
  if (token() || !document.getElementById("token")) askForToken(token() && detail);
  else main.removeAttribute("aria-busy");
});
document.addEventListener("click", (event) => {
  const address = event.target.closest("a")?.getAttribute("href");
  if (!/^[?#]/.test(address) || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (address.startsWith("#")) main.focus();
  else go(address);
});
addEventListener("popstate", draw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () =>
  document.querySelectorAll("corehours-chart").forEach((chart) => chart.draw()));
draw();
