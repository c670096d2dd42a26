// An editor for queries, beside the schema.

import { run, signIn, signOut, token } from "./api.js";
import { button, el, field, fill } from "./dom.js";
import { schemaBrowser } from "./schema.js";
import { signInForm } from "./sign-in.js";

const FIRST_QUERY = `query Top($period: String) {
  usage(during: { period: $period }, groupBy: [USER], top: 5) {
    rows { user other coreHours }
    warnings { code message }
  }
}
`;
const main = document.getElementById("view"), given = new URLSearchParams(location.hash.slice(1));
const onkeydown = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && execute();
const editor = (id, rows, text) => el("textarea", { id, rows, spellcheck: "false", onkeydown }, text);
const query = editor("query", 16, given.get("query") ?? FIRST_QUERY);
const variables = editor("variables", 4,
  given.get("variables") ?? (given.has("query") ? "" : '{ "period": "last-30d" }'));
const result = el("div", { "aria-live": "polite" });
let turn = 0;

const failure = (message) => el("p", { class: "error", role: "alert" }, message);

function parsedVariables() {
  try {
    return JSON.parse(variables.value.trim() || "{}");
  } catch (error) {
    throw new Error(`The variables are not JSON: ${error.message}`);
  }
}

async function execute() {
  const mine = ++turn;
  history.replaceState(null, "", `#${new URLSearchParams({ query: query.value, variables: variables.value })}`);
  fill(result, el("p", { class: "loading" }, "Loading …"));
  try {
    const response = await run(query.value, parsedVariables());
    const where = ({ locations }) => (locations ? `Line ${locations[0].line}: ` : "");
    const errors = response.errors?.map((error) => failure(where(error) + error.message));
    const printed = el("pre", { class: "response", tabindex: 0 }, JSON.stringify(response, null, 2));
    if (mine === turn) fill(result, errors, printed);
  } catch (error) {
    if (mine === turn) fill(result, failure(error.message));
  }
}

function tryOut(text) {
  [query.value, variables.value] = [text, ""];
  query.focus();
}

async function draw() {
  try {
    fill(main, el("div", { class: "explorer" },
      el("section", { "aria-label": "Editor" }, field("query", "Query", query),
        field("variables", "Variables", variables),
        button("Run", execute, { class: "primary", title: "Ctrl+Enter" }), result),
      el("section", { "aria-label": "Schema" }, await schemaBrowser(tryOut))));
  } catch (error) {
    if (error.status !== 401) fill(main, failure(error.message));
  }
  main.removeAttribute("aria-busy");
}

addEventListener("unauthenticated", ({ detail }) => {
  const refusal = token() && detail;
  signOut();
  fill(result);
  fill(main, signInForm(refusal, (secret) => { signIn(secret); draw(); }));
  document.getElementById("token").focus();
});
// Back must not show an answer after a later Sign out.
addEventListener("pagehide", () => fill(result));
draw();
