import { FILTERS, go, href, state, toHome, toView } from "../address.js";
import { GREY, MANY_COLOURS, canZoom, overTime } from "../chart.js";
import { choice, controls, dimensions, filters } from "../controls.js";
import { el, link, note } from "../dom.js";
import { UNKNOWN, changeOf, shown } from "../format.js";
import { none } from "../messages.js";
import { WARNINGS, panel, rows, total } from "../panel.js";
import { narrowedTo, span } from "../span.js";
import { bars, figures, table } from "../table.js";
import { catalog, label, optionsOf } from "../vocabulary.js";

// A click on a group keeps that group, and splits it by the next of these that is not yet fixed.
const FINER = { cluster: "queue", queue: "user", account: "user", unit: "person", user: "cluster" };
export const COMPARISONS = [["", "Nothing"], ["periodBefore", "The period before"], ["yearBefore", "A year before"]];
export const HAVE_HOMES = ["user", "person", "account", "unit"];

const addsUp = (measure) => /Hours$|^jobs|^cost$|^serviceUnits$/.test(measure) && !measure.startsWith("capacity");
export const groupName = (row, group) => (row.other ? "(all others)" : row[group] ?? "(unattributed)");
export const previous = (...measures) => `previous { start end ${measures.flat().join(" ")} }`;

/** For `figures`, with the change where the row has an earlier one. */
export function headline(row, name, about) {
  const before = row.previous?.[name] ?? null;
  const change = changeOf(name, row[name], before), earlier = before === null ? "unknown" : shown(name, before);
  const remark = change === UNKNOWN ? `${earlier} before` : `${change} from ${earlier}`;
  return [label(name), shown(name, row[name]), about[name], row.previous && row[name] !== null && remark];
}

export const comparedWith = ({ previous: before }) =>
  before?.start && note(`Changes are against ${shown("start", before.start)} through ${shown("end", before.end)}.`);

export const nothingUsed = (answer) => (answer.total.coreHours === null
  ? "Unknown: there are no records of this period."
  : none(answer, "Nothing was used in this period."));

/** Whether there was use, but none of its records has this measure. */
export const lacks = (answer, measure) =>
  answer.total.coreHours > 0 && answer.rows.every((row) => row[measure] === null);
export const notGiven = (measure) => `Unknown: these records do not give ${label(measure)}.`;

function into(row, group, where) {
  if (row.other || row[group] === null || !FILTERS.includes(group)) return null;
  const finer = [FINER[group], "user", "queue", "result"].find((each) => each && each !== group && !where[each]);
  return { [group]: row[group], groupBy: finer ?? group };
}

export function usage(clusters) {
  const time = span(clusters), { where, control } = filters(time.during);
  const measure = state().get("measure") ?? "coreHours", group = state().get("groupBy") ?? "user";
  const interval = state().get("interval") ?? time.interval, top = state().get("top") ?? "8";
  const groupBy = group === "none" ? [] : [group], compare = time.hasEnds ? state().get("compare") : null;
  const args = { during: time.during, groupBy, where, orderBy: measure, top: groupBy.length ? Number(top) : null };
  const measures = [...new Set([measure, "coreHours", "jobsEnded"])], before = compare ? [previous(measures)] : [];
  const title = label(measure) + (groupBy.length ? ` by ${label(group).toLowerCase()}` : "");

  // More groups than colours could not be told apart.
  const drawnTop = args.top && Math.min(args.top, MANY_COLOURS.length);
  const inTime = {
    report: "usage",
    args: { ...args, top: drawnTop, interval, fill: true, first: 10_000, compare },
    select: [rows("start end other", groupBy, measure), total("start end", measures, before), "next", WARNINGS],
    rest: { measures },
  };
  const ranked = {
    report: "usage",
    args: { ...args, compare },
    select: [rows("other", groupBy, measures, before), total("coreHours"), WARNINGS],
    rest: { measures },
  };

  function drawn(answer) {
    if (answer.next) return note("That is too much to draw. Choose a longer interval or fewer groups, or download it.");
    if (lacks(answer, measure)) return note(notGiven(measure));
    const isUnknown = answer.total.coreHours === null && answer.total[measure] === null;
    if (!answer.rows.length || isUnknown) return note(nothingUsed(answer));
    const onclick = (row) => go(href({ ...narrowedTo(row), ...into(row, group, where) }));
    return [
      overTime(label(measure), series(answer.rows, groupBy[0], measure), { stacked: addsUp(measure), onclick }),
      note(drawnTop < args.top && el("b", {}, `The chart has the largest ${drawnTop}, and the table has ${top}. `),
        canZoom() ? "Drag to zoom, and double-click to zoom out. Click" : "Tap", " the chart to look closer, or ",
        link(toView("jobs"), "list the jobs"), "."),
    ];
  }

  function listed(answer, about) {
    const named = (row) => {
      const changes = into(row, group, where);
      return changes ? link(href(changes), row[group]) : groupName(row, group);
    };
    const earlier = (row) => row.previous?.[measure];
    const columns = [
      { name: group, cell: named }, measure, bars(answer.rows, measure),
      compare && { name: "figure", title: "Before", cell: (row) => shown(measure, earlier(row)) },
      compare && { name: "figure", title: "Change", cell: (row) => changeOf(measure, row[measure], earlier(row)) },
      ...measures.slice(1),
      HAVE_HOMES.includes(group) && { name: "go", title: "", cell: (row) => homeLink(row, group) },
    ];
    return table(columns, answer.rows, about, nothingUsed(answer));
  }

  return [
    controls(time.control,
      choice("interval", "Interval", optionsOf("usage", "interval"), interval),
      choice("measure", "Measure", catalog.measures.map(({ name }) => name), measure),
      choice("groupBy", "Group by", ["none", ...dimensions()], group),
      groupBy.length > 0 && choice("top", "Largest", ["5", "8", "20", "100"], top),
      time.hasEnds && choice("compare", "Compare with", COMPARISONS, compare ?? ""),
      control),
    panel(`${title}, each ${label(interval).toLowerCase()}`, inTime, (answer, about) => [
      figures(...measures.map((name) => headline(answer.total, name, about))),
      comparedWith(answer.total),
      drawn(answer),
    ]),
    groupBy.length > 0 && panel(`${title}, over the whole period`, ranked, listed),
  ];
}

const homeLink = (row, group) => !row.other && row[group] !== null
  && el("a", { href: toHome(group, row[group]), class: "onward", "aria-label": `Home of ${row[group]}` });

export function series(all, group, field) {
  if (!group) return [{ name: label(field), rows: all, field }];
  const size = (own) => (own[0].other ? -1 : own.reduce((sum, row) => sum + row[field], 0));
  const groups = [...Map.groupBy(all, (row) => (row.other ? true : row[group])).values()];
  return groups.sort((a, b) => size(b) - size(a)).map((own, i) =>
    ({ name: groupName(own[0], group), rows: own, field, colour: own[0].other ? GREY : MANY_COLOURS[i] }));
}
