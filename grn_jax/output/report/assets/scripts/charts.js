// Charts drawn by Plotly, and the `Chart` blocks of blocks.py.

import { palette } from "./data.js";
import { createElement, getElement } from "./dom.js";

const MAX_LEGEND_ENTRIES = 10;
export const LEGEND_LAYOUT = { orientation: "h", y: 1, yanchor: "bottom", traceorder: "normal" };

/** Plotly reads tags, templates and TeX in its labels, so names go in as character references. */
export const escapeLabel = (text) => text.replace(/[&<>$%]/g, (character) => `&#${character.charCodeAt(0)};`);

export function buildAxis(title, options = {}) {
  const text = { text: escapeLabel(title), font: { size: 12 }, standoff: 6 };
  return { title: text, gridcolor: "#eef1f4", zeroline: false, automargin: true, fixedrange: true, ...options };
}

const pendingCharts = new Map();

function drawPendingChart(element) {
  if (!pendingCharts.has(element)) return;
  // Plotly is slow to start, so its source stays inert until a chart is needed.
  if (!window.Plotly) document.body.append(createElement("script", {}, getElement("plotly-source").textContent));
  Plotly.react(element, ...pendingCharts.get(element), { responsive: true, displayModeBar: false, showTips: false });
  pendingCharts.delete(element);
  element.ariaBusy = false;
}

const chartObserver = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) if (isIntersecting) drawPendingChart(target);
});
addEventListener("beforeprint", () => {
  for (const element of pendingCharts.keys()) drawPendingChart(element);
});

/** The chart is drawn once `element` is in the viewport. */
export function drawChart(element, traces, layout) {
  const defaults = {
    font: { family: "system-ui, sans-serif", size: 11, color: palette.ink },
    margin: { l: 50, r: 10, t: 10, b: 42 },
    showlegend: false,
    hovermode: "closest",
  };
  pendingCharts.set(element, [traces, { ...defaults, ...layout }]);
  element.ariaBusy = true;
  // Observing anew reports an element that is already visible.
  chartObserver.unobserve(element);
  chartObserver.observe(element);
}

/** A line through `x` and `y`, over a band from `low` to `high` if those are given. */
export function buildLineTraces({ x, y, low, high, name = "" }, color) {
  const common = { x, mode: "lines", name: escapeLabel(name), legendgroup: name };
  const line = { ...common, y, line: { color, width: 1.5 } };
  if (!low) return [line];
  const border = { ...common, line: { width: 0 }, hoverinfo: "skip", showlegend: false };
  return [{ ...border, y: low }, { ...border, y: high, fill: "tonexty", fillcolor: `${color}33` }, line];
}

function buildScatterTraces({ x, y, name }, color) {
  return [{ x, y, name: escapeLabel(name), mode: "markers", marker: { color, size: 5, opacity: 0.6 } }];
}

export function drawChartBlocks() {
  for (const element of document.querySelectorAll("[data-chart]")) {
    const { groups, xTitle, yTitle, scatter, diagonal } = JSON.parse(element.dataset.chart);
    const buildTraces = scatter ? buildScatterTraces : buildLineTraces;
    const traces = groups.flatMap((group, index) => buildTraces(group, palette.groups[index % palette.groups.length]));
    const line = { color: palette.muted, width: 1 };
    drawChart(element, traces, {
      xaxis: buildAxis(xTitle),
      yaxis: buildAxis(yTitle),
      showlegend: groups.length > 1 && groups.length <= MAX_LEGEND_ENTRIES,
      legend: LEGEND_LAYOUT,
      shapes: diagonal
        ? [{ type: "line", x0: diagonal[0], y0: diagonal[0], x1: diagonal[1], y1: diagonal[1], line }]
        : [],
    });
  }
}
