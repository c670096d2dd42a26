// Whether the figures can be trusted.

import { confirmed } from "../actions.js";
import { cursor, state } from "../address.js";
import { call } from "../api.js";
import { COLOURS, chart, overTime, plain } from "../chart.js";
import { clusterChoice, controls, unused } from "../controls.js";
import { button, el, field, note } from "../dom.js";
import { local, shown } from "../format.js";
import { none, worded } from "../messages.js";
import { WARNINGS, panel, rows } from "../panel.js";
import { span } from "../span.js";
import { AT_FIRST, figures, table } from "../table.js";
import { viewer } from "../viewer.js";

const POLLED = ["lastCollectedAt", "lastError"];
const FINDING = ["id", "at", "cluster", "code", "message", "blocks", "acceptedAt", "acceptedBy", "note"];
const SOURCES = `sources { name ${POLLED.join(" ")} }`;
const CLUSTERS = {
  report: "clusters",
  select: [rows("name scheduler timezone cores coverage { origin since until }", POLLED, SOURCES), WARNINGS],
};

const origins = ({ coverage }) => new Set(coverage.map(({ origin }) => origin)).size;

export function health(clusters) {
  const chosen = state().get("cluster"), time = span(clusters.filter(({ name }) => !chosen || name === chosen));
  // A Moab cluster should have both its profiles and a log.
  const isComparable = (cluster) => origins(cluster) > 1 || cluster.scheduler === "MOAB";
  const compared = chosen ? [chosen] : clusters.filter(isComparable).map(({ name }) => name);
  const findings = {
    report: "findings",
    args: { cluster: chosen, during: time.during, first: AT_FIRST, after: cursor() },
    select: [rows(FINDING), "next", WARNINGS],
    paged: true,
  };
  return [
    controls(clusterChoice(clusters, chosen ?? "", true), time.control),
    unused({ cluster: chosen }),
    panel("What is stored, and how fresh it is", CLUSTERS, (answer, about) =>
      stored(answer.rows.filter(({ name }) => !chosen || name === chosen), about)),
    panel("Findings", findings, listed),
    compared.map((cluster) => panel(`Do the sources of ${cluster} agree?`, {
      report: "reconciliation",
      args: { cluster, during: time.during },
      select: [rows("start spread figures { origin credentialType coreHours }"), WARNINGS],
    }, agreement)),
  ];
}

function listed(answer, about) {
  const message = { name: "message", cell: (row) => worded(row.message) };
  const columns = ["at", "cluster", "code", message, { name: "status", cell: status }];
  return table(columns, answer.rows, { ...about, status: about.blocks },
    none(answer, "Nothing was found wrong in this period."));
}

function status(finding) {
  const { blocks, acceptedAt, acceptedBy, note: why } = finding;
  if (blocks) return [el("b", {}, "Blocks"), " ", viewer.isAdmin && button("Accept", () => accept(finding))];
  return acceptedAt ? `Accepted by ${acceptedBy} on ${local(acceptedAt).slice(0, 10)}: ${why}` : "For information";
}

function accept({ id, cluster, message }) {
  const why = field("why", "Why it need not block", el("input", { id: "why", name: "note", required: true, size: 40 }));
  const told = [
    el("p", {}, worded(message)),
    note("No figure changes. Statements of that time can then be complete, and show your reason."),
  ];
  confirmed("Accept this finding?", told, "Accept it", (given) =>
    call("POST", "v1/acceptances", { finding: id, cluster, ...given }), why);
}

function stored(clusters, about) {
  const stretches = clusters.flatMap(({ name, coverage }) => coverage.map((each) => ({ ...each, name })));
  const latest = ({ coverage }) => coverage.map(({ until }) => until).sort((a, b) => Date.parse(b) - Date.parse(a))[0];
  const sources = clusters.flatMap(({ name, sources: own }) => own.map((each) => ({ ...each, cluster: name })));
  const lanes = stretches.map(({ name, origin }) => plain(`${name} ${origin}`));
  return [
    table(["name", "scheduler", "cores", "timezone", { name: "until", title: "Data through" }, ...POLLED],
      clusters.map((each) => ({ ...each, until: latest(each) })), about),
    stretches.length > 0 && chart("The times that each source covers", [{
      type: "bar",
      orientation: "h",
      y: lanes,
      base: stretches.map(({ since }) => local(since)),
      x: stretches.map(({ since, until }) => Date.parse(until) - Date.parse(since)),
      hovertext: stretches.map(({ since, until }) => `${local(since)} to ${local(until)}`),
      hoverinfo: "text",
      marker: { color: COLOURS[2] },
    }], {
      height: 80 + 28 * new Set(lanes).size,
      xaxis: { type: "date", showgrid: true },
      yaxis: { type: "category", autorange: "reversed" },
    }),
    sources.length > 0 && [el("h3", {}, "Polled sources"), table(["cluster", "name", ...POLLED], sources)],
  ];
}

function agreement({ rows: days }) {
  // Moab's types of profile come from one source, so their agreeing proves little.
  const compared = days.filter((day) => new Set(day.figures.map(({ origin }) => origin)).size > 1);
  if (!compared.length) {
    const hasProfiles = days.some((day) => day.figures.some(({ credentialType }) => credentialType));
    return note("Nothing was compared: no day of this period has two sources.",
      hasProfiles && " There are only Moab's profiles. Import the job log to check them against it.");
  }
  const source = ({ origin, credentialType }) => [origin, credentialType].filter(Boolean).join(" ");
  const names = [...new Set(days.flatMap((day) => day.figures.map(source)))];
  const hours = (day, name) => day.figures.find((each) => source(each) === name)?.coreHours ?? null;
  const daily = (name) => days.map((day) => ({ start: day.start, coreHours: hours(day, name) }));
  const series = names.map((name) => ({ name, field: "coreHours", rows: daily(name) }));
  const column = (name) => ({ name: "figure", title: name, cell: (day) => shown("coreHours", hours(day, name)) });
  const worst = compared.toSorted((a, b) => b.spread - a.spread).slice(0, 5).filter(({ spread }) => spread >= 0.001);
  return [
    figures(
      ["Days compared", shown("count", compared.length)],
      ["Days that agree within 1 %", shown("count", compared.filter(({ spread }) => spread <= 0.01).length)],
      ["Largest spread", shown("spread", Math.max(...compared.map(({ spread }) => spread)))]),
    overTime("Core-hours", series),
    worst.length > 0 && [el("h3", {}, "The days that differ most, in core-hours"),
      table(["start", "spread", ...names.map(column)], worst)],
  ];
}
