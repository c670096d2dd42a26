// One person, account or unit at a glance. The address names it as a filter, so the other views go on from here.

import { go, toHome, toView } from "../address.js";
import { ask } from "../api.js";
import { overTime } from "../chart.js";
import { controls, filters, typeAhead, valuesOf } from "../controls.js";
import { card, el, field, link, note } from "../dom.js";
import { none } from "../messages.js";
import { WARNINGS, panel, rows, total } from "../panel.js";
import { span } from "../span.js";
import { bars, figures, table } from "../table.js";
import { viewer } from "../viewer.js";
import { label } from "../vocabulary.js";
import { budgets } from "./costs.js";
import { invoiceList } from "./invoices.js";
import { jobLink } from "./jobs.js";
import { HAVE_HOMES, comparedWith, groupName, headline, nothingUsed, previous, series } from "./usage.js";

const USE = ["coreHours", "gpuHours", "jobsEnded", "cost", "waitSecondsMean"];
const EFFICIENCY = ["coreHours", "cpuEfficiency", "memoryEfficiency", "walltimeAccuracy", "wastedCoreHours"];
const JOB = ["name", "result", "submittedAt", "runSeconds", "coreHours", "cost", "cpuEfficiency", "memoryEfficiency"];
// What each kind of home is split by.
const PARTS = { user: "account", person: "account", account: "user", unit: "person" };
const MOST_LINKS = 30;

export async function home(clusters) {
  const time = span(clusters), { where, control } = filters(time.during);
  const kind = HAVE_HOMES.find((each) => where[each]?.length === 1), isOwn = !kind && !viewer.seesWholeClusters;
  if (!kind && !isOwn) {
    return [el("h1", { class: "unseen" }, "Home"), controls(time.control, control), directory(time, where)];
  }

  const [limitedKind, names] = viewer.limits[0] ?? [];
  const subject = kind ? [kind, where[kind][0]] : names.length === 1 && [limitedKind, names[0]];
  const related = subject ? await relations(...subject, time.during) : { links: [[limitedKind, limitedKind, names]] };
  const part = PARTS[kind ?? limitedKind], args = { during: time.during, where };
  return [
    el("div", { class: "title" },
      el("h1", {}, subject ? [el("small", {}, label(subject[0])), subject[1]] : "Your records"),
      related.links.map(linked)),
    controls(time.control, control),
    use(args, time, part),
    efficiency(args, part),
    latestJobs(args),
    (isOwn || related.budgets?.length > 0) && budgets(isOwn ? null : related.budgets.map(({ name }) => name)),
    invoiceList("Invoices", { payer: isOwn ? null : related.payer, first: 10_000 }, isOwn ? null : related.payerKinds),
  ];
}

/** Its links as [title, kind, names], its budgets, and the name under which it would pay. */
async function relations(kind, name, during) {
  const node = (report, args, ...select) => ask({ report, args, select: [...select, "budgets { name }"] });
  const some = (...nodes) => nodes.flat().filter(Boolean).map((each) => each.name ?? each.path ?? each);
  if (kind === "person") {
    const logins = await valuesOf("user", { where: { person: [name] } })("");
    const users = await Promise.all(logins.map((login) => node("user", { name: login }, "unit { path }")));
    const links = [["Login", "user", logins], ["Unit", "unit", [...new Set(some(users.map((user) => user?.unit)))]]];
    return { links, budgets: users.flatMap((user) => user?.budgets ?? []), payer: name, payerKinds: ["PERSON"] };
  }
  if (kind === "unit") {
    const unit = await node("unit", { path: name }, "path parent { path } children { path }");
    const links = [["Part of", "unit", some(unit?.parent)], ["Units", "unit", some(unit?.children)]];
    return { links, budgets: unit?.budgets, payer: unit?.path ?? name, payerKinds: ["UNIT"] };
  }
  const other = PARTS[kind];
  const [own, others] = await Promise.all([
    node(kind, { name }, "unit { path }", kind === "user" ? "person" : ""),
    valuesOf(other, { where: { [kind]: [name] }, during, first: MOST_LINKS + 1 })(""),
  ]);
  const person = own?.person === name ? [] : some(own?.person);
  const links = [["Person", "person", person], ["Unit", "unit", some(own?.unit)], [`${label(other)}s`, other, others]];
  return {
    links, budgets: own?.budgets, payer: own?.person ?? name, payerKinds: [kind === "user" ? "PERSON" : "ACCOUNT"],
  };
}

