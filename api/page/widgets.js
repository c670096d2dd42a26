// <corehours-usage>, <corehours-jobs> and <corehours-budgets>, for a portal's own pages.
// It imports nothing, so that a portal allows and loads one file.

const SERVICE = new URL("..", import.meta.url).href;
const FILTERS = ["user", "person", "account", "unit", "cluster", "queue"];
const NARROWING = [...FILTERS, "period", "rows", "name"];
const DAY_MS = 86_400_000;
const PATIENCE_MS = 120_000;

// A Content-Security-Policy forbids <style> and style="", but neither a constructed sheet nor element.style.
const SHEET = new CSSStyleSheet();
SHEET.replaceSync(`
  :host { display: block; min-width: 0; }
  :host([hidden]) { display: none; }
  section {
    --accent: var(--corehours-accent, var(--bs-primary, color-mix(in srgb, currentColor 20%, #2f7de1)));
    --warning: var(--corehours-warning, #c77c02);
    --error: var(--corehours-error, #e0443e);
    --line: var(--corehours-line, color-mix(in srgb, currentColor 18%, transparent));
    --hatch: repeating-linear-gradient(135deg, var(--line) 0 2px, transparent 2px 5px);
    display: grid; grid-template-columns: minmax(0, 1fr); gap: .75em; overflow-wrap: anywhere;
    container-type: inline-size; contain-intrinsic-inline-size: 22em;
  }
  p, dl, dd, ul, figure { margin: 0; padding: 0; }
  summary { cursor: pointer; }
  details ul { padding: .25em 0 0 1.25em; }
  .small, dt, thead { font-size: .85em; }
  .unknown { font-style: italic; font-weight: normal; }
  .apart { display: flex; flex-wrap: wrap; justify-content: space-between; gap: 0 1em; }
  .warning, .error { border-left: 3px solid var(--warning); padding: .15em .6em; }
  .error { border-color: var(--error); }

  dl { display: grid; grid-template-columns: repeat(auto-fit, minmax(7.5em, 1fr)); gap: .5em 1em; }
  figcaption { margin-bottom: .3em; }
  .total { font-size: 1.4em; font-weight: 600; }
  .chart { display: flex; height: 6em; border-block: 1px solid var(--line); }
  .chart > div { flex: 1; display: flex; align-items: end; justify-content: center; }
  .chart .unknown { background: var(--hatch); }
  .chart .bar { width: 80%; }
  .bar { background: var(--accent); }
  .chart, .track { forced-color-adjust: none; print-color-adjust: exact; }

  table { width: 100%; border-collapse: collapse; font: inherit; color: inherit; }
  th, td { padding: .35em 0 .35em .75em; border-bottom: 1px solid var(--line); vertical-align: top; }
  th, td { text-align: right; font-variant-numeric: tabular-nums; overflow-wrap: normal; }
  td, time { white-space: nowrap; }
  th { font-weight: normal; }
  thead th { vertical-align: bottom; }
  th:first-child { padding-left: 0; text-align: left; overflow-wrap: anywhere; }
  @container (width < 34em) {
    .jobs tr { display: grid; grid-template-columns: 5fr 6fr 6fr; border-bottom: 1px solid var(--line); }
    .jobs :is(th, td) { border: 0; padding: 0 .5em .35em 0; text-align: left; }
    .jobs tbody th { grid-column: 1 / -1; padding: .35em 0 0; }
    .jobs thead th:first-child { position: absolute; clip-path: inset(50%); }
  }

  .budgets { display: grid; gap: 1em; list-style: none; }
  .track { position: relative; height: .6em; margin: .3em 0; background: var(--line); }
  .budgets .warning { margin-top: .3em; }
  .track.unknown { background: var(--hatch); }
  .track .bar { height: 100%; }
  .track .over { background: var(--error); }
  .track .today { position: absolute; inset-block: -.2em; border-left: 2px solid; }
`);

// Elements and figures

