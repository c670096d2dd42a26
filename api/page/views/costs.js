import { state } from "../address.js";
import { camel } from "../api.js";
import { choice, controls, dimensions, filters } from "../controls.js";
import { note } from "../dom.js";
import { decimal, shown } from "../format.js";
import { WARNINGS, panel, rows } from "../panel.js";
import { span } from "../span.js";
import { bar, figures, table } from "../table.js";
import { label } from "../vocabulary.js";
import { groupName } from "./usage.js";

const LINE = ["start", "end", "description", "quantity", "rate", "amount"];
const BUDGET = ["name", "start", "end", "measure", "limit", "used", "remaining", "elapsedShare", "runsOutAt"];
const DEPTHS = [["", "Whole paths"], ["1", "First level"], ["2", "Two levels"], ["3", "Three levels"]];
const MEASURES = ["cost", "coreHours"];

/** XXX is the code for no currency. */
const totalOf = ({ rows: lines, total, currency }) =>
  (lines.length && lines.every(({ amount }) => amount === null) ? shown("amount", null) : `${decimal(total)} ${currency.replace("XXX", "")}`);

export function costs(clusters) {
  const time = span(clusters, "last-month"), { where, control } = filters();
  const group = state().get("groupBy") ?? "unit", depth = group === "unit" && state().get("unitDepth");
  const args = { during: time.during, groupBy: [group], where, unitDepth: depth ? Number(depth) : null };
  const named = { name: group, cell: (row) => groupName(row, group) };
  const spelt = (name) => ({ name, cell: (row) => label(camel(row[name])) });

  const totals = {
    report: "usage",
    args: { ...args, orderBy: "cost", after: state().get("after") },
    select: [rows(group, MEASURES), "total { cost }", "next", WARNINGS],
    rest: { measures: MEASURES },
    paged: true,
  };
  const statement = { report: "statement", args, select: [rows(group, LINE), "total currency complete", WARNINGS] };

  return [
    controls(time.control, choice("groupBy", "Group by", dimensions(), group),
      group === "unit" && choice("unitDepth", "Units", DEPTHS, depth ?? ""), control),
    panel(`Cost by ${label(group).toLowerCase()}`, totals, (answer, about) => {
      const largest = Math.max(...answer.rows.map((row) => row.cost));
      const bars = { name: "bar", title: "", cell: (row) => bar(row.cost / largest) };
      return [
        table([named, "cost", bars, "coreHours"], answer.rows, about, "Nothing was used in this period."),
        note(answer.total.cost === null ? "No rate applies. Prices are the [[rates]] of the settings."
          : "These have rates and factors. The statement adds tiers and splits, and rounds each line."),
      ];
    }),
    Object.values(time.during).some(Boolean) ? panel("Statement", statement, (answer, about) => [
      figures(["Total", totalOf(answer)], ["Complete", shown("complete", answer.complete)]),
      table([named, ...LINE], answer.rows, about, "No lines."),
    ]) : note("For a statement, choose a period."),
    panel("Budgets, as they stand now", { report: "budgets", select: [rows(BUDGET), WARNINGS] }, (answer, about) => {
      const used = { name: "bar", title: "", cell: (row) => bar(row.used / row.limit || 0, row.runsOutAt ? "short" : "") };
      const amount = (name) => ({ name, cell: (row) => shown(camel(row.measure), row[name]) });
      const columns = ["name", "start", "end", spelt("measure"), amount("limit"), amount("used"), used, amount("remaining"), "elapsedShare", "runsOutAt"];
      return table(columns, answer.rows, about, "None to show. Budgets are the [[budgets]] of the settings.");
    }),
  ];
}
