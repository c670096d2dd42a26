import { go, href, state } from "../address.js";
import { COLOURS, GREY, overTime } from "../chart.js";
import { choice, controls, dimensions, filterable, filters } from "../controls.js";
import { el, note } from "../dom.js";
import { shown } from "../format.js";
import { WARNINGS, panel, rows } from "../panel.js";
import { narrowedTo, span } from "../span.js";
import { bar, figures, table } from "../table.js";
import { catalog, choices, label } from "../vocabulary.js";

// A click on a group keeps that group, and splits it by the next of these that is not yet fixed.
const FINER = { cluster: "queue", queue: "user", account: "user", unit: "person", user: "cluster" };
const addsUp = (measure) => /Hours$|^jobs|^cost$/.test(measure) && measure !== "capacityCoreHours";

export const groupName = (row, group) => (row.other ? "(all others)" : row[group] ?? "(unattributed)");

function into(row, group, where) {
  if (row.other || row[group] === null || !filterable().includes(group)) return null;
  const finer = [FINER[group], "user", "queue", "result"].find((each) => each && each !== group && !where[each]);
  return { [group]: row[group], groupBy: finer ?? group };
}

export function usage(clusters) {
  const time = span(clusters), { where, control } = filters();
  const measure = state().get("measure") ?? "coreHours", group = state().get("groupBy") ?? "user";
  const interval = state().get("interval") ?? time.interval, top = state().get("top") ?? "8";
  const groupBy = group === "none" ? [] : [group];
  const args = { during: time.during, groupBy, where, orderBy: measure, top: groupBy.length ? Number(top) : null };
  const measures = [...new Set([measure, "coreHours", "jobsEnded"])];
  const title = label(measure) + (groupBy.length ? ` by ${label(group).toLowerCase()}` : "");

  const inTime = {
    report: "usage",
    // More groups than colours could not be told apart.
    args: { ...args, top: args.top && Math.min(args.top, COLOURS.length), interval, fill: true, first: 10_000 },
    select: [rows("start end other", groupBy, measure), `total { start end ${measures.join(" ")} }`, "next", WARNINGS],
    rest: { measures },
  };
  const ranked = { report: "usage", args, select: [rows("other", groupBy, measures), WARNINGS], rest: { measures } };
  const jobs = new URLSearchParams([...state()].filter(([name]) => !["view", "measure", "groupBy", "interval", "top"].includes(name)));

  return [
    controls(time.control,
      choice("interval", "Interval", choices("usage", "interval"), interval),
      choice("measure", "Measure", catalog.measures.map(({ name }) => name), measure),
      choice("groupBy", "Group by", ["none", ...dimensions()], group),
      groupBy.length > 0 && choice("top", "Largest", ["5", "8", "20", "100"], top),
      control),
    panel(`${title}, each ${interval}`, inTime, (answer, about) => [
      figures(...measures.map((name) => [label(name), shown(name, answer.total[name]), about[name]])),
      answer.next ? note("That is too much to draw. Choose a longer interval or fewer groups, or download it.")
        : !answer.rows.length ? note("Nothing was used in this period.")
        : overTime(label(measure), series(answer.rows, groupBy[0], measure), {
          stacked: addsUp(measure),
          onclick: (row) => go(href({ ...narrowedTo(row), ...into(row, group, where) })),
        }),
      answer.rows.length > 0 && note("Click the chart to look closer, or ", el("a", { href: `?view=jobs&${jobs}` }, "list the jobs"), "."),
    ]),
    groupBy.length > 0 && panel(`${title}, over the whole period`, ranked, (answer, about) => {
      const largest = Math.max(...answer.rows.map((row) => row[measure]));
      const named = (row) => {
        const changes = into(row, group, where);
        return changes ? el("a", { href: href(changes) }, row[group]) : groupName(row, group);
      };
      const bars = { name: "bar", title: "", cell: (row) => bar(row[measure] / largest, row.other ? "other" : "") };
      return table([{ name: group, cell: named }, measure, bars, ...measures.slice(1)], answer.rows, about);
    }),
  ];
}

function series(all, group, field) {
  if (!group) return [{ name: label(field), rows: all, field }];
  const size = (own) => (own[0].other ? -1 : own.reduce((sum, row) => sum + row[field], 0));
  const groups = [...Map.groupBy(all, (row) => (row.other ? true : row[group])).values()];
  return groups.sort((a, b) => size(b) - size(a)).map((own, i) =>
    ({ name: groupName(own[0], group), rows: own, field, colour: own[0].other ? GREY : COLOURS[i] }));
}
