// The payload that payload.py writes, decoded.

import { getElement } from "./dom.js";

const MISSING_LEVEL = 255;

function decodeBase64(text) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = characters.charCodeAt(index);
  return bytes;
}

function decompressJson(text) {
  const stream = new Blob([decodeBase64(text)]).stream();
  return new Response(stream.pipeThrough(new DecompressionStream("gzip"))).json();
}

/** Invert `quantize_values` of evidence.py. A missing value is null. */
export function decodeValues([low, high, text]) {
  const step = (high - low) / (MISSING_LEVEL - 1);
  return Array.from(decodeBase64(text), (level) => (level === MISSING_LEVEL ? null : low + step * level));
}

export const payload = JSON.parse(getElement("payload").textContent);
export const { palette } = payload;
export const hasPriorNetwork = payload.knownPairCount !== null;
const compressed = await decompressJson(payload.compressed);

export const genes = compressed.genes.name.map((name, index) => ({
  index,
  name,
  label: compressed.genes.label[index] ?? name,
  symbol: compressed.genes.symbol[index],
  hasActivity: compressed.genes.hasActivity[index] === 1,
  cluster: undefined,
}));
export const genesByName = new Map(genes.map((gene) => [gene.name, gene]));
for (const indices of payload.clusters) {
  const members = indices.map((index) => genes[index]);
  for (const gene of members) gene.cluster = members;
}

function buildPairs(columns) {
  const toProbability = (value) => (value === null ? null : value / payload.probabilityScale);
  return columns.regulator.map((regulator, index) => ({
    index,
    regulator: genes[regulator],
    target: genes[columns.target[index]],
    probability: toProbability(columns.probability[index]),
    conditional: toProbability(columns.conditional[index]),
    mcse: columns.mcse[index],
    effect: columns.effect[index],
    sign: palette.signStyles[columns.sign[index]],
    activationProbability: columns.activation[index],
    isNonMonotone: columns.nonMonotone[index] === 1,
    hasNegativeEffect: columns.negative[index] === 1,
    forced: columns.forced[index] === 1,
    isKnown: columns.known[index] === 1,
    doubtful: columns.doubtful[index] === 1,
  }));
}

/** The pairs of regulator and target that the page holds, by descending probability. */
export const pairs = buildPairs(compressed.pairs);
