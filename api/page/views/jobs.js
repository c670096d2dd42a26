import { FILTERS, cursor, href, state, toHome } from "../address.js";
import { choice, controls, filters, typed } from "../controls.js";
import { el, link, note } from "../dom.js";
import { shown } from "../format.js";
import { none } from "../messages.js";
import { WARNINGS, panel, rows, total } from "../panel.js";
import { span } from "../span.js";
import { AT_FIRST, figures, table } from "../table.js";
import { label, optionsOf } from "../vocabulary.js";

const NAMES = ["user", "account", "queue", "result"];
const FIGURES = [
  "submittedAt", "waitSeconds", "runSeconds", "cores", "coreHours", "coreHoursInSpan", "cost", "cpuEfficiency",
];
const DETAILS = [
  "cluster", "jobId", "name", ...NAMES, "nativeState", "exitCode", "submittedAt", "startedAt", "endedAt", "waitSeconds",
  "runSeconds", "timeLimitSeconds", "cores", "nodes", "gpus", "coreHours", "gpuHours", "cost", "cpuEfficiency",
  "peakMemoryMib", "requestedMemoryMib", "memoryEfficiency", "origin", "hosts",
];
const ORDERS = [["", "Largest or newest first"], ["true", "Smallest or oldest first"]];

/** `on` tells apart the jobs that have one id on several clusters. It is no filter, and a new search drops it. */
export const jobLink = (row) =>
  el("a", { href: href({ view: "jobs", on: row.cluster, jobId: row.jobId }), title: row.jobId },
    row.jobId.length > 16 ? `${row.jobId.slice(0, 3)}…${row.jobId.slice(-8)}` : row.jobId);

export const jobs = (clusters) => (state().get("jobId") ? oneJob(state().get("jobId")) : list(clusters));

function oneJob(jobId) {
  const where = { cluster: state().has("on") ? state().getAll("on") : null };
  const question = {
    report: "jobs",
    args: { jobId, where, first: AT_FIRST, after: cursor() },
    select: [rows(DETAILS), "count next", WARNINGS],
    rest: { count: true },
    paged: true,
  };
  const hasHome = (run, name) => ["user", "account"].includes(name) && run[name];
  const fact = (run, name) => (hasHome(run, name) ? link(toHome(name, run[name]), run[name]) : shown(name, run[name]));
  const facts = (run, about) => el("dl", { class: "facts" }, DETAILS.map((name) =>
    el("div", { title: about[name], class: name }, el("dt", {}, label(name)), el("dd", {}, fact(run, name)))));
  const hasFilters = FILTERS.some((name) => state().has(name));
  return [
    controls(typed([{ id: "jobId", title: "Job ID" }], { on: null }),
      link(href({ jobId: null, on: null }), "Back to the list")),
    panel(`Job ${jobId}`, question, (answer, about) => [
      answer.rows.length ? answer.rows.map((run) => facts(run, about)) : note("No job has this id."),
      note(answer.count > 1 && `${shown("count", answer.count)} runs have this id. `,
        hasFilters && "An id is sought in all time, with no filter."),
    ]),
  ];
}

function list(clusters) {
  const time = span(clusters), { where, control } = filters(time.during), search = state().get("search");
  const sortable = optionsOf("jobs", "orderBy");
  const orderBy = state().get("orderBy") ?? "submittedAt", ascending = state().has("ascending");
  const question = {
    report: "jobs",
    args: {
      during: time.during, where, search, orderBy, ascending: ascending || null, first: AT_FIRST, after: cursor(),
    },
    select: [rows("cluster jobId name", NAMES, FIGURES), "count next", WARNINGS],
    rest: { count: true },
    paged: true,
    also: search ? [] : [{ report: "usage", args: { during: time.during, where }, select: [total("coreHours")] }],
  };
  const filtering = (name) => ({
    name,
    cell: (row) => (row[name] === null ? shown(name, null) : link(href({ [name]: row[name] }), row[name])),
  });
  const titles = { coreHoursInSpan: "In the period" };
  const sorting = (name) => {
    const title = titles[name] ?? label(name), isChosen = name === orderBy;
    const order = href({ orderBy: name, ascending: isChosen && !ascending ? "true" : null });
    const arrow = isChosen && (ascending ? " ↑" : " ↓");
    return { name, title, head: sortable.includes(name) ? link(order, title, arrow) : title };
  };
  const columns = [
    filtering("cluster"), { name: "jobId", cell: jobLink }, "name", ...NAMES.map(filtering), ...FIGURES.map(sorting),
  ];
  return [
    controls(time.control,
      choice("orderBy", "Sort by", sortable, orderBy),
      choice("ascending", "Order", ORDERS, ascending ? "true" : ""),
      typed([{ id: "jobId", title: "Job ID" }, { id: "search", title: "Name has" }]),
      control),
    panel("Jobs", question, (answer, about, used) => [
      answer.rows.length > 0 && [
        figures(["Runs that waited or ran in the period", shown("count", answer.count)],
          used && ["Core-hours in the period", shown("coreHours", used.total.coreHours), about.coreHoursInSpan]),
        note("Runs are listed whole, with their whole cost, though they may reach outside the period. ",
          used && "\u201cIn the period\u201d adds up to Usage, on days whose usage comes from job records."),
      ],
      el("div", { class: "crowded" }, table(columns, answer.rows, about, none(answer, "No job matches."))),
    ]),
  ];
}
