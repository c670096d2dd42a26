// RTM's reports.

import { cursor, href, state } from "../address.js";
import { ask } from "../api.js";
import { choice, choices, clusterChoice, controls, filters, typed, unused } from "../controls.js";
import { el, link, note } from "../dom.js";
import { none } from "../messages.js";
import { WARNINGS, panel, rows, total } from "../panel.js";
import { ALL_TIME, span } from "../span.js";
import { AT_FIRST, table } from "../table.js";
import { viewer } from "../viewer.js";

// Under RTM's names.
const FILTERED = { user: "User", queue: "Queue", application: "Application", account: "Project", host: "Exec Host" };
const GROUPS = { cluster: "Cluster", ...FILTERED, result: "Result" };
const DAILY = {
  totalJobs: "Total Jobs",
  totalSlots: "Total Slots",
  slotSeconds: "Total W-Time",
  slotSecondsMean: "Avg W-Time",
  systemSeconds: "System Time",
  userSeconds: "User Time",
  cpuEfficiency: "Core Eff",
};
const RESULTS = { DONE: { result: ["completed"] }, EXIT: { not: { result: ["completed"] } } };
const POOL = ["cluster", "name", "type", "status", "total", "free", "guaranteed", "used", "seenAt"];
const CONSUMER = ["name", "guaranteed", "used", "totalUsed"];

const listing = (title, report, args, columns, empty) =>
  panel(title, { report, args, select: [rows(columns), WARNINGS] }, (answer, about) =>
    table(columns, answer.rows, about, empty));
const AS_OF = { id: "at", title: "As of the start of", type: "date" };

function daily(title, cluster, clusters) {
  const time = span(clusters), { where, control } = filters(time.during, FILTERED);
  const summarize = state().has("summarize");
  const chosen = state().has("groupBy") ? state().getAll("groupBy") : ["queue"];
  const groupBy = Object.keys(GROUPS).filter((name) => chosen.includes(name)), result = state().get("rtmResult") ?? "";
  const fieldOf = (group) => (group === "result" ? "rtmResult" : group), amounts = Object.keys(DAILY);
  const question = {
    report: "dailyStatistics",
    args: {
      during: time.during,
      groupBy,
      where: { ...where, ...(cluster ? { cluster: [cluster] } : { scheduler: ["LSF"] }), ...RESULTS[result] },
      summarize,
      first: AT_FIRST,
      after: cursor(),
    },
    select: [rows("start end", groupBy.map(fieldOf), amounts), total(amounts), "next", WARNINGS],
    paged: true,
  };
  const columns = [
    { name: "start", title: "Start Date" }, summarize && "end",
    ...groupBy.map((group) => ({ name: fieldOf(group), title: GROUPS[group] })),
    ...Object.entries(DAILY).map(([name, text]) => ({ name, title: text })),
  ];
  return {
    used: where,
    own: [time.control,
      choice("rtmResult", "Result", [["", "All"], ["DONE", "DONE"], ["EXIT", "EXIT"]], result),
      choice("summarize", "Summarize", [["", "No, each day"], ["true", "Yes"]], summarize ? "true" : ""),
      choices("groupBy", "Group by", Object.entries(GROUPS), groupBy), control],
    content: panel(title, question, (answer, about) =>
      table(columns, answer.rows, about, none(answer, "No job ended in this period."), answer.total)),
  };
}

function parameters(title, cluster) {
  const find = async (search) => {
    const answer = await ask({ report: "parameters", args: { cluster, search }, select: [rows("name")] });
    return [...new Set(answer.rows.map(({ name }) => name))];
  };
  return {
    own: typed([{ id: "search", title: "Search", find }, AS_OF]),
    content: listing(title, "parameters", { cluster, search: state().get("search"), at: state().get("at") },
      ["cluster", "name", "value", "condition", "default", "source", "description"],
      "No parameter matches. They come from polling, or from importing lsb.params or the output of bparams -a."),
  };
}

function changes(title, cluster) {
  const time = span([], "all");
  const empty = time.isAll ? "No change was seen. It takes two sightings of lsb.params or bparams that differ."
    : ["None in this period. ", link(href(ALL_TIME), "Show all changes")];
  return {
    own: time.control,
    content: listing(title, "parameterChanges", { cluster, during: time.during },
      ["seenAt", "cluster", "name", "before", "after", "condition", "source", "beforeSeenAt"], empty),
  };
}

const resources = (title, cluster) => ({
  own: typed([AS_OF]),
  content: listing(title, "sharedResources", { cluster, at: state().get("at") },
    ["cluster", "name", "total", "available", "reserved", "value", "hosts", "seenAt"],
    "None is stored. They come from polling, or from importing the output of bhosts -s."),
});

function pools(title, cluster) {
  const select = [rows(POOL, `consumers { ${CONSUMER.join(" ")} }`), WARNINGS];
  const question = { report: "resourcePools", args: { cluster, at: state().get("at") }, select };
  const content = panel(title, question, (answer, about) => {
    const consumers = answer.rows.flatMap((pool) =>
      pool.consumers.map((each) => ({ ...each, cluster: pool.cluster, pool: pool.name })));
    return [
      table(POOL, answer.rows, about,
        "None is stored. They come from polling, or from importing the output of bresources -g -l."),
      consumers.length > 0 && [el("h3", {}, "Their SLAs"), table(["cluster", "pool", ...CONSUMER], consumers)],
    ];
  });
  return { own: typed([AS_OF]), content };
}

const REPORTS = {
  daily: ["Daily statistics", daily],
  parameters: ["Parameters", parameters],
  changes: ["Parameter changes", changes],
  resources: ["Shared resources", resources],
  pools: ["Resource pools", pools],
};

export function lsf(all) {
  const clusters = all.filter(({ scheduler }) => scheduler === "LSF");
  if (!clusters.length) return note("No LSF cluster is stored.");
  const cluster = clusters.find(({ name }) => name === state().get("cluster"))?.name;
  // The others are about whole clusters.
  const offered = viewer.seesWholeClusters ? Object.keys(REPORTS) : ["daily"];
  const current = offered.find((name) => name === state().get("report")) ?? "daily";
  const [title, report] = REPORTS[current], { own, content, used } = report(title, cluster, clusters);
  const tabs = offered.map((name) => el("a", {
    id: `report-${name}`, href: href({ report: name }), "aria-current": name === current && "page",
  }, REPORTS[name][0]));
  return [
    tabs.length > 1 && el("nav", { "aria-label": "LSF's reports" }, tabs),
    controls(clusterChoice(clusters, cluster ?? "", true), own),
    unused({ ...used, cluster }),
    content,
  ];
}
