import { el } from "./dom.js";
import { isDuration, isShare, local, shown } from "./format.js";

// These stay apart in light and dark, and for most people with colour blindness.
export const COLOURS = ["#3b7dd8", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8f6fd6", "#b8b02a"];
// For more groups than that. Pointing at one names it.
export const MANY_COLOURS = [
  ...COLOURS, "#27548f", "#a86f00", "#0b6b52", "#96456f", "#a5d3ee", "#f0a070", "#c3b1ee", "#dcd77a",
  "#6fd0b0", "#e8b5d2", "#8c6d4f", "#5c4496",
];
export const GREY = "#8b949e";

/** Plotly reads markup in any label. */
export const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

const DOUBLE_CLICK_MS = 350;
// A finger on a chart must scroll the page, so only a mouse zooms.
export const canZoom = () => !matchMedia("(pointer: coarse)").matches;

const config = () => ({
  responsive: true,
  displaylogo: false,
  showSendToCloud: false,
  doubleClickDelay: DOUBLE_CLICK_MS,
  doubleClick: "reset",
  modeBarButtons: [["resetScale2d", "toImage"]],
  ...(!canZoom() && { displayModeBar: false }),
});

// Plotly needs the element's size, and holds on to it until it is purged.
customElements.define("corehours-chart", class extends HTMLElement {
  connectedCallback() { this.draw(); }
  disconnectedCallback() { Plotly.purge(this.firstChild); }
});

export function chart(about, traces, { xaxis, yaxis, ...layout } = {}, onclick = null) {
  const plot = el("div"), element = el("corehours-chart", { role: "figure", "aria-label": about }, plot);
  element.draw = () => {
    const style = getComputedStyle(document.body), line = style.getPropertyValue("--line");
    const axis = { automargin: true, gridcolor: line, zerolinecolor: line, linecolor: line, fixedrange: !canZoom() };
    Plotly.newPlot(plot, traces, {
      height: 320,
      margin: { l: 10, r: 10, t: 24, b: 10 },
      font: { family: style.fontFamily, color: style.color, size: 12 },
      paper_bgcolor: "transparent",
      plot_bgcolor: "transparent",
      modebar: { bgcolor: "transparent", color: GREY, activecolor: style.color },
      colorway: COLOURS,
      hovermode: "closest",
      dragmode: canZoom() && "zoom",
      hoverlabel: { namelength: -1 },
      legend: { orientation: "h", traceorder: "normal", yref: "container", y: 0, yanchor: "bottom" },
      xaxis: { ...axis, showgrid: false, ...xaxis },
      yaxis: { ...axis, ...yaxis },
      ...layout,
    }, config());
    if (onclick) onSingleClick(plot, onclick);
  };
  return element;
}

/** A double click zooms out, and Plotly reports its first half as a click. */
function onSingleClick(plot, onclick) {
  let pause;
  plot.on("plotly_click", ({ points: [point], event }) => {
    clearTimeout(pause);
    if (!(event.detail > 1)) pause = setTimeout(() => plot.isConnected && onclick(point), DOUBLE_CLICK_MS);
  });
  plot.on("plotly_doubleclick", () => clearTimeout(pause));
}

/**
 * Series are { name, rows, field, colour }, all of one unit. Only what adds up may be stacked.
 * `onclick` gets the row.
 */
export function overTime(title, series, { stacked = false, onclick = null, range = undefined } = {}) {
  const unit = series[0]?.field ?? "";
  const traces = series.map(({ name, rows, field, colour }) => ({
    name: plain(name),
    x: rows.map((row) => local(row.start)),
    y: rows.map((row) => (row[field] !== null && isDuration(field) ? row[field] / 60 : row[field])),
    hovertext: rows.map((row) => `${plain(name)}<br>${shown("start", row.start)}: ${shown(field, row[field])}`),
    hoverinfo: "text",
    marker: { color: colour, size: 5 },
    ...(stacked
      ? { type: "bar" }
      : { type: "scatter", mode: rows.length > 100 ? "lines" : "lines+markers", line: { color: colour, width: 1.5 } }),
  }));
  const yaxis = {
    title: { text: plain(title) + (isDuration(unit) ? " (minutes)" : "") },
    rangemode: "tozero",
    tickformat: isShare(unit) ? "~%" : undefined,
    range,
  };
  const xaxis = { type: "date", ...extent(traces.flatMap(({ x }) => x)) };
  // Room for the legend, whose entries are some 110 pixels wide.
  const height = 300 + 20 * Math.ceil((110 * series.length) / Math.min(innerWidth - 60, 1300));
  const layout = { height, barmode: "stack", showlegend: series.length > 1, xaxis, yaxis };
  const clicked = onclick && ((point) => onclick(series[point.curveNumber].rows[point.pointNumber]));
  return chart(`${title} over time`, traces, layout, clicked);
}

/** The same for bars and lines, so that charts line up; and with few buckets, no tick that falls between them. */
function extent(starts) {
  const own = [...new Set(starts)].sort(), times = own.map((start) => Date.parse(`${start.replace(" ", "T")}Z`));
  const half = (times.at(-1) - times[0]) / (times.length - 1) / 2 || 43_200_000;
  const range = [times[0] - half, times.at(-1) + half].map((time) => local(new Date(time).toISOString()));
  return { range, ...(own.length <= 3 && { tickvals: own, ticktext: own.map((start) => shown("start", start)) }) };
}
