// The table of links, a page at a time. One row is in the tab order, and the arrow keys move it.

import { COLUMNS, resolveSort, sortRows } from "./columns.js";
import { pairs } from "./data.js";
import { createElement, fitTables, getElement, showMessage } from "./dom.js";
import { revealEvidence, selectPair } from "./evidence.js";
import { formatCount, formatInteger, SIGN_SYMBOLS } from "./format.js";
import { createGeneLink, createRegulatorLabel } from "./navigation.js";
import { getView, skipUnchanged, updateView } from "./view.js";

const PAGE_SIZE = 16;
const linkTable = getElement("link-table");
const [linkTableBody] = linkTable.tBodies;
let pageNumber = 1;

function createRow(pair, cutoff) {
  const cells = COLUMNS.map(({ key, title, isGene, isNumber, getText }) => {
    if (isGene) {
      const content = key === "regulator" ? createRegulatorLabel(pair.regulator) : [createGeneLink(pair.target)];
      return createElement("td", { class: key, "data-sign": SIGN_SYMBOLS[pair.sign] }, ...content);
    }
    return createElement("td", { class: isNumber ? `number ${key}` : key, "data-label": title }, getText(pair, cutoff));
  });
  const row = createElement("tr", { "data-pair": pair.index, class: pair.sign }, ...cells);
  for (const flag of ["doubtful", "forced"]) row.classList.toggle(flag, pair[flag]);
  return row;
}

function setTabStop(activeRow) {
  for (const row of linkTableBody.rows) {
    for (const element of [row, ...row.querySelectorAll("a")]) element.tabIndex = row === activeRow ? 0 : -1;
  }
}

function describeRows({ rows, filteredLinks, searchedLinks, matches }) {
  const candidateCount = rows.length - filteredLinks.length;
  if (matches?.length === 0) return "No gene matches the search.";
  if (!rows.length) return searchedLinks.length ? "No link passes the filters." : "No pair to list.";
  return candidateCount ? `With the ${formatCount(candidateCount, "closest pair")} below the cut-off.` : "";
}

const drawRows = skipUnchanged((view, selection) => {
  const rows = sortRows(view, selection);
  const pageCount = Math.max(1, Math.ceil(rows.length / PAGE_SIZE));
  pageNumber = Math.min(pageCount, Math.max(1, Number.parseInt(view.page, 10) || 1));
  const start = (pageNumber - 1) * PAGE_SIZE;
  const visible = rows.slice(start, start + PAGE_SIZE);
  linkTableBody.replaceChildren(...visible.map((pair) => createRow(pair, selection.cutoff)));
  const { column, order } = resolveSort(view);
  COLUMNS.forEach((item, index) => {
    linkTable.tHead.rows[0].cells[index].ariaSort = item === column ? order : null;
  });
  const [first, last, total] = [start + 1, start + visible.length, rows.length].map(formatInteger);
  getElement("page").textContent = `${first} to ${last} of ${total}`;
  // Unlike `disabled`, this leaves the focus on the button.
  getElement("previous").ariaDisabled = pageNumber === 1;
  getElement("next").ariaDisabled = pageNumber === pageCount;
  getElement("table-content").hidden = !rows.length;
  showMessage("table-message", describeRows(selection));
  fitTables(linkTable.parentElement);
});

export function renderTable(view, selection, selectedPair) {
  drawRows([selection.key, view.sort, view.order, view.page], view, selection);
  const rows = [...linkTableBody.rows];
  const selectedRow = rows.find((row) => pairs[row.dataset.pair] === selectedPair);
  for (const row of rows) row.ariaCurrent = row === selectedRow ? "true" : null;
  setTabStop(selectedRow ?? rows[0]);
}

function selectRow(row) {
  selectPair(pairs[row.dataset.pair]);
  row.focus({ preventScroll: true });
  revealEvidence();
}

function handleRowKey(event) {
  const row = event.target;
  if (!row.matches("tr")) return;
  const destination = {
    ArrowDown: row.nextElementSibling,
    ArrowUp: row.previousElementSibling,
    Home: linkTableBody.firstElementChild,
    End: linkTableBody.lastElementChild,
  }[event.key];
  if (event.key === "Enter" || event.key === " ") {
    selectRow(row);
  } else if (destination) {
    setTabStop(destination);
    destination.focus();
  } else {
    return;
  }
  event.preventDefault();
}

export function initializeTable() {
  for (const column of COLUMNS) {
    const button = createElement("button", { type: "button", title: column.hint }, column.title);
    button.addEventListener("click", () => {
      const current = resolveSort(getView());
      const reversed = current.order === "ascending" ? "descending" : "ascending";
      updateView({ sort: column.key, order: current.column === column ? reversed : "", page: "" });
    });
    linkTable.tHead.rows[0].append(createElement("th", { class: column.isNumber ? "number" : undefined }, button));
  }
  for (const [id, step] of Object.entries({ previous: -1, next: 1 })) {
    getElement(id).addEventListener("click", ({ target }) => {
      if (target.ariaDisabled !== "true") updateView({ page: String(pageNumber + step) });
    });
  }
  linkTableBody.addEventListener("keydown", handleRowKey);
  linkTableBody.addEventListener("click", ({ target }) => {
    if (!target.closest("a") && target.closest("tr")) selectRow(target.closest("tr"));
  });
}
