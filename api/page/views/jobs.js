import { href, state } from "../address.js";
import { choice, controls, filters, typed } from "../controls.js";
import { el } from "../dom.js";
import { shown } from "../format.js";
import { WARNINGS, panel, rows } from "../panel.js";
import { span } from "../span.js";
import { AT_FIRST, figures, table } from "../table.js";
import { choices } from "../vocabulary.js";

const NAMES = ["user", "account", "queue", "result"];
const FIGURES = ["submittedAt", "waitSeconds", "runSeconds", "cores", "coreHours", "cpuEfficiency"];
const DETAILS = ["startedAt", "endedAt", "timeLimitSeconds", "nativeState", "exitCode", "hosts", "gpus", "peakMemoryMib", "cost", "origin"];

export function jobs(clusters) {
  const time = span(clusters), { where, control } = filters(), jobId = state().get("jobId");
  const orderBy = state().get("orderBy") ?? "submittedAt", ascending = state().has("ascending");
  const details = jobId ? DETAILS : [];
  const question = {
    report: "jobs",
    args: { during: jobId ? null : time.during, where, jobId, orderBy, ascending: ascending || null, first: AT_FIRST, after: state().get("after") },
    select: [rows("cluster jobId name", NAMES, FIGURES, details), "count next", WARNINGS],
    rest: { count: true },
    paged: true,
  };
  const filtering = (name) => ({
    name,
    cell: (row) => (row[name] === null ? shown(name, null) : el("a", { href: href({ [name]: row[name], jobId: null }) }, row[name])),
  });
  const id = {
    name: "jobId",
    cell: (row) => el("a", { href: href({ cluster: row.cluster, jobId: row.jobId }), title: row.jobId },
      row.jobId.length > 16 ? `${row.jobId.slice(0, 3)}…${row.jobId.slice(-8)}` : row.jobId),
  };

  return [
    controls(!jobId && time.control,
      choice("orderBy", "Sort by", choices("jobs", "orderBy"), orderBy),
      choice("ascending", "Order", [["", "Largest or newest first"], ["true", "Smallest or oldest first"]], ascending ? "true" : ""),
      typed(["jobId", "Job ID"]),
      control),
    panel("Jobs", question, (answer, about) => [
      figures([jobId ? "Runs of this job" : "Runs that waited or ran in the period", shown("count", answer.count)]),
      table([filtering("cluster"), id, "name", ...NAMES.map(filtering), ...FIGURES], answer.rows, about, "No job matches."),
      jobId && answer.rows.length > 0 && table(["jobId", ...details], answer.rows, about),
    ]),
  ];
}
