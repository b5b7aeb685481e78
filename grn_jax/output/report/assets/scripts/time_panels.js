// Lines over time with one panel for each series, in a figure of the macro `time_panels` of report.html.

import { buildAxis, buildLineTraces, drawChart } from "./charts.js";
import { createElement } from "./dom.js";
import { design, pickValues } from "./samples.js";

const MIN_PANEL_WIDTH = 150;
const MAX_PANELS = 3;

/** Fill the figure's choice of series, and return the series named `seriesName`, or else the first that fit. */
export function chooseSeries(figure, rankedSeries, seriesName) {
  const requested = rankedSeries.find(({ name }) => name === seriesName);
  const select = figure.querySelector("select");
  select.replaceChildren(select.options[0], ...rankedSeries.map(({ title, name }) => new Option(title, name)));
  select.value = requested?.name ?? "";
  select.parentElement.hidden = rankedSeries.length < 2;
  figure.hidden = !rankedSeries.length;
  const panelCount = Math.min(MAX_PANELS, Math.floor(figure.clientWidth / MIN_PANEL_WIDTH)) || 1;
  return requested ? [requested] : rankedSeries.slice(0, panelCount);
}

function buildPanelTraces({ values, margin, color }, { points }) {
  const [x, y] = [design.times, values].map((column) => pickValues(column, points));
  const band = margin && { low: y.map((value) => value - margin), high: y.map((value) => value + margin) };
  const traces = buildLineTraces({ x, y, ...band }, color);
  const style = { mode: "lines+markers", marker: { size: 4 }, connectgaps: true };
  Object.assign(traces.at(-1), style, { hovertemplate: "%{x}: %{y:.1f}<extra></extra>" });
  return traces;
}

/** Each of `lines` has `values` by point, a `color`, the nodes of its `caption`, and perhaps a band's `margin`. */
export function drawTimePanels(figure, lines, visibleSeries, seriesCount, yTitle) {
  const layout = { grid: { rows: 1, columns: visibleSeries.length, xgap: 0.1 }, yaxis: buildAxis(yTitle) };
  const traces = visibleSeries.flatMap((series, panel) => {
    const suffix = panel ? panel + 1 : "";
    layout[`xaxis${suffix}`] = buildAxis(design.timeTitle, { showgrid: false, tickangle: 0, nticks: 4 });
    return lines.flatMap((line) => buildPanelTraces(line, series)).map((trace) => ({ ...trace, xaxis: `x${suffix}` }));
  });
  // Titles in HTML wrap, where Plotly's would overlap.
  const titles = seriesCount > 1 ? visibleSeries.map(({ title }) => createElement("span", {}, title)) : [];
  figure.querySelector(".series-titles").replaceChildren(...titles);
  drawChart(figure.querySelector(".panels"), traces, layout);
  const entries = lines.flatMap(({ color, caption }) => [
    " and ",
    createElement("i", { class: "key", style: `background: ${color}` }),
    ...caption,
  ]);
  const share = visibleSeries.length < seriesCount ? `, in ${visibleSeries.length} of ${seriesCount} series` : "";
  figure.querySelector("figcaption").replaceChildren(...entries.slice(1), `${share}.`);
}
