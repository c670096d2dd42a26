// One question on the page: its warnings, its answer, and how to ask it yourself.

import { href } from "./address.js";
import { ask, csv, curlOf, graphqlOf, run } from "./api.js";
import { el, failure, fill } from "./dom.js";
import { catalog, meanings } from "./vocabulary.js";

export const rows = (...fields) => `rows { ${fields.flat().join(" ")} }`;
export const WARNINGS = "warnings { code message }";

/** `draw` gets the answer, and what its rows' fields mean. A failure stays within its panel. */
export function panel(title, question, draw) {
  const body = el("div", {}, el("p", { class: "note" }, "Loading …")), trouble = el("div");
  const download = el("button", { type: "button", onclick: () => save(question, download, trouble) }, "Download CSV");
  const section = el("section", { "aria-label": title, "aria-busy": "true" },
    el("div", { class: "heading" }, el("h2", {}, title), download), trouble, body, behind(question));
  ask(question)
    .then((answer) => fill(body,
      warnings(answer?.warnings ?? []),
      draw(answer, meanings(question.report)),
      answer?.next && question.paged && el("p", {}, el("a", { href: href({ after: answer.next }) }, "Next page"))))
    .catch((error) => fill(body, failure(error)))
    .finally(() => section.removeAttribute("aria-busy"));
  return section;
}

/** Those with one code are folded under the first. */
function warnings(all) {
  const item = ([code, [first, ...others]]) => {
    const isGap = catalog.warnings.find(({ name }) => name === code)?.incomplete;
    const text = [isGap && el("b", {}, "Not complete. "), first.message];
    return el("li", { class: `${code} ${isGap ? "gap" : ""}`, title: code }, !others.length ? text : el("details", {},
      el("summary", {}, text, ` And ${others.length} more like it.`), others.map(({ message }) => el("div", {}, message))));
  };
  return el("ul", { class: "warnings", "aria-label": "Warnings" }, [...Map.groupBy(all, ({ code }) => code)].map(item));
}

// A link could not carry the token.
async function save(question, button, trouble) {
  button.textContent = "Downloading …";
  try {
    const url = URL.createObjectURL(await csv(question));
    el("a", { href: url, download: `${question.report}.csv` }).click();
    URL.revokeObjectURL(url);
    fill(trouble);
  } catch (error) {
    fill(trouble, failure(error));
  }
  button.textContent = "Download CSV";
}

function behind(question) {
  const query = graphqlOf(question), result = el("div", { "aria-live": "polite" });
  const onkeydown = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && runIt();
  const editor = el("textarea", { "aria-label": "GraphQL query", rows: query.split("\n").length + 1, spellcheck: "false", onkeydown }, query);
  const runIt = () => run(editor.value).then(
    (response) => fill(result, el("pre", { class: "response", tabindex: 0 }, JSON.stringify(response, null, 2))),
    (error) => fill(result, failure(error)));
  return el("details", { class: "behind" }, el("summary", {}, "Ask this yourself: curl and GraphQL"),
    el("pre", { class: "curl" }, curlOf(question)),
    editor,
    el("button", { type: "button", onclick: runIt, title: "Ctrl+Enter" }, "Run"), result);
}
