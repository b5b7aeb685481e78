// The entry point: every part of the page is rendered from the view.

import { initializeActivities, renderActivities } from "./activities.js";
import { drawChartBlocks } from "./charts.js";
import { renderChoices } from "./choices.js";
import { initializeControls, renderControls } from "./controls.js";
import { fitTables, getElement } from "./dom.js";
import { renderEvidence } from "./evidence.js";
import { initializeGraph, renderGraph } from "./graph.js";
import { initializeNavigation, scrollToSection } from "./navigation.js";
import { computeSelection, findSelectedPair } from "./selection.js";
import { renderSummary } from "./summary.js";
import { initializeTable, renderTable } from "./table.js";
import { initializeTableExport } from "./table_export.js";
import { getView, skipUnchanged, subscribeToView } from "./view.js";

const updateSummary = skipUnchanged(renderSummary);

function renderPage(view) {
  const selection = computeSelection(view);
  const selectedPair = findSelectedPair(view, selection);
  renderControls(view, selection);
  renderChoices();
  updateSummary(selection.cutoff, selection);
  renderTable(view, selection, selectedPair);
  renderGraph(view, selection, selectedPair);
  renderEvidence(view, selection, selectedPair);
  renderActivities(view, selection);
  getElement("copy-status").textContent = "";
}

function fitToWindow() {
  fitTables();
  document.documentElement.style.setProperty("--toolbar-height", `${getElement("toolbar").offsetHeight}px`);
}

initializeControls();
initializeNavigation();
initializeTable();
initializeTableExport();
initializeGraph();
initializeActivities();
subscribeToView(renderPage);
drawChartBlocks();
fitToWindow();
scrollToSection(getView().section);
addEventListener("resize", () => {
  fitToWindow();
  renderPage(getView());
});
document.querySelector("main").ariaBusy = false;
