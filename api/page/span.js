// The span of time that a view asks about.

import { state } from "./address.js";
import { choice, typed } from "./controls.js";
import { lastDay } from "./format.js";

const DAY_MS = 86_400_000;
// Each with its title, and roughly its days.
const PERIODS = {
  today: ["Today", 1],
  "last-7d": ["Last 7 days", 7],
  "last-30d": ["Last 30 days", 30],
  "this-month": ["This month", 31],
  "last-month": ["Last month", 31],
  "this-quarter": ["This quarter", 92],
  "last-quarter": ["Last quarter", 92],
  "last-12m": ["Last 12 months", 365],
  "this-year": ["This year", 365],
  "last-year": ["Last year", 365],
  "this-fiscal-year": ["This fiscal year", 365],
  "last-fiscal-year": ["Last fiscal year", 365],
  all: ["All that is stored"],
  dates: ["Dates …"],
};
export const ALL_TIME = { period: "all", since: null, through: null };
const DATES = [{ id: "since", title: "First day", type: "date" }, { id: "through", title: "Last day", type: "date" }];

/** Gives `during`, its controls and an interval that suits it. Old data is shown whole, not as an empty month. */
export function span(clusters, usual = "last-30d") {
  const ends = clusters.flatMap(({ coverage }) => coverage.flatMap(({ since, until }) => [since, until]));
  const first = Math.min(...ends.map(Date.parse)), last = Math.max(...ends.map(Date.parse));
  const since = state().get("since"), through = state().get("through");
  const isOld = ends.length && last < Date.now() - 30 * DAY_MS;
  const period = since || through ? "dates" : state().get("period") ?? (isOld ? "all" : usual);
  const days = PERIODS[period]?.[1] ?? ((Date.parse(through) + DAY_MS || last) - (Date.parse(since) || first)) / DAY_MS;
  const titles = Object.entries(PERIODS).map(([name, [title]]) => [name, title]);
  return {
    hasEnds: period === "dates" ? Boolean(since && through) : period !== "all",
    days,
    isAll: period === "all",
    during: period === "all" ? {} : period === "dates" ? { since, through } : { period },
    interval: days <= 2 ? "hour" : days <= 100 ? "day" : days <= 300 ? "week" : "month",
    control: [
      choice("period", "Period", titles, period, { since: null, through: null }),
      period === "dates" && typed(DATES),
    ],
  };
}

/** The changes to the address that narrow it to one bucket's days. */
export const narrowedTo = ({ start, end }) =>
  ({ period: null, interval: null, since: start.slice(0, 10), through: lastDay(end) });
