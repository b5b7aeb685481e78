// How links and genes look in the graph, in its legend and in the saved figure.

import { getLinkType, getPriorStatus } from "./cutoff.js";
import { palette } from "./data.js";
import { createElement } from "./dom.js";

export const FONT_FAMILY = "Helvetica, Arial, sans-serif";
export const FONT_SIZE = 13;
export const LABEL_MARGIN = 3;

const textContext = createElement("canvas").getContext("2d");
textContext.font = `${FONT_SIZE}px ${FONT_FAMILY}`;
export const measureText = (text) => textContext.measureText(text).width;

const getStyleKeys = (pair, cutoff) =>
  [pair.sign, getPriorStatus(pair, cutoff), getLinkType(pair, cutoff), pair.doubtful && "doubtful"].filter(Boolean);
const mergeStyles = (keys) => Object.assign({}, palette.baseLinkStyle, ...keys.map((key) => palette.linkStyles[key]));

export const getSignColor = (pair) => palette.linkStyles[pair.sign].color;
export const getLinkStyle = (pair, cutoff) => mergeStyles(getStyleKeys(pair, cutoff));

/** The legend's entries for the styles that `pairs` use. */
export function buildLinkLegend(pairs, cutoff) {
  const used = new Set(pairs.flatMap((pair) => getStyleKeys(pair, cutoff)));
  const keys = palette.legendOrder.filter((key) => used.has(key));
  return keys.map((key) => ({ link: mergeStyles([key]), label: palette.linkStyles[key].label }));
}

/** Return a gene's color by `scheme`, and the legend's entries for those colors. */
export function buildGeneColors(scheme, drawnGenes, regulators) {
  if (scheme === "none") return { getColor: () => palette.target, legend: [] };
  if (scheme !== "cluster") {
    const getRoleColor = (gene) => (regulators.has(gene) ? palette.regulator : palette.target);
    const getColor = (gene) => (gene.hasActivity ? palette.activityRegulator : getRoleColor(gene));
    const legend = [
      { color: palette.regulator, label: "has targets" },
      { color: palette.activityRegulator, label: "acts through its activity" },
    ];
    return { getColor, legend: legend.filter(({ color }) => drawnGenes.some((gene) => getColor(gene) === color)) };
  }
  const clustered = drawnGenes.filter((gene) => gene.cluster);
  const groups = [...Map.groupBy(clustered, (gene) => gene.cluster).values()];
  const legend = groups
    .filter((members) => members.length > 1)
    .sort((first, second) => second.length - first.length)
    .slice(0, palette.groups.length)
    .map(([gene], index) => ({
      cluster: gene.cluster,
      color: palette.groups[index],
      label: `looks like ${gene.label}`,
    }));
  const getColor = (gene) => legend.find(({ cluster }) => cluster === gene.cluster)?.color ?? palette.target;
  return { getColor, legend };
}

export const STYLESHEET = [
  {
    selector: "node",
    style: {
      width: "data(size)",
      height: "data(size)",
      color: palette.ink,
      "background-color": "data(color)",
      "border-color": palette.muted,
      "border-width": 1,
      "font-family": FONT_FAMILY,
      "text-outline-color": "#fff",
      "text-outline-width": 2,
      "text-events": "yes",
      "text-margin-y": -LABEL_MARGIN,
    },
  },
  { selector: "node[fontSize]", style: { label: "data(label)", "font-size": "data(fontSize)" } },
  { selector: "node[?isLabelBelow]", style: { "text-valign": "bottom", "text-margin-y": LABEL_MARGIN } },
  ...Object.entries({ left: -LABEL_MARGIN, right: LABEL_MARGIN }).map(([side, margin]) => ({
    selector: `node[side = "${side}"]`,
    style: { "text-halign": side, "text-valign": "center", "text-margin-x": margin, "text-margin-y": 0 },
  })),
  {
    selector: "edge",
    style: {
      width: "data(width)",
      opacity: "data(opacity)",
      "curve-style": "bezier",
      "line-color": "data(color)",
      "target-arrow-color": "data(color)",
      "target-arrow-shape": "data(arrow)",
      "target-distance-from-node": 2,
      "arrow-scale": 1.15,
    },
  },
  { selector: "edge[?dashed]", style: { "line-style": "dashed", "line-dash-pattern": "data(dash)" } },
  {
    selector: "edge.selected",
    style: { "underlay-color": palette.regulator, "underlay-opacity": 0.6, "underlay-padding": 5 },
  },
];
