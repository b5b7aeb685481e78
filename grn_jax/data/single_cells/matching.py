"""Finding each cell's row of pseudotimes, and with it the orientation of an expression table."""

import os
from collections.abc import Sequence

import numpy as np
import pandas as pd

from grn_jax.data.cells import FilePath
from grn_jax.data.limits import check_limit
from grn_jax.data.single_cells.frames import index_by_names, read_frame
from grn_jax.data.single_cells.matrices import CellMatrix, CellTable, read_embedding
from grn_jax.data.tables.options import ReadingOptions
from grn_jax.data.tables.sample_names import get_match_key
from grn_jax.data.tables.table import format_omitted
from grn_jax.errors import InputError, quote_some

type Pseudotime = FilePath | Sequence[str] | pd.DataFrame | pd.Series


def match_pseudotime(
    data: CellMatrix | CellTable, pseudotime: Pseudotime, options: ReadingOptions, notes: list[str]
) -> tuple[CellMatrix, pd.DataFrame]:
    """Return the matrix, and the pseudotime's columns with one row for each of its cells."""
    if isinstance(pseudotime, pd.DataFrame | pd.Series):
        table = pd.DataFrame(pseudotime)
    elif selected := _select_columns(data, pseudotime, options, notes):
        return selected
    else:
        assert isinstance(pseudotime, str | os.PathLike)
        table = read_frame(pseudotime)
    table = index_by_names(table)
    if isinstance(data, CellTable):
        data = _convert_table(data, _has_cells_in_rows(data, table.index, options), options, notes)
    return data, _align_rows(table, data, notes)


def _select_columns(
    data: CellMatrix | CellTable, pseudotime: Pseudotime, options: ReadingOptions, notes: list[str]
) -> tuple[CellMatrix, pd.DataFrame] | None:
    """The data's own columns that ``pseudotime`` names, or None if it names a file."""
    if isinstance(pseudotime, os.PathLike):
        return None
    names = [pseudotime] if isinstance(pseudotime, str) else pseudotime
    if not (isinstance(names, list | tuple) and names and all(isinstance(n, str) for n in names)):
        raise InputError("pseudotime must be a file, a frame, a series or names of columns.")
    frame = data.frame if isinstance(data, CellTable) else data.annotations
    if isinstance(pseudotime, str) and pseudotime not in frame.columns:
        names = [name.strip() for name in pseudotime.split(",")]
    if isinstance(data, CellMatrix):
        if set(names) <= set(frame.columns):
            return data, frame[list(names)]
        if len(names) == 1 and names[0] in list(data.embeddings):
            return data, read_embedding(data, names[0])
    elif (in_rows := set(names) <= set(frame.columns)) or set(names) <= set(frame.index):
        remainder = data._replace(frame=frame.drop(list(names), axis=int(in_rows)))
        table = frame[list(names)] if in_rows else frame.loc[list(names)].select_dtypes("number").T
        return _convert_table(remainder, in_rows, options, notes), table
    if isinstance(pseudotime, str) and os.path.exists(pseudotime):  # noqa: PTH110
        return None
    known = [*frame.columns, *getattr(data, "embeddings", ())]
    absent = [name for name in names if name not in known] or names
    raise InputError(
        f"pseudotime names {quote_some(absent)}, which is neither a file nor a column. "
        f"{data.source} has the columns {quote_some(known, 20) or 'of X only'}."
    )


def _has_cells_in_rows(data: CellTable, cells: pd.Index, options: ReadingOptions) -> bool:
    if options.genes_in:
        return options.genes_in == "columns"
    keys = _compute_keys(cells)
    row_count, column_count = (_compute_keys(axis).isin(keys).sum() for axis in data.frame.axes)
    # Numbered genes match numbered cells too, but there are fewer or more of them.
    row_share, column_share = (
        count / (len(axis) + len(keys) - count)
        for count, axis in zip((row_count, column_count), data.frame.axes, strict=True)
    )
    if row_count and row_share == column_share:
        raise InputError(
            f"{data.source}: both rows and columns have the names of the cells. Say whether the "
            "genes are in 'rows' or 'columns' (--genes-in, or genes_in=)."
        )
    return bool(row_share > column_share)


def _convert_table(
    data: CellTable, has_cells_in_rows: bool, options: ReadingOptions, notes: list[str]
) -> CellMatrix:
    is_numeric = np.array([dtype.kind in "iuf" for dtype in data.frame.dtypes], bool)
    notes += format_omitted(list(data.frame.columns[~is_numeric]))
    frame = data.frame.loc[:, is_numeric]
    if frame.empty:
        raise InputError(f"{data.source} has no numeric columns of expression.")
    values, (cells, genes) = frame.to_numpy(float), frame.axes
    if not has_cells_in_rows:
        values, cells, genes = values.T, genes, cells
    check_limit(data.source, len(genes), "genes")
    return CellMatrix(data.source, values, list(map(str, genes)), pd.DataFrame(index=cells))


def _align_rows(table: pd.DataFrame, matrix: CellMatrix, notes: list[str]) -> pd.DataFrame:
    cells = matrix.annotations.index
    listed, measured = table.index.astype(str), cells.astype(str)
    for source, names in ("The pseudotime", listed), (matrix.source, measured):
        if names.has_duplicates:
            raise InputError(f"{source} has the duplicate cell {names[names.duplicated()][0]!r}.")
    if not measured.isin(listed).all():
        # R writes the barcode AAAC-1 as AAAC.1 in a header.
        keys = _compute_keys(listed), _compute_keys(measured)
        listed, measured = keys if all(k.is_unique for k in keys) else (listed, measured)
    unmatched = table.index[~listed.isin(measured)]
    if len(unmatched) == len(table):
        raise InputError(
            f"The pseudotime names no cell of the expression. It has {quote_some(table.index, 3)}. "
            f"{matrix.source} has {quote_some(cells, 3)}."
        )
    if len(unmatched):
        notes.append(f"Left out for lack of expression: the cell(s) {quote_some(unmatched, 3)}.")
    return table.set_axis(listed).reindex(measured).set_axis(cells)


def _compute_keys(names: pd.Index) -> pd.Index:
    return pd.Index([get_match_key(str(name)) for name in names])
