// The selected pair's charts: the time courses, and the partial residuals with the fitted curve.

import { buildAxis, buildLineTraces, drawChart, LEGEND_LAYOUT } from "./charts.js";
import { palette, payload } from "./data.js";
import { getElement } from "./dom.js";
import { getSignColor } from "./graph_style.js";
import { createGeneLink } from "./navigation.js";
import { describePoint, groupSingleSamples, hasSingleSamples, pickValues, TIME_COURSE_GROUP } from "./samples.js";
import { chooseSeries, drawTimePanels } from "./time_panels.js";

function drawTimeCourses(pair, { courses, rankedSeries }, visibleSeries) {
  const { hasActivity } = pair.regulator;
  const lines = [
    {
      ...courses[0],
      color: palette.ink,
      caption: hasActivity
        ? ["The activity of ", createGeneLink(pair.regulator), " (90% band)"]
        : [createGeneLink(pair.regulator)],
    },
    { ...courses[1], color: getSignColor(pair), caption: [createGeneLink(pair.target), " as measured"] },
  ];
  const yTitle = hasActivity ? "Level (s.d.)" : "Expression (s.d.)";
  drawTimePanels(getElement("courses"), lines, visibleSeries, rankedSeries.length, yTitle);
}

function drawResiduals(pair, { residuals, curve, rankedSeries }, visibleSeries) {
  const color = getSignColor(pair);
  const buildPoints = ({ points, name, symbol }, marker, showlegend = true) => ({
    x: pickValues(residuals.x, points),
    y: pickValues(residuals.y, points),
    text: points.map(describePoint),
    name,
    showlegend,
    mode: "markers",
    hoverinfo: "text",
    marker: { size: 5, symbol, ...marker },
  });
  const joinSeries = (list) => ({ ...TIME_COURSE_GROUP, points: list.flatMap(({ points }) => points) });
  const otherSeries = rankedSeries.filter((series) => !visibleSeries.includes(series));
  const traces = [
    buildPoints(joinSeries(otherSeries), { color: palette.muted, opacity: 0.5 }, false),
    buildPoints(joinSeries(visibleSeries), { color }),
    ...groupSingleSamples(pair.regulator).map((group) => buildPoints(group, { color: palette.ink, size: 7 })),
    ...(curve ? buildLineTraces(curve, color) : []).map((trace) => ({ ...trace, showlegend: false })),
  ];
  const { xTitle, yTitle, caption } = payload.equation;
  const { hasActivity } = pair.regulator;
  drawChart(getElement("residual-chart"), traces, {
    xaxis: buildAxis(hasActivity ? "Regulator's activity (s.d.)" : xTitle),
    yaxis: buildAxis(yTitle),
    showlegend: hasSingleSamples,
    legend: LEGEND_LAYOUT,
  });
  getElement("residual-caption").textContent = [
    caption,
    otherSeries.length ? "Grey points are from the other series." : "",
    curve
      ? "The line is the fitted response, with its 90% band."
      : "There is no fitted curve, because no stored draw has this link.",
  ].join(" ");
}

export function drawEvidenceCharts(pair, linkData, seriesName) {
  const visibleSeries = chooseSeries(getElement("courses"), linkData?.rankedSeries ?? [], seriesName);
  getElement("residuals").hidden = !linkData?.residuals;
  if (visibleSeries.length) drawTimeCourses(pair, linkData, visibleSeries);
  if (linkData?.residuals) drawResiduals(pair, linkData, visibleSeries);
}
