import { cursor, state, toView } from "../address.js";
import { camel } from "../api.js";
import { choice, controls, dimensions, filters } from "../controls.js";
import { link, note } from "../dom.js";
import { money, shown } from "../format.js";
import { none } from "../messages.js";
import { WARNINGS, panel, rows, total } from "../panel.js";
import { span } from "../span.js";
import { AT_FIRST, bar, bars, figures, table } from "../table.js";
import { label } from "../vocabulary.js";
import { groupName, nothingUsed } from "./usage.js";

const LINE = ["start", "end", "description", "quantity", "rate", "amount"];
const BUDGET = ["name", "start", "end", "measure", "limit", "used", "remaining", "elapsedShare", "runsOutAt"];
const DEPTHS = [["", "Whole paths"], ["1", "First level"], ["2", "Two levels"], ["3", "Three levels"]];
const MEASURES = ["cost", "coreHours"];

/** With no priced line, it is 0 only if nothing is lacking. */
function totalOf({ rows: lines, total: sum, currency, complete }) {
  const isKnown = lines.some(({ amount }) => amount !== null) || (complete && !lines.length);
  return isKnown ? money(sum, currency) : shown("amount", null);
}

export function costs(clusters) {
  const time = span(clusters, "last-month"), { where, control } = filters(time.during);
  const group = state().get("groupBy") ?? "unit", depth = group === "unit" && state().get("unitDepth");
  const args = { during: time.during, groupBy: [group], where, unitDepth: depth ? Number(depth) : null };
  const named = { name: group, cell: (row) => groupName(row, group) };
  const totals = {
    report: "usage",
    args: { ...args, orderBy: "cost", first: AT_FIRST, after: cursor() },
    select: [rows(group, MEASURES), total(MEASURES), "next", WARNINGS],
    rest: { measures: MEASURES },
    paged: true,
  };
  const statement = {
    report: "statement",
    args,
    select: [rows(group, LINE), "total currency complete closed invoiced difference", WARNINGS],
  };

  return [
    controls(time.control, choice("groupBy", "Group by", dimensions(), group),
      group === "unit" && choice("unitDepth", "Units", DEPTHS, depth ?? ""), control),
    panel(`Cost by ${label(group).toLowerCase()}`, totals, (answer, about) => [
      table([named, "cost", bars(answer.rows, "cost"), "coreHours"], answer.rows, about, nothingUsed(answer),
        answer.total),
      answer.rows.length > 0 && note(answer.total.cost === null
        ? "No rate applies. Prices are the [[rates]] of the settings."
        : "These costs include rates and factors. The statement adds tiers and splits, and rounds each line."),
    ]),
    time.hasEnds ? panel("Statement", statement, (answer, about) => [
      figures(["Total", totalOf(answer)], ["Complete", shown("complete", answer.complete)],
        answer.invoiced && ["Invoiced", link(toView("invoices"), money(answer.invoiced, answer.currency))],
        answer.difference && ["Changed since", money(answer.difference, answer.currency)]),
      table([named, ...LINE], answer.rows, about, none(answer, "Nothing was used in this period.")),
    ]) : note("For a statement, choose a period that has a first and a last day."),
    budgets(),
    Object.keys(where).length > 0 && note("Each budget has its own period and filter. Those above do not apply to it."),
  ];
}

/** All that the caller may see, or those of these names. */
export function budgets(names = null) {
  const question = {
    report: "budgets",
    args: { name: names?.length === 1 ? names[0] : null },
    select: [rows(BUDGET), WARNINGS],
    mayBeEmpty: true,
  };
  const used = { name: "bar", title: "", cell: (row) => bar(row.used / row.limit || 0, row.runsOutAt ? "short" : "") };
  const amount = (name) => ({ name, cell: (row) => shown(camel(row.measure), row[name]) });
  const columns = [
    "name", "start", "end", { name: "measure", cell: (row) => label(camel(row.measure)) },
    amount("limit"), amount("used"), used, amount("remaining"), "elapsedShare", "runsOutAt",
  ];
  return panel("Budgets, as they stand now", question, (answer, about) =>
    table(columns, answer.rows.filter(({ name }) => !names || names.includes(name)), about,
      "There is no budget to show."));
}