/** A string is always text, never markup. */
function el(tag, { style, ...attributes }, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  Object.assign(element.style, style);
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat(Infinity).filter(Boolean);
const note = (...children) => el("p", { class: "small", part: "note" }, children);
// Right-to-left text in a name must not reorder the figures beside it.
const named = (text) => text && el("bdi", {}, text);
const joined = (...parts) => present(parts).map((part, index) => [index > 0 && " · ", part]);
const length = (share) => `${100 * Math.min(share, 1)}%`;

function table(label, titles, rows) {
  const head = el("tr", {}, titles.map((title) => el("th", { scope: "col" }, title)));
  const body = rows.map(([first, ...others]) =>
    el("tr", {}, el("th", { scope: "row" }, first), others.map((cell) => el("td", {}, cell))));
  return el("table", { part: "table", "aria-label": label }, el("thead", {}, head), el("tbody", {}, body));
}

function number(value, places = 1) {
  // Rounding must not turn a little into nothing.
  if (value && Math.abs(value) < 10 ** -places) return value.toLocaleString("en", { maximumSignificantDigits: 1 });
  return value.toLocaleString("en", { maximumFractionDigits: places });
}

const percent = (share) => `${number(100 * share, 0)}\u00a0%`;
const unknown = (words = "unknown") => el("span", { class: "unknown" }, words);
const shown = (value, format = number) => (value === null ? unknown() : format(value));

// Moments are cut as text, to keep the clock of the service's zone whatever the browser's.
const day = (moment) => moment.slice(0, 10);
const minute = (moment) => moment.slice(0, 16).replace("T", " ");
// An end is not included, so one at midnight names the day after the last.
const lastDay = (end) => day(new Date(Date.parse(`${end.slice(0, 19)}Z`) - 1).toISOString());
const days = ({ start, end }) => (day(start) === lastDay(end) ? day(start) : `${day(start)} to ${lastDay(end)}`);

// Asking the service

const catalogs = new Map();
const forbiddenByPolicy = new Set();
document.addEventListener("securitypolicyviolation", ({ blockedURI, effectiveDirective, disposition }) => {
  if (effectiveDirective === "connect-src" && disposition === "enforce") forbiddenByPolicy.add(blockedURI);
});

const REFUSALS = {
  401: "The token was not accepted.",
  403: "This token may not see these figures.",
  429: "The service is asked too often.",
};

class Service {
  constructor(url, headers, signal) {
    this.url = new URL(url.replace(/\/*$/, "/"), document.baseURI);
    this.headers = headers;
    this.signal = AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]);
  }

  async ask(query, variables) {
    const body = JSON.stringify({ query, variables });
    const { data, errors } = await this.#json("graphql", { method: "POST", headers: this.headers, body });
    if (errors) throw new Error(errors[0].message);
    return data;
  }

  /** The codes of warnings that leave an answer complete. Any other, even one that is new, does not. */
  async harmlessCodes() {
    if (!catalogs.has(this.url.href)) {
      const { warnings } = await this.#json("v1/catalog");
      catalogs.set(this.url.href, warnings.filter((each) => !each.incomplete).map((each) => each.name));
    }
    return catalogs.get(this.url.href);
  }

  #fetch(path, options) {
    return fetch(new URL(path, this.url), { ...options, signal: this.signal }).catch(() => null);
  }

  async #json(path, options) {
    const response = await this.#fetch(path, options);
    if (!response) throw new Error(await this.#whyNoAnswer());
    const body = await response.json().catch(() => null);
    if (response.ok && body) return body;
    if (response.status === 401 && !this.headers.has("authorization")) {
      throw new Error("The service needs a token, and this page gave none.");
    }
    const reason = body?.errors?.[0].message ?? body?.detail;
    if (!reason) throw new Error(`${this.url} answered with status ${response.status}, and no figures.`);
    throw new Error(present([REFUSALS[response.status], reason]).join(" "));
  }

  /** A browser does not tell why a request failed. But any origin may read this script, and only some the catalog. */
  async #whyNoAnswer() {
    const answers = async (path) => (await this.#fetch(path, { method: "HEAD", cache: "no-store" }))?.ok;
    if (await answers("v1/catalog")) return `The request to ${this.url} was cut off. Load the page again.`;
    if (await answers("page/widgets.js")) {
      return `The service does not allow this page. Add ${location.origin} to its setting cors_origins.`;
    }
    await new Promise(setTimeout); // a breach of the policy is announced after its request has failed
    if ([...forbiddenByPolicy].some((blocked) => `${blocked}/`.startsWith(`${this.url.origin}/`))) {
      return `This page's Content-Security-Policy forbids asking the service. Add ${this.url.origin} to connect-src.`;
    }
    return `The service at ${this.url} does not answer. Try again later.`;
  }
}

/** An empty token is an error: asking with none could pass off everybody's figures as this person's. */
async function headersFor(token) {
  const headers = new Headers({ "content-type": "application/json" });
  if (token === null) return headers;
  let secret;
  try {
    secret = await (typeof token === "function" ? token() : token);
  } catch (error) {
    throw new Error(`The portal could not get a token: ${error?.message ?? error}`);
  }
  if (typeof secret !== "string" || !/^\s*[!-~]+\s*$/.test(secret)) {
    throw new Error("The portal gave a token that is empty or malformed.");
  }
  headers.set("authorization", `Bearer ${secret.trim()}`);
  return headers;
}

// Periods and warnings

const WARNINGS = "warnings { code message }";
// A period that is not over always lacks its future and has jobs running, which is no fault.
const isRoutine = ({ code }) => code === "NOT_COVERED" || code === "STILL_RUNNING";

/** The period and today, by the service's calendar. */
async function scopeOf(service, given) {
  const where = Object.fromEntries(FILTERS.filter((name) => name in given).map((name) => [name, [given[name]]]));
  const during = { period: given.period ?? "last-30d" };
  const { period, today } = await service.ask(`query ($during: Span, $where: Filter) {
    period: usage(during: $during, where: $where) { total { start end } }
    today: usage(during: { period: "today" }, where: $where) { total { start } }
  }`, { during, where });
  const { start, end } = period.total;
  const isOver = Date.parse(end) <= Date.parse(today.total.start);
  const hasPast = Date.parse(start) < Date.parse(today.total.start);
  return { where, during, start, end, today: today.total.start, isOver, hasPast };
}

const caption = (scope) =>
  el("p", { class: "small", part: "caption" }, joined(
    Object.entries(scope.where).map(([name, [value]]) => el("span", {}, `${name} `, named(value))), days(scope)));

/** To tell a real gap from a routine one, the days before today are asked about by themselves. */
async function doubtsOf(service, report, scope, all) {
  if (scope.isOver) return warnings(service, all);
  const isGap = ({ code }) => code === "NOT_COVERED";
  let gaps = [];
  if (scope.hasPast && all.some(isGap)) {
    const { past } = await service.ask(`query ($during: Span, $where: Filter) {
      past: ${report}(during: $during, where: $where, first: 1) { ${WARNINGS} }
    }`, { during: { since: scope.start, until: scope.today }, where: scope.where });
    gaps = past.warnings.filter(isGap);
  }
  return warnings(service, [...gaps, ...all.filter((each) => !isRoutine(each))], all.filter(isRoutine));
}

async function warnings(service, all, routine = []) {
  const harmless = all.length ? await service.harmlessCodes() : [];
  const [first, ...others] = all.filter(({ code }) => !harmless.includes(code));
  const folded = (summary, some) => some.length > 0 &&
    el("details", {}, el("summary", {}, summary), el("ul", {}, some.map(({ message }) => el("li", {}, message))));
  return [
    first && el("div", { class: "warning small", part: "warning" },
      el("b", {}, "Not complete. "), first.message, folded(`And ${others.length} more`, others)),
    all.filter(({ code }) => harmless.includes(code)).map(({ message }) => note(message)),
    routine.length > 0 && el("div", { class: "small", part: "note" },
      folded("So far: the latest use may not be counted yet.", routine)),
  ];
}

// Usage

const TOTALS = [
  ["Core-hours", "coreHours", number],
  ["GPU-hours", "gpuHours", number],
  ["Jobs ended", "jobsEnded", number],
  ["CPU efficiency", "cpuEfficiency", percent],
];
// Each with the most days that it suits.
const INTERVALS = [["hour", 2], ["day", 62], ["week", 190], ["month", 1900], ["year", Infinity]];

async function usage(service, given) {
  const scope = await scopeOf(service, given);
  const dayCount = (Date.parse(scope.end) - Date.parse(scope.start)) / DAY_MS;
  const [interval] = INTERVALS.find(([, most]) => dayCount <= most);
  const { usage: answer } = await service.ask(`query ($during: Span, $where: Filter, $interval: Interval) {
    usage(during: $during, where: $where, interval: $interval, fill: true) {
      rows { start end coreHours }
      total { ${TOTALS.map(([, field]) => field).join(" ")} }
      ${WARNINGS}
    }
  }`, { during: scope.during, where: scope.where, interval: interval.toUpperCase() });

  // A name that is misspelt, or beyond the token's limits, adds up to 0 whatever was really used.
  const unseen = answer.warnings.filter(({ code }) => code === "UNKNOWN_VALUE");
  if (unseen.length && Object.keys(scope.where).length && !Object.values(answer.total).some(Boolean)) {
    return [caption(scope), el("p", { class: "warning", part: "warning" },
      el("b", {}, "No figures that this token may see. "), unseen.map(({ message }) => message).join(" "))];
  }
  // Where one scheduler does not record GPUs or CPU time, that is so every month. It is said beside that figure alone.
  const isPartial = (field) => (each) => each.code === "PARTIAL_MEASURE" && each.message.includes(`carry ${field}`);
  const others = answer.warnings.filter((each) => !TOTALS.some(([, field]) => isPartial(field)(each)));
  const totals = TOTALS.map(([title, field, format]) => el("div", {},
    el("dt", {}, title),
    el("dd", { class: "total", part: "total" }, shown(answer.total[field], format)),
    answer.warnings.some(isPartial(field)) && el("dd", { class: "small unknown" }, "of the jobs that record it")));
  return [
    caption(scope),
    el("dl", {}, totals),
    answer.rows.some((row) => row.coreHours !== null) && chart(answer.rows, interval, scope.today),
    await doubtsOf(service, "usage", scope, others),
  ];
}

function chart(rows, interval, today) {
  const title = `Core-hours each ${interval}`;
  const most = Math.max(...rows.map((row) => row.coreHours));
  const when = (row) => (interval === "hour" ? minute(row.start) : days(row));
  const isToCome = (row) => row.coreHours === null && day(row.start) > day(today);
  const begun = rows.filter((row) => !isToCome(row));

  function column(row) {
    if (isToCome(row)) return el("div", {});
    if (row.coreHours === null) return el("div", { class: "unknown", title: `${when(row)}: unknown` });
    const style = { height: row.coreHours ? `max(1px, ${length(row.coreHours / most)})` : "0" };
    const bar = el("div", { class: "bar", part: "bar", style });
    return el("div", { title: `${when(row)}: ${number(row.coreHours)}` }, bar);
  }

  const key = `${title}, up to ${number(most)}.`;
  const picture = { class: "chart", part: "chart", role: "img", "aria-label": `${title}. A table follows.` };
  const [first, last] = [rows[0], rows.at(-1)];
  const ends = interval === "hour" ? [when(first), when(last)] : [day(first.start), lastDay(last.end)];
  return el("figure", {},
    el("figcaption", { class: "small" }, key, begun.some((row) => row.coreHours === null) && " Hatched is unknown."),
    el("div", picture, rows.map(column)),
    el("div", { class: "apart small", "aria-hidden": true }, ends.map((end) => el("span", {}, end))),
    el("details", { class: "small" }, el("summary", {}, "As a table"),
      table(title, ["When", "Core-hours"], begun.map((row) => [when(row), shown(row.coreHours)]))));
}

// Jobs

async function jobs(service, given) {
  if (!/^[1-9]\d{0,2}$/.test(given.rows ?? "10")) throw new Error("The attribute rows takes a number from 1 to 999.");
  const scope = await scopeOf(service, given);
  const { jobs: answer } = await service.ask(`query ($during: Span, $where: Filter, $first: Int) {
    jobs(during: $during, where: $where, first: $first) {
      rows { jobId name user cluster result submittedAt coreHours cpuEfficiency walltimeAccuracy }
      count next ${WARNINGS}
    }
  }`, { during: scope.during, where: scope.where, first: Number(given.rows ?? 10) });
  const titles = ["Job", "Core-hours", "CPU efficiency", "Time limit used"];
  const list = el("div", { class: "jobs" }, table("Latest jobs", titles, answer.rows.map(jobCells)));
  return [
    caption(scope),
    answer.rows.length ? list : note("No jobs to show for this period."),
    answer.next && note(`The latest ${answer.rows.length} of ${number(answer.count)}.`),
    await doubtsOf(service, "jobs", scope, answer.warnings),
  ];
}

function jobCells(job) {
  const state = job.result === "UNKNOWN" ? "ended" : job.result.toLowerCase().replaceAll("_", " ");
  const submitted = job.submittedAt && el("time", { title: "Submitted" }, minute(job.submittedAt));
  const isLive = ["WAITING", "RUNNING"].includes(job.result);
  const share = (value) => (value === null && isLive ? unknown("not yet") : shown(value, percent));
  return [
    [el("div", {}, joined(el("b", {}, named(job.jobId)), named(job.name))),
      el("div", { class: "small" }, joined(state, named(job.user), named(job.cluster), submitted))],
    shown(job.coreHours),
    share(job.cpuEfficiency),
    share(job.walltimeAccuracy),
  ];
}

// Budgets

const UNITS = { CORE_HOURS: "core-hours", GPU_HOURS: "GPU-hours", MEMORY_GIB_HOURS: "GiB-hours" };
const money = (value) => value.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });

async function budgets(service, given) {
  const { budgets: answer } = await service.ask(`query ($name: String, $account: String) {
    budgets(name: $name, account: $account) {
      rows { name start end measure limit used remaining complete elapsedShare runsOutAt }
      ${WARNINGS}
    }
  }`, given);
  if (!answer.rows.length) {
    const others = answer.warnings.filter(({ code }) => code !== "NO_DATA");
    return [note("No budget to show."), await warnings(service, others)];
  }
  const units = { ...UNITS, COST: answer.rows.some((row) => row.measure === "COST") && (await currency(service)) };
  // The service has weighed the routine ones, and says by `complete` whether they matter.
  const [routine, others] = [answer.warnings.filter(isRoutine), answer.warnings.filter((each) => !isRoutine(each))];
  const allComplete = answer.rows.every((row) => row.complete);
  return [
    el("ul", { class: "budgets" }, answer.rows.map((row) => budget(row, units[row.measure] ?? row.measure))),
    await (allComplete ? warnings(service, others, routine) : warnings(service, [...others, ...routine])),
  ];
}

/** Only a statement names it. XXX stands for none. */
async function currency(service) {
  const { statement } = await service.ask(`{ statement(during: { period: "today" }, groupBy: []) { currency } }`);
  return statement.currency === "XXX" ? "in cost" : statement.currency;
}

function budget(row, unit) {
  const format = row.measure === "COST" ? money : number;
  // `used` holds only the known part, so its 0 may mean that nothing is known.
  const isUnknown = !row.complete && !row.used;
  const isSpent = row.remaining <= 0;
  const balance = row.remaining < 0 ? `${format(-row.remaining)} over` : `${format(row.remaining)} left`;
  const runsOut = row.runsOutAt && `${isSpent ? "ran out" : "at this pace, runs out"} on ${day(row.runsOutAt)}`;
  const isUnderWay = row.elapsedShare > 0 && row.elapsedShare < 1;
  const width = length(isSpent ? 1 : row.used / row.limit);
  return el("li", { part: "budget" },
    el("div", { class: "apart" }, el("b", {}, named(row.name)),
      el("span", {}, isUnknown ? unknown() : format(row.used), ` of ${format(row.limit)} ${unit}`)),
    el("div", { class: row.complete ? "track" : "track unknown", "aria-hidden": true },
      el("div", { class: isSpent ? "bar over" : "bar", part: "bar", style: { width } }),
      isUnderWay && el("div", { class: "today", title: "Today", style: { left: length(row.elapsedShare) } })),
    !isUnknown && note(joined(balance, runsOut), !row.complete && ", by what is known"),
    note(joined(days(row), isUnderWay && `${percent(row.elapsedShare)} of the time gone`)),
    !row.complete && el("p", { class: "warning small", part: "warning" }, "Part of its use is unknown or in doubt."));
}

// The elements

class Widget extends HTMLElement {
  static observedAttributes = ["url", "token", ...NARROWING];
  #section = el("section", { "aria-label": this.constructor.label });
  #token = null;
  #drawing = null;

  constructor() {
    super();
    this.attachShadow({ mode: "open" }).append(this.#section);
    this.shadowRoot.adoptedStyleSheets = [SHEET];
    // A token that was set before this script ran hides the accessors below.
    if (Object.hasOwn(this, "token")) {
      this.#token = this.token ?? null;
      delete this.token;
    }
  }

  get token() {
    return this.#token ?? this.getAttribute("token");
  }

  set token(token) {
    if ((token ?? null) === this.#token) return;
    this.#token = token ?? null;
    this.refresh();
  }

  connectedCallback() {
    this.refresh();
  }

  disconnectedCallback() {
    this.#drawing?.abort();
  }

  attributeChangedCallback(_, before, after) {
    if (before !== after) this.refresh();
  }

  /** The old answer goes at once, and one that is on its way is dropped. */
  async refresh() {
    this.#drawing?.abort();
    const { signal } = (this.#drawing = new AbortController());
    this.#section.replaceChildren(note("Loading …"));
    this.#section.ariaBusy = "true";
    await null; // several changes in a row ask once
    if (signal.aborted || !this.isConnected) return;
    const content = await this.#content(signal).catch((error) =>
      [el("p", { class: "error", part: "error", role: "alert" }, error.message)]);
    if (signal.aborted) return;
    this.#section.replaceChildren(...present(content));
    this.#section.ariaBusy = null;
  }

  async #content(signal) {
    const { takes, draw } = this.constructor;
    const given = {};
    // Passing over an attribute would show more than the page says that it shows.
    for (const name of NARROWING.filter((each) => this.hasAttribute(each))) {
      if (!takes.includes(name)) throw new Error(`${this.localName} takes ${takes.join(", ")}, but not ${name}.`);
      given[name] = this.getAttribute(name);
      if (!given[name]) throw new Error(`The attribute ${name} is empty.`);
    }
    const url = this.getAttribute("url") || SERVICE;
    return draw(new Service(url, await headersFor(this.token), signal), given);
  }
}

const WIDGETS = {
  "corehours-usage": { label: "Usage", takes: [...FILTERS, "period"], draw: usage },
  "corehours-jobs": { label: "Jobs", takes: [...FILTERS, "period", "rows"], draw: jobs },
  "corehours-budgets": { label: "Budgets", takes: ["account", "name"], draw: budgets },
};
for (const [tag, statics] of Object.entries(WIDGETS)) {
  if (!customElements.get(tag)) customElements.define(tag, Object.assign(class extends Widget {}, statics));
}
