import { state } from "../address.js";
import { ask } from "../api.js";
import { COLOURS, overTime } from "../chart.js";
import { choice, clusterChoice, controls, typed } from "../controls.js";
import { el, note } from "../dom.js";
import { shown } from "../format.js";
import { WARNINGS, panel, rows } from "../panel.js";
import { span } from "../span.js";
import { table } from "../table.js";
import { choices, label, meanings } from "../vocabulary.js";

const USUAL = ["dedicatedCoreHours", "cpuEfficiency", "jobsEnded", "waitSecondsMean"];
const fieldsOf = (report, ...others) => Object.keys(meanings(report)).filter((name) => ![...others, "attributes"].includes(name));

/** A site may keep profiles of only some types. */
async function firstStored(cluster) {
  for (const type of ["account", "user", "group", "class", "qos"]) {
    const question = { report: "profiles", args: { cluster, type, first: 1 }, select: [rows("name")] };
    if ((await ask(question).catch(() => null))?.rows.length) return type;
  }
  return "account";
}

export async function moab(all) {
  const clusters = all.filter(({ scheduler }) => scheduler === "MOAB");
  if (!clusters.length) return note("No Moab cluster is stored.");
  const cluster = state().get("cluster") ?? clusters[0].name, time = span(clusters.filter(({ name }) => name === cluster));
  const type = state().get("type") ?? await firstStored(cluster), figure = state().get("figure") ?? USUAL[0];
  const interval = state().get("interval") ?? time.interval, name = state().get("name");
  const columns = [...new Set(["start", "name", figure, ...USUAL, "hoursObserved"])];
  const profiles = {
    report: "profiles",
    args: { cluster, type, name: name ? [name] : null, during: time.during, interval, first: 10_000, after: state().get("after") },
    select: [rows(columns, "end"), "next", WARNINGS],
    paged: true,
  };
  const statistics = fieldsOf("schedulerStatistics");

  return [
    controls(clusterChoice(clusters, cluster),
      choice("type", "Credential", choices("profiles", "type"), type, { name: null }),
      time.control,
      choice("interval", "Interval", choices("profiles", "interval"), interval),
      choice("figure", "Figure", fieldsOf("profiles", "type", "name", "start", "end"), figure),
      typed(["name", "Only this name"])),
    panel("Credential profiles", profiles, (answer, about) => [
      answer.next || state().has("after") ? note("That is too much to draw. Choose a longer interval, or one name.")
        : answer.rows.length > 0 && drawn(answer.rows, figure, about[figure]),
      table(columns, answer.rows, about, "Moab recorded nothing of this kind in this period."),
    ]),
    panel("The scheduler's statistics", { report: "schedulerStatistics", args: { cluster }, select: statistics }, (answer, about) =>
      table(
        [{ name: "name", title: "Figure" }, { name: "figure", title: "Value" }, "description"],
        answer ? statistics.map((each) => ({ name: label(each), figure: shown(each, answer[each]), description: about[each] })) : [],
        {}, "None are stored. They come from polling, or from importing the output of showstats --xml.")),
  ];
}

function drawn(all, field, about) {
  const size = (own) => own.reduce((sum, row) => sum + row.dedicatedCoreHours, 0);
  // A line must not cross time that Moab did not record.
  const broken = (row, i, own) => (own[i + 1]?.start === row.end || !own[i + 1] ? row : [row, { start: row.end, [field]: null }]);
  const names = [...Map.groupBy(all, (row) => row.name)].sort(([, a], [, b]) => size(b) - size(a));
  const series = names.slice(0, COLOURS.length).map(([name, own]) => ({ name, rows: own.flatMap(broken), field }));
  const cut = names.length > series.length && el("b", {}, ` The chart has the ${series.length} busiest of ${names.length}.`);
  return [overTime(label(field), series), note(about, cut)];
}
