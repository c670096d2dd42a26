// The service's public API. A question is { report, args, select }, in GraphQL's terms, and gives both spellings.

const TOKEN = "corehours.token";
const ENUMS = new Set(["interval", "groupBy", "orderBy", "type", "result", "scheduler", "compare", "dimension"]);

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

function urlOf(path, parameters) {
  const url = new URL(path, location.href);
  for (const [name, value] of given(parameters)) for (const each of [value].flat()) url.searchParams.append(name, each);
  return url.href;
}

const flat = (args, prefix = "") => given(args).flatMap(([name, value]) =>
  (isObject(value) ? flat(value, name === "not" ? "not." : "") : [[prefix + name, value]]));

/** `rest` holds what GraphQL says by selecting fields. */
const restOf = ({ report, args = {}, rest = {} }, more = {}) =>
  urlOf(pathOf(report), { ...Object.fromEntries(flat(args)), ...rest, ...more });

// A token stays off the screen. The address is percent-encoded, so it holds no quote.
export const curlOf = (question) =>
  `curl ${token() ? '-H "Authorization: Bearer $COREHOURS_TOKEN" ' : ""}'${restOf(question)}'`;

const NO_ANSWER = "The service did not answer. Check that it runs, and load the page again.";
const authorization = () => token() && { authorization: `Bearer ${token()}` };

function refusal(status, body) {
  const message = body?.detail ?? body?.errors?.[0].message ?? `The service answered ${status}.`;
  if (status === 401) dispatchEvent(new CustomEvent("unauthenticated", { detail: message }));
  return Object.assign(new Error(message), { status });
}

async function send(url, options = {}) {
  const response = await fetch(url, { ...options, headers: { ...options.headers, ...authorization() } }).catch(() => {
    throw new Error(NO_ANSWER);
  });
  if (response.ok) return response;
  throw refusal(response.status, await response.json().catch(() => null));
}

/** Any route that answers in JSON. */
export const call = async (method, path, parameters = {}) => (await send(urlOf(path, parameters), { method })).json();

export async function run(query, variables = undefined) {
  const headers = { "content-type": "application/json" };
  return (await send("graphql", { method: "POST", headers, body: JSON.stringify({ query, variables }) })).json();
}

export async function dataOf(query) {
  const { data, errors } = await run(query);
  if (errors) throw new Error(errors.map((error) => error.message).join(" "));
  return data;
}

export const ask = async (question) => (await dataOf(graphqlOf(question)))[question.report];

/** All of a question's rows, in one of REST's formats. */
export const fileOf = (question, format) => send(restOf(question, { first: null, after: null, format }));

/** fetch cannot tell how much has been sent. */
export const upload = (path, parameters, file, onprogress) => new Promise((resolve, reject) => {
  const request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
  request.open("POST", urlOf(path, parameters));
  for (const header of Object.entries(authorization() ?? {})) request.setRequestHeader(...header);
  request.upload.onprogress = ({ loaded, total }) => onprogress(loaded / total);
  request.onerror = () => reject(new Error(NO_ANSWER));
  request.onload = () =>
    (request.status < 300 ? resolve(request.response) : reject(refusal(request.status, request.response)));
  request.send(file);
});
