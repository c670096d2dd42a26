// The service's public API. A question is { report, args, select }, in GraphQL's terms, and gives both spellings.

const TOKEN = "corehours.token";
const ENUMS = new Set(["interval", "groupBy", "orderBy", "type", "result", "scheduler"]);

export const token = () => sessionStorage.getItem(TOKEN);
export const signIn = (secret) => sessionStorage.setItem(TOKEN, secret);
export const signOut = () => sessionStorage.removeItem(TOKEN);

export const camel = (name) => name.toLowerCase().replace(/_(.)/g, (_, letter) => letter.toUpperCase());
const constant = (name) => name.replace(/([a-z])([A-Z])/g, "$1_$2").replace(/\W/g, "_").toUpperCase();
const given = (object) => Object.entries(object).filter(([, value]) => !isEmpty(value));
const isEmpty = (value) => value === null || value === undefined || (isObject(value) && !given(value).length);
const isObject = (value) => typeof value === "object" && !Array.isArray(value);
const inputs = (object) => given(object).map(([name, value]) => `${name}: ${literal(name, value)}`);

function literal(name, value) {
  if (Array.isArray(value)) return `[${value.map((each) => literal(name, each)).join(", ")}]`;
  if (isObject(value)) return `{ ${inputs(value).join(", ")} }`;
  return ENUMS.has(name) ? constant(value) : JSON.stringify(value);
}

export function graphqlOf({ report, args = {}, select }) {
  const written = inputs(args).map((each) => `    ${each}\n`).join("");
  const fields = select.map((each) => `    ${each}\n`).join("");
  return `{\n  ${report}${written && `(\n${written}  )`} {\n${fields}  }\n}`;
}

export const pathOf = (report) => `v1/${report.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;

/** `rest` holds what GraphQL says by selecting fields. */
export function restOf({ report, args = {}, rest = {} }, more = {}) {
  const url = new URL(pathOf(report), location.href);
  const flat = given(args).flatMap(([name, value]) => (isObject(value) ? given(value) : [[name, value]]));
  for (const [name, value] of given({ ...Object.fromEntries(flat), ...rest, ...more })) {
    for (const each of [value].flat()) url.searchParams.append(name, each);
  }
  return url.href;
}

// A token stays off the screen. The address is percent-encoded, so it holds no quote.
export const curlOf = (question) =>
  `curl ${token() ? '-H "Authorization: Bearer $COREHOURS_TOKEN" ' : ""}'${restOf(question)}'`;

async function send(url, options = {}) {
  const headers = { ...options.headers, ...(token() && { authorization: `Bearer ${token()}` }) };
  const response = await fetch(url, { ...options, headers }).catch(() => {
    throw new Error("The service did not answer. Check that it runs, and load the page again.");
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  const message = body.detail ?? body.errors?.[0].message ?? `The service answered ${response.status}.`;
  if (response.status === 401) dispatchEvent(new CustomEvent("unauthenticated", { detail: message }));
  throw Object.assign(new Error(message), { status: response.status });
}

export const get = async (path) => (await send(path)).json();

export async function run(query) {
  const headers = { "content-type": "application/json" };
  return (await send("graphql", { method: "POST", headers, body: JSON.stringify({ query }) })).json();
}

export async function ask(question) {
  const { data, errors } = await run(graphqlOf(question));
  if (errors) throw new Error(errors.map((error) => error.message).join(" "));
  return data[question.report];
}

export const csv = async (question) => (await send(restOf(question, { first: null, after: null, format: "csv" }))).blob();
