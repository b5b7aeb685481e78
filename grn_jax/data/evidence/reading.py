"""Tables of samples that have no time: their orientation, and what is knocked out in each."""

import os
import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from grn_jax.data.cells import FilePath
from grn_jax.data.gene_names import GeneIndex
from grn_jax.data.tables.formats import convert_frame, read_grids
from grn_jax.data.tables.grid import Grid
from grn_jax.data.tables.header import find_header
from grn_jax.data.tables.headings import get_role, is_blank, is_control
from grn_jax.data.tables.labels import get_columns, get_names
from grn_jax.data.tables.layout import read_table
from grn_jax.data.tables.options import ReadingOptions
from grn_jax.data.tables.summaries import find_missing_codes
from grn_jax.data.tables.table import Table, format_omitted
from grn_jax.data.time_course import KIND_NAMES, KNOCKOUT_PANEL
from grn_jax.errors import InputError, quote_some

type SteadySource = FilePath | pd.DataFrame
"""Or an AnnData."""

_KNOCKOUT_HEADING = re.compile(r"knock(ed)?[ _.-]?(out|down)s?([ _.-]?genes?)?", re.IGNORECASE)
_WILD_TYPE = re.compile(r"wt|wild[ _.-]?type|n/?a|nan|-+|", re.IGNORECASE)
_GENE_SEPARATOR = re.compile(r"[,;+/\s]+")
_SEARCHED_ROW_COUNT = 20
# Of the other samples, the share in which a typical knocked-out gene may be lower still.
_MAX_KNOCKOUT_RANK = 0.3


class SteadySamples(NamedTuple):
    source: str
    values: pd.DataFrame
    """(sample, gene), under the names that the experiment has for the genes."""
    knockouts: list[list[str]]
    symbols: dict[str, str]
    aliases: list[tuple[str, str]]
    notes: list[str]


def read_steady_samples(
    source: SteadySource,
    kind: int,
    index: GeneIndex | None,
    genes_in: str | None = None,
    duplicates: str | None = None,
) -> SteadySamples:
    """``index`` has the experiment's genes, unless this is its first table."""
    is_file = isinstance(source, str | os.PathLike)
    grid = _read_grid(source, f"The {KIND_NAMES[kind]} table")
    heading, orientation = _find_knockout_heading(grid)
    orientation = orientation or _find_orientation(grid, index, genes_in, is_file)
    roles = {heading: "ignore"} if heading else {}
    table = read_table(grid, ReadingOptions.parse(None, None, orientation, duplicates, roles))
    routine = "Layout:", *format_omitted([heading])
    notes = [f"{table.source}: {note}" for note in table.notes if not note.startswith(routine)]
    values = pd.DataFrame(table.values, _get_sample_names(table, heading), table.genes)
    for code in find_missing_codes(table.values):
        notes.append(f"{table.source}: the cells with {code:g} were taken as missing.")
        values = values.mask(values == code)
    own_index = GeneIndex(table.genes, table.aliases)
    knockouts = _find_knockouts(table, values, heading, kind, [own_index, index], notes)
    if index is not None:
        names = _match_genes(table, index)
        values = values.rename(columns=names)
        knockouts = [[names.get(gene, gene) for gene in genes] for genes in knockouts]
    known = set(values.columns if index is None else index.genes)
    knockouts = [[gene for gene in genes if gene in known] for genes in knockouts]
    _fill_knocked_out(values, knockouts, table.source, notes)
    return SteadySamples(table.source, values, knockouts, table.symbols, table.aliases, notes)


def _read_grid(source: SteadySource, description: str) -> Grid:
    if isinstance(source, str | os.PathLike):
        grids = [grid for grid in read_grids(source) if grid.numeric.sum() > 1]
        if len(grids) != 1:
            raise InputError(f"{source} has {len(grids)} tables of numbers, and must have one.")
        return grids[0]
    if (labels := getattr(source, "obs", None)) is not None:
        headings = [name for name in labels if _KNOCKOUT_HEADING.fullmatch(str(name))]
        source = pd.concat([labels[headings].astype(object), source.to_df()], axis=1)
    if not isinstance(source, pd.DataFrame):
        raise InputError(f"{description} must be a file, a frame or an AnnData: {type(source)}.")
    if _KNOCKOUT_HEADING.fullmatch(str(source.index.name)):
        source = source.reset_index()
    return convert_frame(source, description)


def _find_knockout_heading(grid: Grid) -> tuple[str, str | None]:
    """The heading, and where the genes then are. In the corner it heads the first column."""
    top = slice(_SEARCHED_ROW_COUNT)
    for row in range(len(grid.indices[top])):
        for column, cell in enumerate(grid.get_text(row)):
            if _KNOCKOUT_HEADING.fullmatch(cell):
                is_row = not column and row > 0 and grid.filled[row - 1, 1:].all()
                return cell, "rows" if is_row else "columns"
    return "", None


