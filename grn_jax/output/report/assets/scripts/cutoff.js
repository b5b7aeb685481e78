// Which pairs are links, by the rules of `correct_interference` and `select_links`.

import { hasPriorNetwork, pairs, payload } from "./data.js";
import { formatPercent } from "./format.js";

/** The lowest probability at which the links' mean of 1 - probability is at most `rate`. */
function findFdrThreshold(rate) {
  const free = pairs.filter((pair) => !pair.forced);
  let [threshold, expectedFalse] = [Infinity, 0];
  for (let index = 0; index < free.length; index++) {
    const { probability } = free[index];
    expectedFalse += 1 - probability;
    if (expectedFalse / (index + 1) > rate + 1e-12) break;
    if (free[index + 1]?.probability !== probability) threshold = probability;
  }
  return threshold;
}

/** The view's cut-off, or the run's where the view has no valid one. */
export function resolveCutoff(view) {
  const [fdr, threshold] = [view.fdr, view.threshold].map(Number.parseFloat);
  let { rule, level } = payload.cutoff;
  if (fdr >= 0 && fdr <= 1) [rule, level] = ["fdr", fdr];
  else if (threshold > 0 && threshold <= 1) [rule, level] = ["threshold", threshold];
  return {
    rule,
    level,
    threshold: rule === "fdr" ? findFdrThreshold(level) : level,
    isOriginal: rule === payload.cutoff.rule && level === payload.cutoff.level,
  };
}

/** "forced", "alpha", "beta", or "candidate" for a pair below the cut-off. */
export function getLinkType(pair, { rule, threshold }) {
  if (pair.forced) return "forced";
  if (pair.probability >= threshold) return "alpha";
  return rule === "threshold" && pair.conditional >= threshold ? "beta" : "candidate";
}

/** With a prior network, "known" for its pairs and "new" for other links. Empty otherwise, and if forced. */
export function getPriorStatus(pair, cutoff) {
  if (!hasPriorNetwork || pair.forced) return "";
  if (pair.isKnown) return "known";
  return getLinkType(pair, cutoff) === "candidate" ? "" : "new";
}

export function describeCutoff({ rule, level }) {
  return rule === "fdr" ? `a false discovery rate of ${formatPercent(level)}` : `a probability of ${level} or more`;
}

/** Whether pairs that the page omits could pass the cut-off. */
export function isTruncated({ rule, threshold }) {
  return threshold <= payload.omitted[rule === "fdr" ? "probability" : "corrected"];
}
