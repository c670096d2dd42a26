// Figures as a person reads them. A field's name tells its unit.

export const isShare = (name) => /efficiency|accuracy|utilization|share|spread/i.test(name);
export const isDuration = (name) => /seconds/i.test(name);
export const isDecimal = (name) => ["quantity", "rate", "amount", "total"].includes(name);
export const isEnd = (name) => ["end", "until"].includes(name);
const isMoment = (name) => /^(start|end|at|since|until)$|At$/.test(name);

export const UNKNOWN = "–";

const places = (digits) => ({ minimumFractionDigits: digits, maximumFractionDigits: digits });
const COUNT = /^(jobs|total|active|running|waitingJobs$|waitingJobs\w*Max)|^(cores|nodes|gpus)$/;

/** Null is unknown, and never looks like 0. */
export function shown(name, value) {
  if (value === null || value === undefined) return UNKNOWN;
  if (Array.isArray(value)) return value.join(", ");
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (isEnd(name) && local(value).endsWith(" 00:00")) return lastDay(value);
  if (isMoment(name)) return local(value).replace(/ 00:00$/, "");
  if (isDecimal(name) && typeof value === "string") return decimal(value);
  if (typeof value === "string") return value;
  if (isShare(name)) return `${(100 * value).toLocaleString("en", places(1))} %`;
  if (isDuration(name)) return duration(value);
  if (/^cost/.test(name)) return value.toLocaleString("en", places(2));
  const whole = Number.isInteger(value) && (COUNT.test(name) || !/hours|Mean/i.test(name));
  // Rounding must not turn a little into nothing.
  if (value && Math.abs(value) < 0.05) return value.toLocaleString("en", { maximumSignificantDigits: 2 });
  return value.toLocaleString("en", places(whole ? 0 : 1));
}

/** The clock of the report's zone, whatever the browser's. */
export const local = (moment) => moment.slice(0, 16).replace("T", " ");

/** An end is not included, so one at midnight names the day after the last. */
export const lastDay = (end) => new Date(Date.parse(`${end.slice(0, 19)}Z`) - 1).toISOString().slice(0, 10);

/** Money is grouped as text, since a float would round it. */
export const decimal = (text) => text.replace(/\d+/, (whole) => BigInt(whole).toLocaleString("en"));

/** Of amounts that have the same decimals, as those of one currency do. */
export function sumOf(amounts) {
  const decimals = amounts[0].split(".")[1]?.length ?? 0;
  const smallestUnits = amounts.reduce((sum, amount) => sum + Number(amount.replace(".", "")), 0);
  return (smallestUnits / 10 ** decimals).toFixed(decimals);
}

/** XXX is the code for no currency. */
export const money = (amount, currency) => `${decimal(amount)} ${currency.replace("XXX", "")}`.trim();

/** How a figure differs from an earlier one. A share differs by points. */
export function changeOf(name, now, before) {
  if (now === null || before === null || before === undefined || !(before || isShare(name))) return UNKNOWN;
  const change = 100 * (isShare(name) ? now - before : now / before - 1);
  const signed = change.toLocaleString("en", { ...places(1), signDisplay: "exceptZero" });
  return `${signed} ${isShare(name) ? "points" : "%"}`;
}

function duration(exact) {
  const seconds = Math.round(exact), minutes = Math.round(exact / 60);
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(minutes / 60).toLocaleString("en")} h ${minutes % 60} min`;
}
