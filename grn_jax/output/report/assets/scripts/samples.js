// The points of the data: those of time series, and single samples (steady states, knockout panels).

import { escapeLabel } from "./charts.js";
import { genes, payload } from "./data.js";

const TIME_COURSE = 0;
const KIND_SYMBOLS = ["circle", "diamond-open", "square-open"];
const MAX_NAMED_KNOCKOUTS = 3;

export const { design } = payload;
export const allPoints = [...design.kinds.keys()];
const singlePoints = allPoints.filter((point) => design.kinds[point] !== TIME_COURSE);
export const hasSingleSamples = singlePoints.length > 0;

/** Each time series' name, its title and the indices of its points. */
export const timeSeries = [...Map.groupBy(allPoints, (point) => design.series[point])]
  .filter(([, points]) => design.kinds[points[0]] === TIME_COURSE)
  .map(([index, points]) => ({ name: design.seriesNames[index], title: formatSeriesName(index), points }));

function formatSeriesName(index) {
  const name = design.seriesNames[index];
  return /^\d+$/.test(name) ? `Series ${name}` : name;
}

export const pickValues = (values, points) => points.map((point) => values[point]);

/** The hover text of a point. */
export function describePoint(point) {
  const parts = [formatSeriesName(design.series[point])];
  if (design.kinds[point] === TIME_COURSE)
    parts.push(`${design.timeTitle.toLowerCase()} ${Number(design.times[point].toPrecision(6))}`);
  const labels = (design.knockouts[point] ?? []).map((index) => genes[index].label);
  const remainder = labels.length > MAX_NAMED_KNOCKOUTS ? " and others" : "";
  if (labels.length) parts.push(`${labels.slice(0, MAX_NAMED_KNOCKOUTS).join(", ")}${remainder} knocked out`);
  return escapeLabel(parts.join(", "));
}

export const TIME_COURSE_GROUP = { name: design.kindNames[TIME_COURSE], symbol: KIND_SYMBOLS[TIME_COURSE] };

/** The single samples by kind, with a marker symbol each. The knockouts of `regulator` are a last group. */
export function groupSingleSamples(regulator) {
  const groups = design.kindNames.map((name, kind) => ({ name, symbol: KIND_SYMBOLS[kind], points: [] }));
  groups.push({ name: "regulator knocked out", symbol: "x", points: [] });
  for (const point of singlePoints) {
    groups.at(design.knockouts[point]?.includes(regulator.index) ? -1 : design.kinds[point]).points.push(point);
  }
  return groups.filter(({ points }) => points.length);
}
