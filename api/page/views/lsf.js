// RTM's reports.

import { href, state } from "../address.js";
import { choice, clusterChoice, controls, typed } from "../controls.js";
import { el, note } from "../dom.js";
import { WARNINGS, panel, rows } from "../panel.js";
import { span } from "../span.js";
import { AT_FIRST, table } from "../table.js";

const DAILY = ["totalJobs", "totalSlots", "slotSeconds", "slotSecondsMean", "systemSeconds", "userSeconds", "cpuEfficiency"];
const POOL = ["cluster", "name", "type", "status", "total", "free", "guaranteed", "used", "seenAt"];
const CONSUMER = ["name", "guaranteed", "used", "totalUsed"];

const listing = (title, report, args, columns, empty) =>
  panel(title, { report, args, select: [rows(columns), WARNINGS] }, (answer, about) => table(columns, answer.rows, about, empty));
const AS_OF = ["at", "As of the start of", "date"];

function daily(title, cluster, clusters) {
  const time = span(clusters), group = state().get("groupBy") ?? "queue", summarize = state().has("summarize");
  const names = ["start", "cluster", group === "result" ? "rtmResult" : group];
  const where = cluster ? { cluster: [cluster] } : { scheduler: ["LSF"] };
  const question = {
    report: "dailyStatistics",
    args: { during: time.during, groupBy: ["cluster", group], where, summarize, first: AT_FIRST, after: state().get("after") },
    select: [rows(names, DAILY), "next", WARNINGS],
    paged: true,
  };
  return [
    [time.control, choice("groupBy", "Group by", ["queue", "user", "account", "host", "application", "result"], group),
      choice("summarize", "Days", [["", "Each"], ["true", "Merged"]], summarize ? "true" : "")],
    panel(title, question, (answer, about) => table([...names, ...DAILY], answer.rows, about, "No job ended in this period.")),
  ];
}

const parameters = (title, cluster) => [
  typed(["search", "Search"], AS_OF),
  listing(title, "parameters", { cluster, search: state().get("search"), at: state().get("at") },
    ["cluster", "name", "value", "condition", "default", "source", "description"],
    "No parameter matches. They come from polling, or from importing lsb.params or the output of bparams -a."),
];

function changes(title, cluster) {
  const time = span([], "all");
  return [time.control, listing(title, "parameterChanges", { cluster, during: time.during },
    ["seenAt", "cluster", "name", "before", "after", "condition", "source", "beforeSeenAt"],
    "No change was seen. It takes two sightings of lsb.params or bparams that differ.")];
}

const resources = (title, cluster) => [
  typed(AS_OF),
  listing(title, "sharedResources", { cluster, at: state().get("at") },
    ["cluster", "name", "total", "available", "reserved", "value", "hosts", "seenAt"],
    "None is stored. They come from polling, or from importing the output of bhosts -s."),
];

function pools(title, cluster) {
  const select = [rows(POOL, `consumers { ${CONSUMER.join(" ")} }`), WARNINGS];
  return [typed(AS_OF), panel(title, { report: "resourcePools", args: { cluster, at: state().get("at") }, select }, (answer, about) => {
    const consumers = answer.rows.flatMap((pool) => pool.consumers.map((each) => ({ ...each, cluster: pool.cluster, pool: pool.name })));
    return [
      table(POOL, answer.rows, about, "None is stored. They come from polling, or from importing the output of bresources -g -l."),
      consumers.length > 0 && [el("h3", {}, "Their SLAs"), table(["cluster", "pool", ...CONSUMER], consumers)],
    ];
  })];
}

const REPORTS = {
  daily: ["Daily statistics", daily],
  parameters: ["Parameters", parameters],
  changes: ["Parameter changes", changes],
  resources: ["Shared resources", resources],
  pools: ["Resource pools", pools],
};

export function lsf(all) {
  const clusters = all.filter(({ scheduler }) => scheduler === "LSF"), cluster = state().get("cluster");
  if (!clusters.length) return note("No LSF cluster is stored.");
  const current = Object.hasOwn(REPORTS, state().get("report")) ? state().get("report") : "daily";
  const [title, report] = REPORTS[current], [own, content] = report(title, cluster, clusters);
  const tabs = Object.entries(REPORTS).map(([name, [text]]) =>
    el("a", { id: `report-${name}`, href: href({ report: name }), "aria-current": name === current && "page" }, text));
  return [el("nav", { "aria-label": "LSF's reports" }, tabs), controls(clusterChoice(clusters, cluster ?? "", true), own), content];
}
