// How long jobs ran and waited, and how large they were.

import { state } from "../address.js";
import { COLOURS, GREY, chart } from "../chart.js";
import { choice, controls, filters } from "../controls.js";
import { note } from "../dom.js";
import { shown } from "../format.js";
import { WARNINGS, panel, rows, total } from "../panel.js";
import { span } from "../span.js";
import { label } from "../vocabulary.js";
import { COMPARISONS, comparedWith, lacks, notGiven, nothingUsed, previous } from "./usage.js";

const MEASURES = ["jobsEnded", "coreHours", "gpuHours", "wastedCoreHours"];
const RANGES = { runTime: "Run time", waitTime: "Wait", jobSize: "Cores" };

export function distributions(clusters) {
  const time = span(clusters), { where, control } = filters(time.during);
  const measure = MEASURES.find((each) => each === state().get("measure")) ?? MEASURES[0];
  const compare = time.hasEnds ? state().get("compare") : null, before = compare ? [previous(measure)] : [];
  return [
    controls(time.control, choice("measure", "Measure", MEASURES, measure),
      time.hasEnds && choice("compare", "Compare with", COMPARISONS, compare ?? ""), control),
    Object.entries(RANGES).map(([range, title]) => panel(`${label(measure)} by ${label(range).toLowerCase()}`, {
      report: "usage",
      args: { during: time.during, groupBy: [range], where, compare },
      select: [rows(range, measure, before), total("coreHours", before), WARNINGS],
      rest: { measures: [measure] },
    }, (answer) => histogram(answer, range, title, measure, compare))),
  ];
}

/** 00:05:00-00:30:00 is "5 min to 30 min". */
function spoken(range) {
  const part = (clock) => {
    const [hours, minutes, seconds] = clock.split(":").map(Number);
    return hours ? `${hours} h` : minutes ? `${minutes} min` : `${seconds} s`;
  };
  return range.replace(/\d+:\d+:\d+/g, part).replace("-", " to ").replace("+", " or more");
}

function histogram(answer, range, title, measure, compare) {
  if (lacks(answer, measure)) return note(notGiven(measure));
  const start = (row) => parseInt(row[range].replaceAll(":", ""));
  const known = answer.rows.filter((row) => row[range] !== null).sort((a, b) => start(a) - start(b));
  const outside = answer.rows.find((row) => row[range] === null)?.[measure];
  const left = outside > 0 && note(`${label(measure)} in no range: ${shown(measure, outside)}. `,
    "Those jobs never started, or their records do not tell.");
  if (!known.length) return left || note(nothingUsed(answer));
  const trace = (name, colour, valueOf) => ({
    type: "bar",
    name,
    x: known.map((row) => spoken(row[range])),
    y: known.map(valueOf),
    hovertext: known.map((row) => `${name}, ${spoken(row[range])}: ${shown(measure, valueOf(row))}`),
    hoverinfo: "text",
    marker: { color: colour },
  });
  const traces = [trace("This period", COLOURS[0], (row) => row[measure])];
  if (compare) traces.push(trace("Before", GREY, (row) => row.previous?.[measure] ?? null));
  const axes = { xaxis: { type: "category", title: { text: title } }, yaxis: { title: { text: label(measure) } } };
  return [chart(`${label(measure)} by ${title}`, traces, { height: 280, ...axes }), comparedWith(answer.total), left];
}
