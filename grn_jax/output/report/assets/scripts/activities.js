// The section of activities: one regulator over time, and in the single samples.

import { buildAxis, drawChart, LEGEND_LAYOUT } from "./charts.js";
import { genes, palette, payload } from "./data.js";
import { getElement } from "./dom.js";
import { loadActivity, loadTranscript, rankSeries, sumCrossProducts } from "./link_data.js";
import { createGeneLink } from "./navigation.js";
import { describePoint, groupSingleSamples, hasSingleSamples, pickValues } from "./samples.js";
import { chooseSeries, drawTimePanels } from "./time_panels.js";
import { skipUnchanged } from "./view.js";

const activityRegulators = payload.activityOrder.map((index) => genes[index]);

function drawActivityOverTime(regulator, activity, seriesName) {
  const figure = getElement("activity-courses");
  const rankedSeries = rankSeries((points) => sumCrossProducts(activity.values, activity.values, points));
  const visibleSeries = chooseSeries(figure, rankedSeries, seriesName);
  if (!visibleSeries.length) return;
  const caption = ["The activity of ", createGeneLink(regulator), " (90% band)"];
  const lines = [{ ...activity, color: palette.activityLine, caption }];
  const transcript = loadTranscript(regulator);
  if (transcript) lines.push({ ...transcript, color: palette.muted, caption: ["its own transcript"] });
  drawTimePanels(figure, lines, visibleSeries, rankedSeries.length, "Level (s.d.)");
}

function drawActivityBySample(regulator, { values, margin }) {
  const groups = groupSingleSamples(regulator);
  const ordered = groups.flatMap(({ points }) => points).sort((first, second) => values[first] - values[second]);
  const ranks = new Map(ordered.map((point, rank) => [point, rank + 1]));
  const traces = groups.map(({ points, name, symbol }) => ({
    x: points.map((point) => ranks.get(point)),
    y: pickValues(values, points),
    text: points.map(describePoint),
    name,
    mode: "markers",
    hoverinfo: "text",
    marker: { size: 7, symbol, color: palette.ink },
    error_y: { type: "constant", value: margin, width: 0, thickness: 1, color: palette.activityLine },
  }));
  drawChart(getElement("activity-samples-chart"), traces, {
    xaxis: buildAxis("Sample, by rising activity", { showgrid: false }),
    yaxis: buildAxis("Activity (s.d.)"),
    showlegend: true,
    legend: LEGEND_LAYOUT,
  });
}

const drawActivity = skipUnchanged((regulator, seriesName) => {
  const activity = loadActivity(regulator);
  drawActivityOverTime(regulator, activity, seriesName);
  if (hasSingleSamples) drawActivityBySample(regulator, activity);
});

export function initializeActivities() {
  if (!getElement("activities")) return;
  getElement("activity").append(...activityRegulators.map(({ label, name }) => new Option(label, name)));
  getElement("activity-samples").hidden = !hasSingleSamples;
  const totalCount = genes.filter(({ hasActivity }) => hasActivity).length;
  getElement("omitted-activities").hidden = activityRegulators.length === totalCount;
}

/** Show the regulator that was chosen, or else the searched gene, or else the first. */
export function renderActivities(view, { gene }) {
  if (!activityRegulators.length) return;
  const regulator =
    activityRegulators.find(({ name }) => name === view.activity) ??
    (activityRegulators.includes(gene) ? gene : activityRegulators[0]);
  getElement("activity").value = regulator.name;
  drawActivity([regulator.index, view.activitySeries], regulator, view.activitySeries);
}
