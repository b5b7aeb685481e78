// Hyperlinks to a gene's view and to a section. Their addresses keep the rest of the view.

import { createElement, getElement } from "./dom.js";
import { buildAddress, updateView } from "./view.js";

export const getGeneChanges = (name) => ({ gene: name, page: "", all: "", section: "network" });

export function createGeneLink({ name, label }) {
  const href = buildAddress(getGeneChanges(name));
  return createElement(
    "a",
    { href, class: "gene", "data-gene": name, title: name === label ? undefined : name },
    label,
  );
}

/** The nodes of a hyperlink to a regulator, and of a tag if it acts through an activity. */
export function createRegulatorLabel(gene) {
  const title = "Acts through an activity that was estimated from its known targets";
  const tag = gene.hasActivity ? [" ", createElement("span", { class: "tag", title }, "activity")] : [];
  return [createGeneLink(gene), ...tag];
}

export function scrollToSection(id) {
  document.querySelector(`section#${CSS.escape(id || "none")}`)?.scrollIntoView();
}

function findHyperlink(event) {
  const anchor = event.target.closest?.("a[data-gene], a[data-section]");
  if (!anchor) return {};
  const { gene, section } = anchor.dataset;
  return { anchor, changes: gene === undefined ? { section } : getGeneChanges(gene) };
}

export function initializeNavigation() {
  for (const type of ["pointerover", "focusin"]) {
    document.addEventListener(type, (event) => {
      const { anchor, changes } = findHyperlink(event);
      if (anchor) anchor.href = buildAddress(changes);
    });
  }
  document.addEventListener("click", (event) => {
    const { anchor, changes } = findHyperlink(event);
    if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    updateView(changes);
    scrollToSection(changes.section);
    getElement(changes.section).focus({ preventScroll: true });
  });
}
