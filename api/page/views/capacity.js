import { href, state } from "../address.js";
import { ask } from "../api.js";
import { COLOURS, GREY, chart, overTime } from "../chart.js";
import { choice, clusterChoice, controls, unused } from "../controls.js";
import { el, link, note } from "../dom.js";
import { shown } from "../format.js";
import { WARNINGS, panel, rows, total } from "../panel.js";
import { span } from "../span.js";
import { figures, table } from "../table.js";

const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const HOURS = [...Array(24).keys()];
const THEN = ["waitingJobsWhenFullMean", "waitingJobsWhenFullMax", "waitSecondsWhenFullMean"];
const QUEUE = [
  "name", "partition", "runningJobs", "waitingJobs", "allocatedCores", "pendingCores", "allocatedMemoryMib",
  "pendingMemoryMib", "seenAt",
];
const PARTS = {
  allocatedCoreHours: ["Allocated", COLOURS[0]],
  idleWhileWaitingCoreHours: ["Idle while jobs waited", COLOURS[1]],
  idleCoreHours: ["Idle", GREY],
  downCoreHours: ["Down", COLOURS[5]],
};
// Each chart, with its lines.
const HISTORY = [
  ["Pending memory (MiB)", { pendingMemoryMibMean: "Mean", pendingMemoryMibMax: "Most" }],
  ["Containers a second", { containerAllocationsPerSecond: "Allocated", containerReleasesPerSecond: "Released" }],
  ["Jobs, mean", { runningJobsMean: "Running", waitingJobsMean: "Waiting" }],
];
const HEADLINES = [
  ["pendingMemoryMibMean", "Pending memory, mean MiB"],
  ["containerAllocationsPerSecond", "Containers allocated a second"],
  ["containerReleasesPerSecond", "Containers released a second"],
  ["waitingJobsMean", "Jobs waiting, mean"],
];

/** Of the time for which it is known. */
function shareFull(all) {
  const known = all.filter((row) => row.hoursFull !== null), sum = (name) => known.reduce((n, row) => n + row[name], 0);
  return sum("hoursObserved") ? sum("hoursFull") / sum("hoursObserved") : null;
}

export async function capacity(clusters) {
  const cluster = state().get("cluster")
    ?? (clusters.find(({ scheduler }) => scheduler === "YARN") ?? clusters[0]).name;
  const time = span(clusters.filter(({ name }) => name === cluster)), threshold = state().get("threshold") ?? "0.95";
  const asking = (interval, ...select) => ({
    report: "saturation",
    args: { cluster, during: time.during, interval, threshold: Number(threshold) },
    select: [...select, WARNINGS],
  });
  const daily = asking("day", rows("start reconstructed hoursObserved hoursFull", THEN),
    total("hoursObserved hoursFull utilization", THEN));
  const thresholds = [80, 90, 95, 99, 100].map((percent) => [String(percent / 100), `${percent} % in use`]);
  const lastSeen = { report: "queues", args: { cluster }, select: [rows(QUEUE), WARNINGS], mayBeEmpty: true };
  const queues = [...new Set((await ask(lastSeen)).rows.map(({ name }) => name))];
  const queue = queues.find((name) => name === state().get("queue")) ?? null;
  const historyLink = { name: "name", cell: (row) => link(href({ queue: row.name }), row.name) };

  return [
    controls(clusterChoice(clusters, cluster, false, { queue: null }), time.control,
      choice("threshold", "Full from", thresholds, threshold),
      queues.length > 0 && choice("queue", "History of the queue",
        [["", "Whole cluster"], ...queues.map((name) => [name, name])], queue ?? "")),
    unused({ cluster, queue }),
    queue && queueHistory(cluster, queue, time),
    panel("Hours full each day, and the queue then", daily, fullDays),
    panel("When in the week it is full", asking("hour", rows("start hoursObserved hoursFull")), ({ rows: hours }) =>
      (shareFull(hours) === null ? note("It is not known for any hour of this period.") : week(hours))),
    availability(cluster, time),
    !queue && queues.length > 0 && queueHistory(cluster, null, time),
    panel("Queues, as last seen", lastSeen, (answer, about) =>
      table([historyLink, ...QUEUE.slice(1)], answer.rows, about,
        "No sample of the queues is stored, so they have no history either. Polling the cluster takes samples.")),
  ];
}