def _find_orientation(
    grid: Grid, index: GeneIndex | None, genes_in: str | None, is_file: bool
) -> str:
    grid, header = find_header(grid)
    corner, *across = grid.get_text(header)
    rows = np.arange(header + 1, len(grid.indices))
    if index is not None:
        columns = {0, *np.flatnonzero(grid.find_text_columns(rows))}
        down_count = max(sum(map(bool, map(index.find, grid.get_text(rows, c)))) for c in columns)
        across_count = sum(map(bool, map(index.find, [corner, *across])))
        if max(down_count, across_count) > 2 * min(down_count, across_count):
            return "rows" if down_count > across_count else "columns"
    elif genes_in:
        return genes_in
    if get_role(corner) == "identifier":
        return "rows"
    if index is None and is_file and is_blank(corner):
        raise InputError(
            f"{grid.source} is ambiguous: its first cell is empty, so either axis may hold the "
            "genes. Say whether they are in 'rows' or 'columns' (--genes-in, or genes_in=)."
        )
    return "columns"


def _get_sample_names(table: Table, heading: str) -> list[str]:
    names = get_names(table.labels)
    return names if any(names) or not heading else _get_label(table, heading)


def _get_label(table: Table, heading: str) -> list[str]:
    columns = get_columns(table.labels, "id", "other", "name", "description")
    return table.labels[next(c for c in columns if c.endswith(f":{heading.lower()}"))].tolist()


def _find_knockouts(
    table: Table,
    values: pd.DataFrame,
    heading: str,
    kind: int,
    indices: list[GeneIndex | None],
    notes: list[str],
) -> list[list[str]]:
    """From the knockout column, or else from the samples' names or a square table's order."""
    unknown: list[str] = []

    def find_gene(name: str) -> str | None:
        return next(filter(None, (index.find(name) for index in indices if index)), None)

    def parse_cell(cell: str) -> list[str]:
        parts = [part for part in _GENE_SEPARATOR.split(cell) if part]
        if not all(map(find_gene, parts)) and (gene := find_gene(cell)) and "," not in cell:
            return [gene]
        genes = [gene for gene in map(find_gene, parts) if gene]
        if genes or not (_WILD_TYPE.fullmatch(cell) or is_control(cell)):
            unknown.extend(part for part in parts if not find_gene(part))
        return list(dict.fromkeys(genes))

    if not heading and kind != KNOCKOUT_PANEL:
        return [[] for _ in values.index]
    knockouts = list(map(parse_cell, _get_label(table, heading) if heading else values.index))
    if not heading and (unknown or not any(knockouts)):
        return _list_diagonal(values, table.source)
    if unknown and not any(knockouts):
        raise InputError(f"No knocked-out gene of {table.source} is known: {quote_some(unknown)}.")
    if kind == KNOCKOUT_PANEL and not any(knockouts):
        raise InputError(f"The column {heading!r} of {table.source} names no gene.")
    if unknown:
        names = quote_some(dict.fromkeys(unknown))
        notes.append(f"{table.source}: these knocked-out genes were not measured: {names}.")
    return knockouts


def _list_diagonal(values: pd.DataFrame, source: str) -> list[list[str]]:
    remedy = "Add a column 'knockout' that names each sample's genes, empty for the wild type."
    if len(values) != len(values.columns):
        raise InputError(
            f"{source} has {len(values):,} samples of {len(values.columns):,} genes, so it is not "
            f"square, and it does not say what is knocked out. {remedy}"
        )
    ranks = (values < np.diag(values)).mean()
    if ranks.median() > _MAX_KNOCKOUT_RANK:
        raise InputError(f"{source} is square, but gene k is not low in sample k. {remedy}")
    return [[gene] for gene in values.columns]


def _match_genes(table: Table, index: GeneIndex) -> dict[str, str]:
    """The experiment's gene for each of the table's, unless several would share one."""
    names = {gene: index.find(gene) for gene in table.genes}
    for alias, gene in table.aliases:
        if gene in names:
            names[gene] = names[gene] or index.find(alias)
    matches = pd.Series(names, dtype=object).dropna()
    return matches[~matches.duplicated(keep=False)].to_dict()


def _fill_knocked_out(
    values: pd.DataFrame, knockouts: list[list[str]], source: str, notes: list[str]
) -> None:
    """A deleted gene is often left blank, and its targets need its level."""
    blanks = [
        (row, column)
        for row, genes in enumerate(knockouts)
        for column in values.columns.get_indexer(pd.Index(genes))
        if column >= 0 and np.isnan(values.iat[row, column])
    ]
    if blanks:
        minimum = values.min(axis=None)
        for cell in blanks:
            values.iat[cell] = minimum
        notes.append(
            f"{source}: {len(blanks)} knocked-out gene(s) had no value, and got the table's "
            f"lowest, {minimum:g}."
        )