const linked = ([title, kind, names]) => names.length > 0 && el("p", {}, `${label(title)}: `,
  names.slice(0, MOST_LINKS).map((name, i) => [i > 0 && ", ", link(toHome(kind, name), name)]),
  names.length > MOST_LINKS && " and more");

function use(args, { interval, hasEnds }, part) {
  const compare = hasEnds ? "periodBefore" : null;
  const question = {
    report: "usage",
    args: { ...args, interval, groupBy: [part], top: 8, fill: true, first: 10_000, compare },
    select: [rows("start end other coreHours", part), total(USE, compare ? previous(USE) : []), WARNINGS],
    rest: { measures: USE },
  };
  return panel("Use", question, (answer, about) => [
    figures(...USE.map((name) => headline(answer.total, name, about))),
    comparedWith(answer.total),
    answer.total.coreHours
      ? overTime("Core-hours", series(answer.rows, part, "coreHours"), { stacked: true })
      : note(nothingUsed(answer)),
    note(link(toView("usage", { groupBy: part }), "More in Usage")),
  ]);
}

const named = (kind) => ({
  name: kind,
  cell: (row) => (row.other || row[kind] === null ? groupName(row, kind) : link(toHome(kind, row[kind]), row[kind])),
});

function efficiency(args, part) {
  const question = {
    report: "usage",
    args: { ...args, groupBy: [part], top: 10 },
    select: [rows("other", part, EFFICIENCY), total(EFFICIENCY), WARNINGS],
    rest: { measures: EFFICIENCY },
  };
  return panel("Efficiency", question, (answer, about) =>
    table([named(part), ...EFFICIENCY], answer.rows, about, nothingUsed(answer),
      answer.rows.length > 1 && answer.total));
}

function latestJobs(args) {
  const question = { report: "jobs", args: { ...args, first: 10 }, select: [rows("cluster jobId", JOB), WARNINGS] };
  return panel("Latest jobs", question, (answer, about) => [
    table(["cluster", { name: "jobId", cell: jobLink }, ...JOB], answer.rows, about,
      none(answer, "No job in this period.")),
    answer.rows.length > 0 && note(link(toView("jobs"), "All jobs")),
  ]);
}

/** For a caller who has no home of their own. */
function directory({ during }, where) {
  const kind = el("select", { id: "home-kind" }, HAVE_HOMES.map((each) => el("option", { value: each }, label(each))));
  const [name, names] = typeAhead({ id: "home-name", required: true, size: 24 }, (search) =>
    valuesOf(kind.value)(search));
  const onsubmit = (event) => {
    event.preventDefault();
    go(toHome(kind.value, name.value.trim()));
  };
  const largest = (each) => panel(`The largest ${each}s`, {
    report: "usage",
    args: { during, where, groupBy: [each], top: 10 },
    select: [rows("other coreHours", each), total("coreHours"), WARNINGS],
    rest: { measures: ["coreHours"] },
  }, (answer, about) =>
    table([named(each), "coreHours", bars(answer.rows, "coreHours")], answer.rows, about, nothingUsed(answer)));
  return [
    card("Open the home of a person, account or unit", el("form", { class: "controls", onsubmit },
      field("home-kind", "Kind", kind), field("home-name", "Name", [name, names]),
      el("button", { class: "primary" }, "Open"))),
    el("div", { class: "side-by-side" }, ["user", "account", "unit"].map(largest)),
  ];
}