function fullDays({ rows: days, total: all }, about) {
  const share = shareFull(days), line = (name, field) => ({ name, rows: days, field });
  const known = days.filter(({ hoursObserved }) => hoursObserved);
  const rebuilt = known.filter((day) => day.reconstructed).length, isAllRebuilt = rebuilt === known.length;
  const covered = !rebuilt ? "Hours observed" : isAllRebuilt ? "Hours rebuilt" : "Hours observed or rebuilt";
  const which = isAllRebuilt ? "These figures are" : `${rebuilt} of these ${known.length} days are wholly or partly`;
  return [
    figures(
      ["Hours full a day", shown("hours", share === null || all.hoursObserved < 23 ? null : 24 * share),
        "Per 24 hours that are known. It needs at least a day of data."],
      ["Utilization", shown("utilization", all.utilization), about.utilization],
      ["Jobs waiting when full", shown(THEN[0], all[THEN[0]]), about[THEN[0]]],
      ["Wait when full", shown(THEN[2], all[THEN[2]]), about[THEN[2]]],
      [covered, shown("hoursObserved", all.hoursObserved), about.hoursObserved]),
    rebuilt > 0 && note(`${which} rebuilt from job records, as no samples were taken then. `,
      "Records do not show reservations or hosts that were down."),
    share !== null && [
      overTime("Hours full", [line("Hours full", "hoursFull")], { stacked: true, range: [0, 25] }),
      overTime("Jobs waiting while full", [line("Mean", THEN[0]), line("Most", THEN[1])]),
    ],
  ];
}

function availability(cluster, { during, interval }) {
  const fields = Object.keys(PARTS);
  const question = {
    report: "availability",
    args: { cluster, during, interval },
    select: [rows("start", fields), total(fields), WARNINGS],
  };
  return panel("Where the core time went", question, (answer, about) => {
    const known = fields.filter((field) => answer.total[field] !== null);
    const whole = known.reduce((sum, field) => sum + answer.total[field], 0);
    const shareOf = (field) => known.includes(field) && answer.total.idleCoreHours !== null && whole > 0
      && shown("share", answer.total[field] / whole);
    const series = known.map((field) => ({ name: PARTS[field][0], colour: PARTS[field][1], rows: answer.rows, field }));
    return [
      figures(...fields.map((field) =>
        [`${PARTS[field][0]}, core-hours`, shown(field, answer.total[field]), about[field], shareOf(field)])),
      series.length > 0 && overTime("Core-hours", series, { stacked: true }),
    ];
  });
}

function queueHistory(cluster, queue, { during, interval, days }) {
  const fields = HISTORY.flatMap(([, lines]) => Object.keys(lines));
  const args = { cluster, queue, during, interval: days <= 8 ? "hour" : interval };
  const question = { report: "queueHistory", args, select: [rows("start", fields), total(fields), WARNINGS] };
  return panel(`History of ${queue ?? "all queues"}`, question, (answer, about) => {
    const known = HISTORY.filter(([, lines]) => Object.keys(lines).some((field) => answer.total[field] !== null));
    if (!known.length) return note("Unknown: it was not sampled in this period.");
    const series = (lines) => Object.entries(lines).map(([field, name]) => ({ name, field, rows: answer.rows }));
    return [
      figures(...HEADLINES.map(([field, title]) => [title, shown(field, answer.total[field]), about[field]])),
      el("div", { class: "side-by-side" }, known.map(([title, lines]) => overTime(title, series(lines)))),
    ];
  });
}

function week(hours) {
  const weekday = (start) => (new Date(start.slice(0, 10)).getUTCDay() + 6) % 7;
  const cells = Map.groupBy(hours, ({ start }) => 24 * weekday(start) + Number(start.slice(11, 13)));
  return chart("The share of time full, by hour and weekday", [{
    type: "heatmap",
    x: HOURS,
    y: WEEKDAYS,
    z: WEEKDAYS.map((_, day) => HOURS.map((hour) => shareFull(cells.get(24 * day + hour) ?? []))),
    zmin: 0, zmax: 1, xgap: 2, ygap: 2,
    colorscale: [[0, "rgba(59, 125, 216, 0.08)"], [0.5, COLOURS[0]], [1, COLOURS[5]]],
    colorbar: { tickformat: ".0%", thickness: 10, outlinewidth: 0 },
    hoverongaps: false,
    hovertemplate: "%{y} %{x}:00, full %{z:.0%} of the time<extra></extra>",
  }], {
    height: 280,
    xaxis: { title: { text: "Hour of the day" }, dtick: 3, zeroline: false, ticks: "" },
    yaxis: { autorange: "reversed", showgrid: false, ticks: "" },
  });
}
