import { state } from "../address.js";
import { COLOURS, chart, overTime } from "../chart.js";
import { choice, clusterChoice, controls } from "../controls.js";
import { note } from "../dom.js";
import { shown } from "../format.js";
import { WARNINGS, panel, rows } from "../panel.js";
import { span } from "../span.js";
import { figures, table } from "../table.js";

const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const HOURS = [...Array(24).keys()];
const THEN = ["waitingJobsWhenFullMean", "waitingJobsWhenFullMax", "waitSecondsWhenFullMean"];
const QUEUE = ["name", "partition", "runningJobs", "waitingJobs", "allocatedCores", "pendingCores", "allocatedMemoryMib", "pendingMemoryMib", "seenAt"];

/** Of the time for which it is known. */
function shareFull(all) {
  const known = all.filter((row) => row.hoursFull !== null), sum = (name) => known.reduce((n, row) => n + row[name], 0);
  return sum("hoursObserved") ? sum("hoursFull") / sum("hoursObserved") : null;
}

export function capacity(clusters) {
  const cluster = state().get("cluster") ?? (clusters.find(({ scheduler }) => scheduler === "YARN") ?? clusters[0]).name;
  const time = span(clusters.filter(({ name }) => name === cluster)), threshold = state().get("threshold") ?? "0.95";
  const asking = (interval, ...select) => ({
    report: "saturation",
    args: { cluster, during: time.during, interval, threshold: Number(threshold) },
    select: [...select, WARNINGS],
  });
  const daily = asking("day", rows("start hoursObserved hoursFull", THEN), `total { hoursObserved hoursFull utilization ${THEN.join(" ")} }`);
  const thresholds = [80, 90, 95, 99, 100].map((percent) => [String(percent / 100), `${percent} % in use`]);

  return [
    controls(clusterChoice(clusters, cluster), time.control, choice("threshold", "Full from", thresholds, threshold)),
    panel("Hours full each day, and the queue then", daily, ({ rows: days, total }, about) => {
      const share = shareFull(days), line = (name, field) => ({ name, rows: days, field });
      return [
        figures(
          ["Hours full a day", shown("hours", share === null || total.hoursObserved < 23 ? null : 24 * share), "Of each 24 hours observed. It takes a day."],
          ["Utilization", shown("utilization", total.utilization), about.utilization],
          ["Jobs waiting when full", shown(THEN[0], total[THEN[0]]), about[THEN[0]]],
          ["Wait when full", shown(THEN[2], total[THEN[2]]), about[THEN[2]]],
          ["Hours observed", shown("hoursObserved", total.hoursObserved), about.hoursObserved]),
        share !== null && [
          overTime("Hours full", [line("Hours full", "hoursFull")], { stacked: true, range: [0, 25] }),
          overTime("Jobs waiting while full", [line("Mean", THEN[0]), line("Most", THEN[1])]),
        ],
      ];
    }),
    panel("When in the week it is full", asking("hour", rows("start hoursObserved hoursFull")), ({ rows: hours }) =>
      (shareFull(hours) === null ? note("It is not known for any hour of this period.") : week(hours))),
    panel("Queues, as last seen", { report: "queues", args: { cluster }, select: [rows(QUEUE), WARNINGS] }, (answer, about) =>
      table(QUEUE, answer.rows, about, "No sample of the queues is stored. Polling the cluster takes them.")),
  ];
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
