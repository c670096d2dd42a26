import { cursor, state } from "../address.js";
import { ask } from "../api.js";
import { COLOURS, overTime } from "../chart.js";
import { choice, clusterChoice, controls, filters, unused } from "../controls.js";
import { card, el, field, fill, note } from "../dom.js";
import { shown } from "../format.js";
import { none } from "../messages.js";
import { WARNINGS, panel, rows } from "../panel.js";
import { span } from "../span.js";
import { figures, table } from "../table.js";
import { catalog, label, meanings, optionsOf } from "../vocabulary.js";

const USUAL = ["dedicatedCoreHours", "cpuEfficiency", "jobsEnded", "waitSecondsMean"];
// The filter that chooses among the credentials of each type.
const DIMENSIONS = { account: "account", user: "user", group: "group", class: "queue", qos: "qos" };
const fieldsOf = (report, ...others) =>
  Object.keys(meanings(report)).filter((name) => ![...others, "attributes"].includes(name));

/** A site may keep profiles of only some types. */
async function firstStored(cluster) {
  for (const type of Object.keys(DIMENSIONS)) {
    const question = { report: "profiles", args: { cluster, type, first: 1 }, select: [rows("name")] };
    if ((await ask(question).catch(() => null))?.rows.length) return type;
  }
  return "account";
}

export async function moab(all) {
  const clusters = all.filter(({ scheduler }) => scheduler === "MOAB");
  if (!clusters.length) return note("No Moab cluster is stored.");
  const chosen = clusters.find(({ name }) => name === state().get("cluster")) ?? clusters[0];
  const cluster = chosen.name, time = span([chosen]);
  const filtered = Object.keys(DIMENSIONS).find((each) => state().has(DIMENSIONS[each]));
  const type = state().get("type") ?? filtered ?? await firstStored(cluster), dimension = DIMENSIONS[type];
  const { where, control } = filters(time.during, { [dimension]: label(type) });
  const figure = state().get("figure") ?? USUAL[0], interval = state().get("interval") ?? time.interval;
  const fields = fieldsOf("profiles", "type", "name", "start", "end");
  const attribute = fields.includes(figure) ? null : figure;
  const columns = [...new Set([...(attribute ? [] : [figure]), ...USUAL, "hoursObserved"])];
  const args = { cluster, type, name: where[dimension], during: time.during, first: 10_000 };
  const ownAttribute = attribute ? [`attributes(names: ${JSON.stringify([attribute])}) { value }`] : [];
  const profiles = {
    report: "profiles",
    args: { ...args, interval, after: cursor() },
    select: [rows("start end name", columns, ownAttribute), "next", WARNINGS],
    paged: true,
    also: [{ report: "profiles", args: { ...args, interval: "year" }, select: [rows(USUAL), "next"] }],
  };
  const attributes = catalog.attributes.filter(({ name }) => !name.includes("*"))
    .toSorted((a, b) => a.name.localeCompare(b.name));
  const offered = [...fields, ...attributes.map(({ name, unit }) => [name, `${name} (${unit})`])];

  return [
    controls(clusterChoice(clusters, cluster),
      choice("type", "Credential", optionsOf("profiles", "type"), type),
      time.control,
      choice("interval", "Interval", optionsOf("profiles", "interval"), interval),
      choice("figure", "Figure", offered, figure),
      control),
    unused({ ...where, cluster }),
    panel("Credential profiles", profiles, (answer, meant, years) => {
      const about = { ...meant, attribute: attributes.find(({ name }) => name === attribute)?.description };
      const lines = answer.rows.map((row) => ({ ...row, attribute: row.attributes?.[0].value }));
      const shownField = attribute ? "attribute" : figure, sum = !years.next && totalOf(years.rows);
      return [
        lines.length > 0 && sum
          && figures(...USUAL.map((name) => [`${label(name)}, in all`, shown(name, sum[name]), about[name]])),
        answer.next || state().has("after") ? note("That is too much to draw. Choose a longer interval, or one name.")
          : lines.length > 0 && drawn(lines, shownField, attribute ?? label(figure), about[shownField]),
        table(["start", "name", attribute && { name: "attribute", title: attribute }, ...columns], lines, about,
          none(answer, "Moab recorded nothing of this kind in this period."), sum),
      ];
    }),
    statistics(cluster),
    glossary(),
  ];
}

function totalOf(years) {
  const sum = (valueOf) => {
    const known = years.map(valueOf).filter((value) => value !== null);
    return known.length ? known.reduce((a, b) => a + b) : null;
  };
  const weighted = (mean, weight) => {
    const all = sum((row) => (row[mean] === null ? null : row[weight]));
    return all ? sum((row) => row[mean] * row[weight]) / all : null;
  };
  return {
    dedicatedCoreHours: sum((row) => row.dedicatedCoreHours),
    jobsEnded: sum((row) => row.jobsEnded),
    cpuEfficiency: weighted("cpuEfficiency", "dedicatedCoreHours"),
    waitSecondsMean: weighted("waitSecondsMean", "jobsEnded"),
  };
}

function statistics(cluster) {
  const fields = fieldsOf("schedulerStatistics"), select = [...fields, "attributes { name value unit description }"];
  const question = { report: "schedulerStatistics", args: { cluster }, select };
  return panel("The scheduler's statistics", question, (answer, about) => {
    if (!answer) {
      return note("None are stored. They come from polling, or from importing the output of showstats --xml.");
    }
    return [
      el("dl", { class: "facts" }, fields.map((name) =>
        el("div", { title: about[name] }, el("dt", {}, label(name)), el("dd", {}, shown(name, answer[name]))))),
      el("details", {}, el("summary", {}, "Under Moab's names"),
        table(["name", "value", "unit", "description"], answer.attributes)),
    ];
  });
}

function glossary() {
  const found = el("div"), entries = catalog.attributes.toSorted((a, b) => a.name.localeCompare(b.name));
  function list() {
    const text = search.value.trim().toLowerCase();
    const matching = entries.filter(({ name, description }) => `${name} ${description}`.toLowerCase().includes(text));
    fill(found, table(["name", "unit", { name: "rule", title: "Over time" }, "description"], matching, {},
      "No attribute matches."));
  }
  const search = el("input", { id: "glossary", type: "search", oninput: list });
  list();
  return card("Glossary of Moab's attributes",
    note("The CSV has a column for each that Moab sent. A star stands for any text."),
    field("glossary", "Find an attribute", search), found);
}

function drawn(all, field, title, about) {
  const size = (own) => own.reduce((sum, row) => sum + row.dedicatedCoreHours, 0);
  // A line must not cross time that Moab did not record.
  const broken = (row, i, own) =>
    (own[i + 1]?.start === row.end || !own[i + 1] ? row : [row, { start: row.end, [field]: null }]);
  const names = [...Map.groupBy(all, (row) => row.name)].sort(([, a], [, b]) => size(b) - size(a));
  const series = names.slice(0, COLOURS.length).map(([name, own]) => ({ name, rows: own.flatMap(broken), field }));
  const cut = names.length > series.length
    && el("b", {}, ` The chart has the ${series.length} busiest of ${names.length}.`);
  return [overTime(title, series), note(about, cut)];
}
