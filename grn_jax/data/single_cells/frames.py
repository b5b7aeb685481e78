"""A file with one header and one name a row as a frame, read one block of rows at a time."""

from itertools import chain

import numpy as np
import pandas as pd

from grn_jax.data.cells import FilePath
from grn_jax.data.limits import check_limit
from grn_jax.data.tables.formats import stream_grids
from grn_jax.data.tables.grid import ABSENT, MISSING, Grid, Indices
from grn_jax.data.tables.headings import get_role, is_blank
from grn_jax.errors import InputError

_SEARCHED_ROW_COUNT = 100


def read_frame(path: FilePath, worksheet: str | None = None) -> pd.DataFrame:
    """Text columns come before the numeric ones. The first block determines each column's type."""
    grids = (grid for grid in stream_grids(path, worksheet) if grid.filled.any())
    if (first := next(grids, None)) is None:
        raise InputError(f"{path} is empty.")
    header, body = _find_header(first)
    columns = np.flatnonzero(first.filled[header:].any(0))
    headings = first.get_text(header)
    is_text = first.find_text_columns(body)
    has_names_first = is_text[columns[0]] or first.kinds[header, columns[-1]] == ABSENT
    if has_names_first and not (headings[columns[-1]] or is_name_heading(headings[columns[0]])):
        headings = ["", *headings[:-1]]  # as R writes row names
    is_text[columns[0]] |= is_name_heading(headings[columns[0]])
    text_columns, number_columns = columns[is_text[columns]], columns[~is_text[columns]]

    numbers, texts, value_count = [], [], 0
    remaining = ((grid, np.flatnonzero(grid.filled.any(1))) for grid in grids)
    for grid, rows in chain([(first, body)], remaining):
        _check_widths(grid, rows, int(columns[-1]) + 1)
        value_count += len(rows) * len(number_columns)
        check_limit(path, value_count, "values")
        numbers.append(grid.get_numbers(rows, number_columns, headings))
        texts.append(_read_labels(grid, rows, text_columns, headings))
    labels = pd.concat(texts, ignore_index=True)
    names = [headings[column] for column in number_columns]
    return pd.concat([labels, pd.DataFrame(np.vstack(numbers), columns=names, copy=False)], axis=1)


def index_by_names(frame: pd.DataFrame) -> pd.DataFrame:
    """Make the first column the index, if the frame has none and that column holds names."""
    if frame.empty or not isinstance(frame.index, pd.RangeIndex):
        return frame
    first = frame.iloc[:, 0]
    if pd.api.types.is_numeric_dtype(first) and not is_name_heading(str(first.name)):
        return frame
    return frame.iloc[:, 1:].set_axis(pd.Index(first.fillna("").astype(str)))


def is_name_heading(heading: str) -> bool:
    """Whether it heads the names of cells or genes, which may be numbers."""
    is_cell = heading.lower().rstrip("s").removesuffix("id").strip(" _.") in ("cell", "barcode")
    return is_cell or is_blank(heading) or get_role(heading) in ("identifier", "name")


def _find_header(grid: Grid) -> tuple[int, Indices]:
    """The first row that spans the table, and the rows after it. Titles are shorter."""
    rows = np.flatnonzero(grid.filled.any(1))
    top = rows[:_SEARCHED_ROW_COUNT]
    widths = grid.filled[top].sum(1)
    # A header of one cell, over names and one column of numbers, is as short as a title.
    index = int((widths >= max(widths.max() - 1, 2)).argmax())
    if index and widths.max() == 2 and grid.numeric[top[index]].any():
        index -= 1
    if index + 1 == len(rows):
        raise InputError(f"{grid.source} has no rows under its header.")
    return int(top[index]), rows[index + 1 :]


def _check_widths(grid: Grid, rows: Indices, width: int) -> None:
    is_ragged = ((grid.kinds != ABSENT).sum(1) < width) | grid.filled[:, width:].any(1)
    for row in rows[is_ragged[rows]][:1]:
        raise grid.make_ragged_error(row, width)


def _read_labels(grid: Grid, rows: Indices, columns: Indices, headings: list[str]) -> pd.DataFrame:
    labels = pd.DataFrame({column: grid.get_text(rows, column) for column in columns}, rows)
    is_missing = grid.kinds[np.ix_(rows, columns)] <= MISSING
    # A gene may be called nan or Na.
    is_missing[:, :1] &= columns[:1] > 0
    return labels.mask(is_missing).set_axis([headings[column] for column in columns], axis=1)
