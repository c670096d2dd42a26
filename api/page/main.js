// Draws the view that the address names.

import { go, state, toView } from "./address.js";
import { signIn, signOut, token } from "./api.js";
import { el, fill, note } from "./dom.js";
import { stopWatching, watch } from "./live.js";
import { failure } from "./messages.js";
import { refreshPanels } from "./panel.js";
import { signInForm } from "./sign-in.js";
import { forgetViewer, look, viewer } from "./viewer.js";
import { capacity } from "./views/capacity.js";
import { costs } from "./views/costs.js";
import { distributions } from "./views/distributions.js";
import { empty } from "./views/empty.js";
import { health } from "./views/health.js";
import { home } from "./views/home.js";
import { invoices } from "./views/invoices.js";
import { jobs } from "./views/jobs.js";
import { loads } from "./views/loads.js";
import { lsf } from "./views/lsf.js";
import { moab } from "./views/moab.js";
import { usage } from "./views/usage.js";
import { label, learn } from "./vocabulary.js";

const VIEWS = {
  home: { title: "Home", draw: home },
  usage: { title: "Usage", draw: usage },
  distributions: { title: "Distributions", draw: distributions },
  jobs: { title: "Jobs", draw: jobs },
  capacity: { title: "Capacity", draw: capacity, ofWholeClusters: true },
  lsf: { title: "LSF", draw: lsf, scheduler: "LSF" },
  moab: { title: "Moab", draw: moab, scheduler: "MOAB" },
  costs: { title: "Costs", draw: costs },
  invoices: { title: "Invoices", draw: invoices },
  health: { title: "Data health", draw: health, ofWholeClusters: true },
  loads: { title: "Loads", draw: loads, ofWholeClusters: true, needsNoData: true },
};
const [main, account, tabs, limits] = ["view", "account", "views", "limits"].map((id) => document.getElementById(id));
let turn = 0, clusters = [], isWaitingForData = false;

function chosenView() {
  const named = state().get("view");
  if (Object.hasOwn(VIEWS, named)) return named;
  return viewer && !viewer.seesWholeClusters && !location.search ? "home" : "usage";
}

async function draw() {
  const mine = ++turn;
  main.setAttribute("aria-busy", "true");
  try {
    const [found] = await Promise.all([look(), learn()]);
    if (mine !== turn) return;
    clusters = found;
    const name = chosenView(), view = VIEWS[name];
    // So that its controls lead back to it.
    if (name === "home" && !location.search) history.replaceState(null, "", "?view=home");
    watch(refresh);
    isWaitingForData = !clusters.length && !view.needsNoData;
    const content = await contentOf(view);
    if (mine === turn) show(name, name !== "home" && el("h1", { class: "unseen" }, view.title), content);
  } catch (error) {
    if (mine === turn && error.status !== 401) show(chosenView(), failure(error));
  }
}

function contentOf(view) {
  if (view.ofWholeClusters && !viewer.seesWholeClusters) {
    return note(`${view.title} is about whole clusters, and this token sees only part of them.`);
  }
  return isWaitingForData ? empty() : view.draw(clusters);
}

const refresh = () => (isWaitingForData ? draw() : refreshPanels());

function isOffered({ ofWholeClusters, scheduler }) {
  if (ofWholeClusters && viewer && !viewer.seesWholeClusters) return false;
  return !scheduler || clusters.some((cluster) => cluster.scheduler === scheduler);
}

function show(current, ...content) {
  const focused = document.activeElement;
  document.title = `${VIEWS[current]?.title ?? "Sign in"} · corehours`;
  fill(tabs, Object.entries(VIEWS).filter(([, view]) => isOffered(view)).map(([name, { title }]) =>
    el("a", { id: `view-${name}`, href: toView(name), "aria-current": name === current && "page" }, title)));
  const limited = viewer?.limits.map(([kind, names]) => `${label(kind).toLowerCase()} ${names.join(", ")}`) ?? [];
  fill(limits, `This token sees only the records of ${limited.join(" that are also of ")}.`).hidden = !limited.length;
  fill(main, content).removeAttribute("aria-busy");
  // The keyboard keeps its place.
  if (!focused.isConnected) (document.getElementById(focused.id) ?? main).focus({ preventScroll: true });
  account.textContent = token() ? "Sign out" : "Sign in";
  account.hidden = false;
}

function clear() {
  turn++;
  stopWatching();
  forgetViewer();
  clusters = [];
  main.replaceChildren();
  fill(limits).hidden = true;
}

function askForToken(refusal) {
  clear();
  signOut();
  show(null, signInForm(refusal, (secret) => { signIn(secret); draw(); }));
  account.hidden = true;
  document.getElementById("token").focus();
}

account.addEventListener("click", () => {
  if (!token()) return askForToken(null);
  signOut();
  clear();
  // The address may name the person's own.
  history.replaceState(null, "", location.pathname);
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
