// The counts at the current cut-off, and the hubs.

import { describeCutoff, getLinkType, isTruncated } from "./cutoff.js";
import { genes, hasPriorNetwork, pairs, payload } from "./data.js";
import { createElement, fitTables, getElement, showMessage } from "./dom.js";
import { formatCount, formatDecimal, formatInteger, formatProbability } from "./format.js";
import { createRegulatorLabel } from "./navigation.js";

const MAX_BAR_WIDTH = 90;

function renderCounts({ cutoff, links }, { alpha = [], beta = [], forced = [] }) {
  const isLinked = new Uint8Array(genes.length);
  for (const link of links) {
    if (!link.forced) isLinked[link.regulator.index] = isLinked[link.target.index] = 1;
  }
  const doubtfulCount = links.filter((link) => link.doubtful).length;
  const knownCount = links.filter((link) => link.isKnown && !link.forced).length;
  const isFdr = cutoff.rule === "fdr";
  const lowest = isFdr && alpha.length > 0 && formatProbability(cutoff.threshold, cutoff.threshold);
  const counts = [
    [
      "alpha",
      alpha.length,
      `α-links, at ${describeCutoff(cutoff)}${lowest ? `, down to a probability of ${lowest}` : ""}`,
    ],
    !isFdr && ["beta", beta.length, "β-links, which regulators that look alike hid from each other"],
    hasPriorNetwork && ["new", alpha.length + beta.length - knownCount, "of these links are new"],
    hasPriorNetwork && [
      "known",
      knownCount,
      `are known, of the prior network's ${formatCount(payload.knownPairCount, "link")} in this run`,
    ],
    forced.length > 0 && [
      "forced",
      forced.length,
      "forced on: assumptions, which the other counts and the hubs leave out",
    ],
    doubtfulCount > 0 && ["doubtful", doubtfulCount, "of the links are doubtful: the chains disagree on them"],
    ["genes", isLinked.reduce((sum, flag) => sum + flag, 0), `of ${formatCount(genes.length, "gene")} have a link`],
  ];
  const createCount = ([name, number, text]) =>
    createElement("div", {}, createElement("b", { id: `${name}-count` }, formatInteger(number)), " ", text);
  getElement("counts").replaceChildren(...counts.filter(Boolean).map(createCount));
}

function describeFalseLinks(alpha) {
  if (!alpha.length || payload.onlyRanks) return "";
  const expected = alpha.reduce((sum, link) => sum + 1 - link.probability, 0);
  const amount = expected < 1 ? "fewer than one" : `about ${formatInteger(Math.round(expected))}`;
  return `The model expects ${amount} of the ${formatCount(alpha.length, "α-link")} to be false.
    Real data never suit a model fully, so expect more.`;
}

function renderHubs(linksByRegulator) {
  const { hubs } = payload;
  const table = getElement("hub-table");
  const targetCounts = hubs.map((hub) => linksByRegulator.get(genes[hub.gene])?.length ?? 0);
  const createNumber = (label, text) => createElement("td", { "data-label": label, class: "number" }, text);
  const rows = hubs.map((hub, index) => {
    const width = Math.round((MAX_BAR_WIDTH * targetCounts[index]) / Math.max(1, ...targetCounts));
    const bar = createElement("span", { class: "bar", style: `width: ${width}px` });
    const row = createElement("tr");
    row.append(
      createElement("td", {}, ...createRegulatorLabel(genes[hub.gene]), hub.isSharedTrend ? " (shared trend)" : ""),
      createElement("td", { "data-label": "Targets" }, bar, formatInteger(targetCounts[index])),
      createNumber("Expected", formatDecimal(hub.expectedTargets, 1)),
      createNumber("90% interval", `${formatInteger(hub.low)} to ${formatInteger(hub.high)}`),
    );
    if (hub.rate !== null) row.append(createNumber("Rate", hub.rate.toPrecision(2)));
    return row;
  });
  getElement("shared-trend").hidden = !hubs.some((hub) => hub.isSharedTrend);
  table.tBodies[0].replaceChildren(...rows);
  table.hidden = !hubs.length;
  getElement("no-hubs").hidden = hubs.length > 0;
  fitTables(table.parentElement);
}

export function renderSummary(selection) {
  const { cutoff, links } = selection;
  const linksByType = Object.groupBy(links, (link) => getLinkType(link, cutoff));
  const { alpha = [], beta = [] } = linksByType;
  renderCounts(selection, linksByType);
  renderHubs(selection.linksByRegulator);
  document.title = `Gene network: ${formatCount(alpha.length + beta.length, "link")}, ${formatCount(genes.length, "gene")}`;
  getElement("no-links").hidden = alpha.length + beta.length > 0;
  getElement("beta-meaning").hidden = !beta.length;
  showMessage("false-links", describeFalseLinks(alpha));
  const original = describeCutoff(payload.cutoff);
  showMessage(
    "changed-cutoff",
    cutoff.isOriginal
      ? ""
      : `The verdict, the groups of look-alikes and edges.tsv are for ${original}. grn-jax correct writes them at another cut-off.`,
  );
  showMessage(
    "truncation",
    isTruncated(cutoff)
      ? `This page holds ${formatCount(pairs.length, "pair")}, and more may pass this cut-off, so its counts are lower bounds.
        edges.tsv has ${formatCount(payload.linkCount, "link")} at ${original}.`
      : "",
  );
}
