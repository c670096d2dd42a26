// One question on the page: its warnings, its answer, and how to ask it yourself.

import { href, state } from "./address.js";
import { ask, curlOf, fileOf, graphqlOf } from "./api.js";
import { button, el, fill, link, note } from "./dom.js";
import { failure, hideRepeatedWarnings, isIncomplete, warnings } from "./messages.js";
import { meanings } from "./vocabulary.js";

export const rows = (...fields) => `rows { ${fields.flat().join(" ")} }`;
export const total = (...fields) => `total { ${fields.flat().join(" ")} }`;
export const WARNINGS = "warnings { code message cluster }";

/**
 * `draw` gets the answer, what its rows' fields mean, and the answers to `question.also`.
 * With `question.mayBeEmpty`, having nothing is no cause for a warning. A failure stays within its panel.
 */
export function panel(title, question, draw) {
  const body = el("div", {}, el("p", { class: "loading", role: "status" }, "Loading …")), trouble = el("div");
  const section = el("section", { class: "panel", "aria-label": title, "aria-busy": "true" },
    el("div", { class: "heading" },
      el("div", {}, el("h2", {}, title), el("span", { class: "mark" }, "Not complete: see above")),
      download("Download CSV", question, "csv", trouble)),
    trouble, body, behind(question));
  let shown, asking = Promise.resolve(), waiting = null;
  // One at a time, or a slow question would never be shown while data keeps coming.
  section.refresh = () => (waiting ??= asking = asking.then(() => {
    waiting = null;
    return answerIt();
  }));
  async function answerIt() {
    try {
      const answers = await Promise.all([question, ...(question.also ?? [])].map(ask)), [answer, ...others] = answers;
      // An answer that stands keeps its zoom and its scrolling.
      if (JSON.stringify(answers) === shown) return;
      shown = JSON.stringify(answers);
      const told = (answer?.warnings ?? []).filter(({ code }) => !(question.mayBeEmpty && code === "NO_DATA"));
      fill(body, warnings(told), draw(answer, meanings(question.report), ...others),
        question.paged && pages(answer.next));
    } catch (error) {
      shown = null;
      fill(body, failure(error));
    }
    hideRepeatedWarnings();
    section.removeAttribute("aria-busy");
  }
  section.refresh();
  return section;
}

export const refreshPanels = () => Promise.all([...document.querySelectorAll(".panel")].map((each) => each.refresh()));

function pages(next) {
  const sofar = state().getAll("after");
  return (next || sofar.length > 0) && el("nav", { class: "pages", "aria-label": "Pages" },
    sofar.length > 0 && link(href({ after: sofar.slice(0, -1) }), "Previous page"),
    el("span", {}, `Page ${sofar.length + 1}`),
    next && link(href({ after: [...sofar, next] }), "Next page"));
}

/** A link could not carry the token. A file that is not complete has that in its name. */
export function download(text, question, format, trouble) {
  const own = button(text, async () => {
    own.textContent = "Downloading …";
    try {
      const response = await fileOf(question, format), url = URL.createObjectURL(await response.blob());
      const lacks = response.headers.get("corehours-warnings")?.split(",").some(isIncomplete);
      const name = [question.report, question.args?.number, format === "focus" && format, lacks && "INCOMPLETE"];
      const target = format === "html" ? { target: "_blank" } : { download: `${name.filter(Boolean).join("-")}.csv` };
      el("a", { href: url, ...target }).click();
      setTimeout(() => URL.revokeObjectURL(url), 60_000);
      fill(trouble);
    } catch (error) {
      fill(trouble, failure(error));
    }
    own.textContent = text;
  });
  return own;
}

function behind(question) {
  const query = graphqlOf(question);
  return el("details", { class: "behind" }, el("summary", {}, "Ask this yourself: curl and GraphQL"),
    el("pre", { class: "curl" }, curlOf(question)),
    el("pre", {}, query),
    note(link(`graphql#${new URLSearchParams({ query })}`, "Edit and run it in the explorer")));
}
