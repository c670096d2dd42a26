import { action, confirmed } from "../actions.js";
import { cursor, href, state, toView, unfiltered } from "../address.js";
import { ask, call } from "../api.js";
import { controls, typeAhead, typed, unused, valuesOf } from "../controls.js";
import { button, card, el, field, fill, link, note } from "../dom.js";
import { money, shown, sumOf } from "../format.js";
import { failure, worded } from "../messages.js";
import { WARNINGS, download, panel, rows } from "../panel.js";
import { ALL_TIME, span } from "../span.js";
import { AT_FIRST, figures, table } from "../table.js";
import { viewer } from "../viewer.js";
import { label } from "../vocabulary.js";

const INVOICE = ["number", "payer", "start", "end", "issuedAt", "total"];
const LINE = ["description", "start", "end", "quantity", "rate", "amount"];
const PERSON = ["person", "coreHours", "gpuHours", "cost"];
const PAYERS = ["account", "unit", "person"];

const inCurrency = (name) => ({ name, cell: (row) => money(row[name], row.currency) });

export async function invoices() {
  if (state().has("number")) {
    return [note(link(href({ number: null }), "Back to the list")), invoice(state().get("number"))];
  }
  const time = span([], "all");
  const [first] = (await ask({ report: "invoices", args: { first: 1 }, select: [rows("payerKind")] })).rows;
  const payerKind = first?.payerKind.toLowerCase(), findPayer = valuesOf(payerKind ?? "account");
  const args = { during: time.during, payer: state().get("payer"), first: AT_FIRST, after: cursor() };
  const waiting = viewer.isAdmin && credits(findPayer);
  return [
    controls(time.control, typed([{ id: "payer", title: "Payer", find: findPayer }])),
    unused(),
    viewer.isAdmin && el("div", { class: "side-by-side" }, closing(payerKind, waiting.refresh), waiting),
    invoiceList("Invoices", args),
    !viewer.isAdmin && viewer.seesWholeClusters
      && note("With an admin's token you can close a month here, and grant credits."),
  ];
}

/** An account and a person can have one name, so `payerKinds` says which is meant. */
export function invoiceList(title, args, payerKinds = null) {
  const select = [rows(INVOICE, "currency payerKind"), "next", WARNINGS];
  const number = { name: "number", cell: (row) => link(toView("invoices", { number: row.number }), row.number) };
  const question = { report: "invoices", args, select, paged: "after" in args, mayBeEmpty: true };
  return panel(title, question, (answer, about) => {
    const own = answer.rows.filter(({ payerKind }) => !payerKinds || payerKinds.includes(payerKind));
    const empty = Object.values(args.during ?? {}).some(Boolean)
      ? ["None lies wholly in this period. ", link(href(ALL_TIME), "Show all invoices")]
      : "No invoice to show. Invoices are issued when a period is closed, and only to those who pay.";
    return table([number, ...INVOICE.slice(1, -1), inCurrency("total")], own, about, empty);
  });
}

function invoice(number) {
  const select = [rows(INVOICE, "currency", `lines { ${LINE.join(" ")} }`, `people { ${PERSON.join(" ")} }`), WARNINGS];
  const question = { report: "invoices", args: { number }, select }, trouble = el("div");
  const decimals = (name) => ({ name: "figure", title: label(name), cell: (row) => shown(name, Number(row[name])) });
  return panel(`Invoice ${number}`, question, ({ rows: [own] }) => own && [
    figures(["Payer", own.payer], ["Period", `${shown("start", own.start)} to ${shown("end", own.end)}`],
      ["Total", money(own.total, own.currency)]),
    el("div", { class: "buttons" }, download("Open to print", question, "html", trouble),
      download("Download FOCUS", question, "focus", trouble)),
    trouble,
    table(LINE, own.lines),
    own.people.length > 0
      && [el("h3", {}, "Use by person"), table(["person", ...PERSON.slice(1).map(decimals)], own.people)],
  ]);
}

function closing(payerKind, onclosed) {
  const lastMonth = new Date(new Date().setUTCDate(0)).toISOString().slice(0, 7);
  const fields = [
    field("month", "Month",
      el("input", { id: "month", name: "period", required: true, value: lastMonth, size: 10, placeholder: "2026-11" })),
    field("pays", "Who pays",
      el("select", { id: "pays", name: "groupBy" }, (payerKind ? [payerKind] : PAYERS).map((kind) =>
        el("option", { value: kind }, label(kind))))),
  ];
  return card("Close a month", note("You see the invoices before they are issued. After that they never change."),
    action(fields, "Preview", async (order, outcome) => {
      const draft = await call("POST", "v1/closings", { ...order, dryRun: true }).catch((error) => error);
      if (draft instanceof Error) return refused(draft, order.period);
      const content = [
        el("ul", { class: "warnings" }, draft.warnings.map((message) => el("li", {}, worded(message)))),
        draft.rows.length > 0
          && figures(["In all", money(sumOf(draft.rows.map((row) => row.total)), draft.rows[0].currency)]),
        table(["number", "payer", inCurrency("total")], draft.rows, {},
          "Nobody owes anything. The period would still be closed."),
        note("Issued invoices never change, and the period cannot be opened again."),
      ];
      confirmed(`Close ${order.period}?`, content, "Issue the invoices", async () => {
        const { rows: issued } = await call("POST", "v1/closings", order);
        fill(outcome, note(`${order.period} is closed. Invoices issued: ${issued.length}.`));
        await onclosed();
      });
    }));
}

function refused(error, period) {
  const health = toView("health", { ...unfiltered(), ...ALL_TIME, period });
  const isInDoubt = error.message.includes("not complete");
  return [failure(error), isInDoubt && note(link(health, `See the findings of ${period}`))];
}

function credits(findPayer) {
  const waiting = el("div"), required = (name, size) => ({ id: `credit-${name}`, name, required: true, size });
  const withdrawal = ({ id }) => button("Withdraw", () => list(call("DELETE", `v1/credits/${id}`)));
  async function list(before) {
    try {
      await before;
      const columns = ["payer", inCurrency("amount"), "note", { name: "go", title: "", cell: withdrawal }];
      fill(waiting, table(columns, (await call("GET", "v1/credits")).rows, {}, "No credit waits."));
    } catch (error) {
      waiting.append(failure(error));
    }
  }
  list();
  const fields = [
    field("credit-to", "Credit to", typeAhead(required("to", 12), findPayer)),
    field("credit-amount", "Amount", el("input", { ...required("amount", 7), inputmode: "decimal" })),
    field("credit-note", "The invoice will say", el("input", required("note", 20))),
  ];
  const section = card("Credits for the next invoices", waiting, action(fields, "Grant", async (credit, _, form) => {
    await call("POST", "v1/credits", credit);
    // Or one more Enter would grant it again.
    form.reset();
    await list();
  }));
  return Object.assign(section, { refresh: list });
}
