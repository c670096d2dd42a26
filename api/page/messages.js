// The service's messages are written for the API and the command. Here they get the page's words, and its links.

import { href, toView } from "./address.js";
import { el, link } from "./dom.js";
import { viewer } from "./viewer.js";
import { catalog, label } from "./vocabulary.js";

const IN_OUR_WORDS = [
  [/^The span is empty.*/, "The first day must not be after the last day."],
  [/^compare needs.*/, "To compare, choose a period that has a first and a last day."],
  [/^since (?=")/, "The first day "],
  [/^through (?=")/, "The last day "],
  [/^(after is not a cursor|Data came after the last page).*/, "The list has changed since its last page."],
  [/^unitDepth must.*/, "Choose again under Units."],
  [/^top must.*/, "Choose again under Largest."],
  [/^threshold is.*/, "Choose again under Full from."],
  [/^Value '(.*)' does not exist in '(\w+)' enum\./, "$1 is not in the menu. Choose another."],
  [/ add --allow-copies \(allowCopies=true over HTTP\)/, " tick \u201cLoad them even so\u201d"],
  [/ add --create \(create=true over HTTP\)/, " tick \u201cIt is a new cluster\u201d"],
  [/^amount must\b/, "The amount must"],
  [/^\w+ is about whole clusters/, "This is about whole clusters"],
  [/\bGive --timezone the zone\b/, "Under Time zone, give the zone"],
  [/\b(this|the|The|shorter|earlier) span\b/g, "$1 period"],
  [/ buckets\b/, " intervals"],
];

// Commands that a view stands in for: its name, the words, and whether it is about whole clusters.
const VIEWS = [
  [/^(corehours )?(findings|reconciliation|accept)\b/, "health", "Data health", true],
  [/^(corehours )?(loads|import)$/, "loads", "Loads", true],
  [/^(corehours )?undo\b/, "loads", null, true],
  [/^(corehours )?(statement|budgets)$/, "costs", "Costs", false],
  [/^corehours close$/, "invoices", "Closing a month", false],
];

function command(text, cluster) {
  const [, view, words, isOfWholeClusters] = VIEWS.find(([pattern]) => pattern.test(text)) ?? [];
  if (!view) return el("code", {}, text);
  if (isOfWholeClusters && !viewer?.seesWholeClusters) return words ? `An administrator's ${words} view` : text;
  return link(toView(view, cluster ? { cluster } : {}), words ?? text.replace("corehours ", ""));
}

export function worded(message, cluster = null) {
  let text = IN_OUR_WORDS.reduce((sofar, [theirs, ours]) => sofar.replace(theirs, ours), message);
  // The name may well be in other people's records.
  if (viewer?.limits.length) text = text.replace(/^No record has\b/, "No record that this token sees has");
  const isMeasure = (word) => catalog?.measures.some(({ name }) => name === word);
  text = text.replace(/\b[a-z]+[A-Z]\w*/g, (word) => (isMeasure(word) ? `\u201c${label(word)}\u201d` : word));
  return text.split("`").map((part, place) => (place % 2 ? command(part, cluster) : part));
}

export function failure({ message }) {
  const hasMoved = /^after is not|^Data came after/.test(message);
  return el("p", { class: "error", role: "alert" }, worded(message), hasMoved && [" ", link(href({}), "Start again")]);
}

export const isIncomplete = (code) => catalog.warnings.find(({ name }) => name === code)?.incomplete;

/** Those with one code are folded under the first. */
export function warnings(all) {
  const said = ({ message, cluster }) => worded(message, cluster);
  const item = ([code, [first, ...others]]) => {
    const isGap = isIncomplete(code), text = [isGap && el("b", {}, "Not complete. "), said(first)];
    return el("li", { class: `${code} ${isGap ? "gap" : ""}`, title: code }, !others.length ? text
      : el("details", {}, el("summary", {}, text, ` And ${others.length} more like it.`),
        others.map((each) => el("div", {}, said(each)))));
  };
  return el("ul", { class: "warnings", "aria-label": "Warnings" }, [...Map.groupBy(all, ({ code }) => code)].map(item));
}

/** Panels of one view mostly have the same warnings. The first shows each, and the others get a mark. */
export function hideRepeatedWarnings() {
  const said = new Set();
  for (const item of document.querySelectorAll(".panel .warnings li")) {
    item.hidden = said.has(item.textContent);
    said.add(item.textContent);
  }
}

/** What to say of an answer with no rows. It may say "none" only of time that is known. */
export function none({ warnings: all }, text) {
  const isUnknown = all.some(({ code }) => ["NO_DATA", "NOT_COVERED", "NO_JOB_RECORDS"].includes(code));
  return isUnknown
    ? "Unknown: there is nothing to show, and records are lacking for some or all of this period."
    : text;
}
