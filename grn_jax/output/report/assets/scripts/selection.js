// What a view selects: the links at its cut-off, and the pairs that pass its filters.

import { getLinkType, resolveCutoff } from "./cutoff.js";
import { hasPriorNetwork, pairs } from "./data.js";
import { formatCount } from "./format.js";
import { parseGeneList, searchGenes } from "./gene_search.js";

const MAX_CANDIDATES = 300;
const MAX_GENE_CANDIDATES = 10;
const SIGN_FILTERS = { activation: "activation", repression: "repression", unsigned: "links of unclear sign" };
const TYPE_FILTERS = {
  alpha: "α-links",
  beta: "β-links",
  forced: "forced links",
  stable: "stable links",
  doubtful: "doubtful links",
};

const touchesGenes = (geneSet) => (pair) => geneSet.has(pair.regulator) || geneSet.has(pair.target);

/** Each active filter, as its predicate and its description. */
function buildFilters(view, cutoff, { listed }) {
  const filters = [];
  if (Object.hasOwn(SIGN_FILTERS, view.sign))
    filters.push([(pair) => pair.sign === view.sign, SIGN_FILTERS[view.sign]]);
  if (Object.hasOwn(TYPE_FILTERS, view.type)) {
    const getPrecision = (pair) => (pair.doubtful ? "doubtful" : !pair.forced && "stable");
    const hasType = (pair) => getLinkType(pair, cutoff) === view.type || getPrecision(pair) === view.type;
    filters.push([hasType, TYPE_FILTERS[view.type]]);
  }
  if (hasPriorNetwork && ["known", "new"].includes(view.prior))
    filters.push([(pair) => !pair.forced && pair.isKnown === (view.prior === "known"), `${view.prior} links`]);
  if (view.genes.trim()) {
    const isAmong = (pair) => listed.has(pair.regulator) && listed.has(pair.target);
    const description = `links ${view.among ? "among" : "of"} ${formatCount(listed.size, "listed gene")}`;
    filters.push([view.among ? isAmong : touchesGenes(listed), description]);
  }
  return filters;
}

export function computeSelection(view) {
  const cutoff = resolveCutoff(view);
  const isLink = (pair) => getLinkType(pair, cutoff) !== "candidate";
  const geneList = parseGeneList(view.genes);
  const filters = buildFilters(view, cutoff, geneList);
  const passesFilters = (pair) => filters.every(([predicate]) => predicate(pair));
  const matches = view.gene.trim() ? searchGenes(view.gene) : undefined;
  const searched = matches ? pairs.filter(touchesGenes(new Set(matches))) : pairs;
  const links = pairs.filter(isLink);
  const searchedLinks = matches ? searched.filter(isLink) : links;
  const filteredLinks = searchedLinks.filter(passesFilters);
  const candidates =
    view.others || !searchedLinks.length ? searched.filter((pair) => !isLink(pair) && passesFilters(pair)) : [];
  const candidateLimit = matches && !view.others ? MAX_GENE_CANDIDATES : MAX_CANDIDATES;
  return {
    key: [cutoff.rule, cutoff.level, view.sign, view.type, view.prior, view.genes, view.among, view.gene, view.others],
    cutoff,
    links,
    linksByRegulator: groupByRegulator(links),
    matches,
    gene: matches?.length === 1 ? matches[0] : undefined,
    unknownNames: geneList.unknown,
    filterDescriptions: filters.map(([, description]) => description),
    searchedLinks,
    filteredLinks,
    rows: filteredLinks.concat(candidates.slice(0, candidateLimit)),
  };
}

/** The pair in the address, whatever the filters are, or else the most probable finding. */
export function findSelectedPair({ regulator, target }, { rows }) {
  const isNamed = (pair) => pair.target.name === target && pair.regulator.name === regulator;
  return (regulator && pairs.find(isNamed)) || (rows.find((pair) => !pair.forced) ?? rows[0]);
}

/** Each regulator's links that were not forced; regulators with most links first. */
export function groupByRegulator(links) {
  const groups = Map.groupBy(links, (link) => link.regulator);
  const entries = [...groups].map(([regulator, own]) => [regulator, own.filter((link) => !link.forced)]);
  return new Map(entries.sort((first, second) => second[1].length - first[1].length));
}
