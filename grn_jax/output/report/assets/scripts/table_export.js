// Saving and copying all pages of the table, as it is filtered and sorted.

import { COLUMNS, sortRows } from "./columns.js";
import { genes } from "./data.js";
import { downloadFile, getElement } from "./dom.js";
import { formatCount } from "./format.js";
import { computeSelection } from "./selection.js";
import { getView } from "./view.js";
import { buildWorkbook, escapeMarkup, WORKBOOK_TYPE } from "./workbook.js";

function collectCells() {
  const selection = computeSelection(getView());
  const identifiers = COLUMNS.filter(({ isGene }) => isGene && genes.some(({ symbol }) => symbol)).map(
    ({ key, title }) => ({ title: `${title} ID`, getText: (pair) => pair[key].name }),
  );
  const columns = [...COLUMNS, ...identifiers];
  if (genes.some(({ hasActivity }) => hasActivity))
    columns.push({
      title: "Acts through",
      getText: (pair) => (pair.regulator.hasActivity ? "activity" : "transcript"),
    });
  const rows = sortRows(getView(), selection).map((pair) =>
    columns.map(({ getText, isNumber }) => ({ text: getText(pair, selection.cutoff), isNumber })),
  );
  return [columns.map(({ title }) => ({ text: title })), ...rows];
}

/** As `protect_names` of cells.py: an apostrophe keeps a spreadsheet from running a formula. */
const protectCell = ({ text, isNumber }) => (!isNumber && /^'*[=+\-@]/.test(text) ? `'${text}` : text);

function formatTsv(rows) {
  const quoteField = (text) => (/["\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  return rows.map((cells) => `${cells.map(protectCell).map(quoteField).join("\t")}\n`).join("");
}

/** Excel and LibreOffice read these attributes of a pasted cell as the format "text". */
function formatHtml(rows) {
  const textFormat = ` style="mso-number-format:'\\@'" sdnum="1033;0;@"`;
  const formatCell = (cell) => `<td${cell.isNumber ? "" : textFormat}>${escapeMarkup(protectCell(cell))}</td>`;
  return `<table>${rows.map((cells) => `<tr>${cells.map(formatCell).join("")}</tr>`).join("")}</table>`;
}

async function copyTable() {
  const rows = collectCells();
  const formats = Object.entries({ "text/plain": formatTsv(rows), "text/html": formatHtml(rows) });
  const blobs = Object.fromEntries(formats.map(([type, text]) => [type, new Blob([text], { type })]));
  try {
    await navigator.clipboard.write([new ClipboardItem(blobs)]);
    getElement("copy-status").textContent = `Copied ${formatCount(rows.length - 1, "row")}.`;
  } catch {
    getElement("copy-status").textContent = "The browser denied access to the clipboard. Save the table instead.";
  }
}

export function initializeTableExport() {
  getElement("copy-table").addEventListener("click", copyTable);
  getElement("save-tsv").addEventListener("click", () => {
    downloadFile("links.tsv", formatTsv(collectCells()), "text/tab-separated-values");
  });
  getElement("save-xlsx").addEventListener("click", async () => {
    downloadFile("links.xlsx", await buildWorkbook(collectCells()), WORKBOOK_TYPE);
  });
}
