// The selected pair's evidence, in words.

import { getLinkType, getPriorStatus } from "./cutoff.js";
import { payload } from "./data.js";
import { createElement, getElement } from "./dom.js";
import { drawEvidenceCharts } from "./evidence_charts.js";
import { formatDecimal, formatProbability, SIGN_SYMBOLS, SIGN_VERBS } from "./format.js";
import { loadLinkData } from "./link_data.js";
import { createGeneLink, createRegulatorLabel } from "./navigation.js";
import { skipUnchanged, updateView } from "./view.js";

const MAX_NAMED_LOOK_ALIKES = 5;
const PRIOR_SENTENCES = {
  known: "The prior network has this link, and the probability includes that support.",
  new: "This link is new: the prior network does not have it.",
};

export const selectPair = ({ regulator, target }) => updateView({ regulator: regulator.name, target: target.name });

/** Scroll to the evidence unless its title is in the upper part of the window. */
export function revealEvidence() {
  const { top } = getElement("evidence-title").getBoundingClientRect();
  const toolbarBottom = Math.max(0, getElement("toolbar").getBoundingClientRect().bottom);
  if (top < toolbarBottom || top > innerHeight / 2) getElement("evidence").scrollIntoView();
}

function describeProbability(pair, cutoff) {
  if (pair.forced) return "";
  const error = pair.mcse === null ? "" : ` (± ${formatDecimal(pair.mcse)} from the calculation)`;
  const verdict = getLinkType(pair, cutoff) === "candidate" ? ", which is below the cut-off" : "";
  return `The probability of this link is ${formatProbability(pair.probability, cutoff.threshold)}${error}${verdict}. `;
}

function describeSign({ sign, isNonMonotone, activationProbability }) {
  if (isNonMonotone) return " The response is non-monotone, so the link has no sign.";
  if (activationProbability === null) return " Its sign is unclear: too few draws have the link.";
  const verdict = sign === "unsigned" ? ", and its sign is unclear" : "";
  return ` The probability that it activates is ${formatDecimal(activationProbability, 2)}${verdict}.`;
}

function describeEffect(pair) {
  if (pair.effect === null) return [];
  return [
    "Given the link, one standard deviation more of ",
    createGeneLink(pair.regulator),
    pair.regulator.hasActivity ? "'s activity" : "",
    ` ${pair.hasNegativeEffect ? "lowers" : "raises"} ${payload.equation.responseName} of `,
    createGeneLink(pair.target),
    ` by about ${formatDecimal(Math.abs(pair.effect))} standard deviations.`,
    describeSign(pair),
  ];
}

function describeLookAlikes({ regulator, target, conditional }, cutoff) {
  const others = regulator.cluster.filter((gene) => gene !== regulator && gene !== target);
  const names = others.slice(0, MAX_NAMED_LOOK_ALIKES).flatMap((gene) => [", ", createGeneLink(gene)]);
  const omittedCount = others.length - MAX_NAMED_LOOK_ALIKES;
  return [
    createGeneLink(regulator),
    " looks like ",
    ...names.slice(1),
    omittedCount > 0 ? ` and ${omittedCount} more` : "",
    `. With ${others.length > 1 ? "those" : "that gene"} ruled out, the probability is `,
    `${formatProbability(conditional, cutoff.threshold)}.`,
  ];
}

function describePair(pair, { cutoff, rows }, linkData) {
  const omitted = linkData ? "partial residuals and fitted curves" : "time courses and fitted curves";
  const priorStatus = getPriorStatus(pair, cutoff);
  const paragraphs = [
    [pair.forced, "note", "This link was forced on. It is an assumption of the run, not a finding."],
    [true, undefined, describeProbability(pair, cutoff), ...describeEffect(pair)],
    pair.conditional !== null && pair.regulator.cluster ? [true, undefined, ...describeLookAlikes(pair, cutoff)] : [],
    [priorStatus, undefined, PRIOR_SENTENCES[priorStatus]],
    [
      pair.isKnown && pair.regulator.hasActivity,
      "note",
      "The charts overstate this link: the activity in them was estimated partly from this target. The probability rests on an activity estimated without it.",
    ],
    [pair.doubtful, "warning", "The chains disagree on this link. Do not rely on its probability."],
    [linkData?.contradictsSign, "note", "The points below do not show the stated sign by themselves."],
    [!rows.includes(pair), "quiet", "The current cut-off, search or filters leave this pair out of the table."],
    [
      !linkData?.residuals,
      "quiet",
      `To limit its size, this page has the ${omitted} of the more probable pairs only. grn.plot.response draws any link's curve.`,
    ],
  ];
  return paragraphs
    .filter(([applies]) => applies)
    .map(([, style, ...content]) => createElement("p", { class: style }, ...content));
}

const updateCharts = skipUnchanged(drawEvidenceCharts);

const drawEvidence = skipUnchanged((view, selection, pair) => {
  getElement("evidence").hidden = !pair;
  if (!pair) return;
  const linkData = loadLinkData(pair);
  const arrow = createElement(
    "span",
    { role: "img", "aria-label": SIGN_VERBS[pair.sign] },
    ` ${SIGN_SYMBOLS[pair.sign]} `,
  );
  getElement("evidence-title").replaceChildren(
    ...createRegulatorLabel(pair.regulator),
    arrow,
    createGeneLink(pair.target),
  );
  getElement("evidence-text").replaceChildren(...describePair(pair, selection, linkData));
  updateCharts([pair.index, view.series], pair, linkData, view.series);
});

export function renderEvidence(view, selection, pair) {
  drawEvidence([selection.key, pair?.index, view.series], view, selection, pair);
}
