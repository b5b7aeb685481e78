// One pair's time courses and partial residuals, and the series in which the link acts.

import { decodeValues, payload } from "./data.js";
import { allPoints, timeSeries } from "./samples.js";

/** The sum of the products of deviations from the mean, over the `points` that have both values. */
export function sumCrossProducts(x, y, points) {
  const complete = points.filter((point) => x[point] !== null && y[point] !== null);
  const sumOver = (getValue) => complete.reduce((sum, point) => sum + getValue(point), 0);
  const meanX = sumOver((point) => x[point]) / complete.length;
  return sumOver((point) => (x[point] - meanX) * y[point]);
}

/** The time series by descending `computeScore(points)`. */
export function rankSeries(computeScore) {
  const scores = new Map(timeSeries.map((series) => [series, computeScore(series.points)]));
  return timeSeries.toSorted((first, second) => scores.get(second) - scores.get(first));
}

/** The gene's measured `values` by point, or undefined if the page omits them. */
export function loadTranscript({ index }) {
  const encoded = payload.timeCourses[index];
  return encoded && { values: decodeValues(encoded) };
}

/** The regulator's activity as `values` by point and its band's `margin`, or undefined if the page omits it. */
export function loadActivity({ index }) {
  const encoded = payload.activities[index];
  return encoded && { values: decodeValues(encoded.values), margin: encoded.margin };
}

/** Undefined if the page has no time courses of the pair; `residuals` and `curve` are optional. */
export function loadLinkData(pair) {
  const loadRegulator = pair.regulator.hasActivity ? loadActivity : loadTranscript;
  const courses = [loadRegulator(pair.regulator), loadTranscript(pair.target)];
  if (!courses.every(Boolean)) return undefined;
  const fit = payload.fits[pair.index];
  const residuals = fit && { x: decodeValues(fit.x), y: decodeValues(fit.y) };
  const sign = pair.hasNegativeEffect ? -1 : 1;
  const computeSupport = (points) =>
    residuals
      ? sign * sumCrossProducts(residuals.x, residuals.y, points)
      : Math.abs(sumCrossProducts(courses[0].values, courses[1].values, points));
  return {
    courses,
    residuals,
    curve:
      fit?.curve && Object.fromEntries(Object.entries(fit.curve).map(([key, values]) => [key, decodeValues(values)])),
    rankedSeries: rankSeries(computeSupport),
    contradictsSign: Boolean(residuals) && pair.sign !== "unsigned" && computeSupport(allPoints) < 0,
  };
}
