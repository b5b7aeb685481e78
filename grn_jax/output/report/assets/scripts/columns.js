// The columns of the table of links: their text and their sort order.

import { getLinkType, getPriorStatus } from "./cutoff.js";
import { genes, hasPriorNetwork } from "./data.js";
import { formatDecimal, formatProbability } from "./format.js";

const TYPE_LABELS = { alpha: "α", beta: "β", forced: "forced", candidate: "no link" };
const TYPE_ORDER = Object.keys(TYPE_LABELS);
let geneRanks;

function getGeneRank(gene) {
  if (!geneRanks) {
    const { compare } = new Intl.Collator("en", { numeric: true });
    const sorted = genes.toSorted((first, second) => compare(first.label, second.label));
    geneRanks = new Map(sorted.map((item, rank) => [item, rank]));
  }
  return geneRanks.get(gene);
}

const buildGeneColumn = (key, title) => ({
  key,
  title,
  isGene: true,
  getText: (pair) => pair[key].label,
  getRank: (pair) => getGeneRank(pair[key]),
});
const buildNumberColumn = (key, title, hint) => ({
  key,
  title,
  hint,
  isNumber: true,
  getText: (pair) => formatDecimal(pair[key]),
  getRank: (pair) => pair[key] ?? 0,
});

export const COLUMNS = [
  buildGeneColumn("regulator", "Regulator"),
  buildGeneColumn("target", "Target"),
  {
    ...buildNumberColumn("probability", "Probability", "The posterior probability of the link"),
    getText: (pair, cutoff) => formatProbability(pair.probability, cutoff.threshold),
  },
  buildNumberColumn("mcse", "Error", "The Monte Carlo standard error of that probability (mcse)"),
  buildNumberColumn("effect", "Effect", "In standard deviations: positive activates, negative represses"),
  {
    key: "type",
    title: "Type",
    hint: "α: probable by itself. β: hidden by a look-alike. Doubtful: the chains disagree",
    getText: (pair, cutoff) => TYPE_LABELS[getLinkType(pair, cutoff)] + (pair.doubtful ? ", doubtful" : ""),
    getRank: (pair, cutoff) => 2 * TYPE_ORDER.indexOf(getLinkType(pair, cutoff)) + pair.doubtful,
  },
  hasPriorNetwork && {
    key: "prior",
    title: "Prior",
    hint: "Known: in the prior network. New: a link that is not in it",
    getText: getPriorStatus,
    getRank: (pair, cutoff) => ["new", "known", ""].indexOf(getPriorStatus(pair, cutoff)),
  },
].filter(Boolean);

/** The view's sort column, and its direction: by default, numbers descend and text ascends. */
export function resolveSort({ sort, order }) {
  const column = COLUMNS.find(({ key }) => key === sort) ?? COLUMNS[2];
  const defaultOrder = column.isNumber ? "descending" : "ascending";
  return { column, order: ["ascending", "descending"].includes(order) ? order : defaultOrder };
}

export function sortRows(view, { rows, cutoff }) {
  const { column, order } = resolveSort(view);
  const direction = order === "ascending" ? 1 : -1;
  return rows.toSorted((first, second) => direction * (column.getRank(first, cutoff) - column.getRank(second, cutoff)));
}
