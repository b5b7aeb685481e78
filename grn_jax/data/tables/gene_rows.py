"""The layout with one gene a row and one sample a column."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from grn_jax.data.limits import MIN_TIME_COUNT
from grn_jax.data.tables.grid import TEXT, Grid, Indices
from grn_jax.data.tables.headings import is_blank, is_counter, mentions_time
from grn_jax.data.tables.label_detection import is_design_factor, is_measured, is_regular
from grn_jax.data.tables.labels import DESIGN_ROLES, Label, fill_forward
from grn_jax.data.tables.options import ReadingOptions
from grn_jax.data.tables.sample_names import get_match_key
from grn_jax.data.tables.sample_selection import find_untimed_annotations, select_samples
from grn_jax.data.tables.table import GeneAxis, Table, build_table, format_omitted
from grn_jax.data.tables.time_labels import parse_times
from grn_jax.errors import InputError

_MAX_LABEL_ROW_COUNT = 20
_COMPARED_ROW_COUNT = 1000


def read_gene_rows(grid: Grid, header: int, options: ReadingOptions) -> Table:
    label_rows, rows = _split_rows(grid, header, options)
    headings = grid.get_text(header)
    notes: list[str] = []
    for row in label_rows[label_rows > header]:
        headings = [old or new for old, new in zip(headings, grid.get_text(row), strict=True)]
    is_text = grid.find_text_columns(rows)
    gene_column = _find_gene_column(grid, rows, headings, is_text, options)
    candidates = []
    for column, heading in enumerate(headings):
        role = options.get_role(heading)
        is_listed = get_match_key(heading) in options.listed_samples and not role
        is_description = role in ("identifier", "ignore") or is_text[column]
        is_row_number = is_blank(heading) and column < gene_column
        is_unused = not heading and not grid.filled[rows, column].any()
        if column != gene_column and (
            is_listed or not (is_description or is_row_number or is_unused)
        ):
            candidates.append(column)
    columns = _select_columns(grid, label_rows, np.array(candidates, np.intp), options, notes)
    labels = _read_label_rows(grid, label_rows, columns, gene_column, options)
    return build_gene_table(grid, headings, rows, columns, gene_column, labels, options, notes)


def build_gene_table(
    grid: Grid,
    headings: list[str],
    rows: Indices,
    columns: Indices,
    gene_column: int,
    labels: Sequence[Label],
    options: ReadingOptions,
    notes: Sequence[str] = (),
) -> Table:
    """From the rows of genes and the columns of samples. Other columns are synonyms, or listed."""
    synonyms, omitted = {}, []
    for column in np.setdiff1d(np.arange(len(headings)), [gene_column, *columns]):
        heading = headings[column]
        if options.get_role(heading) == "identifier":
            synonyms[heading] = grid.get_text(rows, column)
        elif heading.lower() == "description" and _are_symbols(grid, rows, column):
            synonyms["symbol"] = grid.get_text(rows, column)  # as in many GCT files
        elif not is_blank(heading):
            omitted.append(heading)
    names = grid.get_text(rows, gene_column)
    return build_table(
        grid,
        grid.get_numbers(rows, columns, headings).T,
        GeneAxis(names, grid.row_word, grid.row_labels[rows], synonyms),
        labels,
        [f"{grid.source}, column {column + 1}" for column in columns],
        options,
        ["Layout: one gene a row.", *notes, *format_omitted(omitted)],
    )


def _are_symbols(grid: Grid, rows: Indices, column: int) -> bool:
    cells = grid.get_text(rows, column)
    return 2 * len(set(cells)) > len(cells) and not any(" " in cell for cell in cells)


def _select_columns(
    grid: Grid, label_rows: Indices, columns: Indices, options: ReadingOptions, notes: list[str]
) -> Indices:
    parts = [grid.get_text(row, columns) for row in label_rows]
    names = [" ".join(filter(None, name)) for name in zip(*parts, strict=True)]
    is_kept = select_samples(names, options, notes)
    kept = np.flatnonzero(is_kept)
    if len(parts) == 1 and not (options.listed_samples or len(options.times) == len(kept)):
        values = grid.get_floats(slice(label_rows[0] + 1, _COMPARED_ROW_COUNT), columns[kept])
        is_kept[kept] = ~find_untimed_annotations([names[index] for index in kept], values)
    if not is_kept.any():
        raise InputError(f"{grid.source} has no samples: none of its columns holds expression.")
    return columns[is_kept]


def _split_rows(grid: Grid, header: int, options: ReadingOptions) -> tuple[Indices, Indices]:
    """The rows that label the samples, at the top or at the end, and the rows of genes."""
    first = grid.get_text(slice(None), 0)
    is_numeric = grid.numeric[header + 1 :].any(0)
    is_sample = is_numeric & (np.arange(len(is_numeric)) > 0)
    # A sample sheet is another source of times.
    times = np.full(is_sample.sum(), np.nan) if options.listed_samples else None

    def get_stated_role(row: int) -> str | None:
        role, numbers = options.get_role(first[row]), grid.get_floats(row, is_sample)
        if role and not options.get_explicit_role(first[row]):
            return None if is_measured(role, first[row], numbers, times) else role
        return role

    def is_label_row(row: int) -> bool:
        is_text = 2 * (grid.kinds[row, is_numeric] == TEXT).sum() > is_numeric.sum()
        is_unnamed = not grid.filled[row, : max(is_numeric.argmax(), 1)].any()
        if is_text or is_unnamed or get_stated_role(row):
            return True
        keys = list(zip(*(grid.get_text(above, is_sample) for above in range(row)), strict=True))
        is_factor = is_design_factor(grid.get_floats(row, is_sample), keys)
        return is_factor and not options.get_explicit_role(first[row])

    start, end = header + 1, len(first)
    for row in range(min(end - 1, start + _MAX_LABEL_ROW_COUNT)):
        # A time row may follow rows of unknown meaning.
        is_time_row = (
            times is None and "time" in first[row].lower() and get_stated_role(row) == "time"
        )
        if row < start or is_time_row or (row == start and is_label_row(row)):
            start = max(start, row + 1)
            if times is None:
                times = _parse_row_times(
                    grid.get_text(row, is_sample), get_stated_role(row) == "time"
                )
    while end > start + 1 and get_stated_role(end - 1) in DESIGN_ROLES:
        end -= 1
    rows = [
        row
        for row in range(start, end)
        if not options.roles or options.get_role(first[row]) != "ignore"
    ]
    return np.r_[:start, end : len(first)], np.array(rows, np.intp)


def _parse_row_times(cells: list[str], are_times: bool) -> NDArray[np.float64] | None:
    """A header row's times, with NaN under annotations, or None if it has none."""
    if (parsed := parse_times(cells, are_times)) and (are_times or len(set(parsed.times)) > 1):
        return (
            parsed.times if are_times or parsed.is_marked or not _is_index(parsed.times) else None
        )
    singles = [parse_times([cell]) for cell in cells[:_MAX_LABEL_ROW_COUNT]]
    is_marked = sum(bool(single and single.is_marked) for single in singles) >= MIN_TIME_COUNT
    return np.full(len(cells), np.nan) if is_marked else None


def _is_index(numbers: NDArray[np.float64]) -> bool:
    return set(numbers) == set(range(1, len(set(numbers)) + 1))


def _find_gene_column(
    grid: Grid,
    rows: Indices,
    headings: list[str],
    is_text: NDArray[np.bool_],
    options: ReadingOptions,
) -> int:
    """The first column that is headed as genes are and names each once, or the nearest to it."""
    roles = [options.get_role(heading) for heading in headings]
    headed = [
        column
        for column, heading in enumerate(headings)
        if roles[column] == "identifier" or (is_text[column] and (is_blank(heading) or not column))
    ]
    for column in headed:
        if options.get_explicit_role(headings[column]) == "identifier":
            return column
    headed.sort(key=lambda column: not (roles[column] or is_blank(headings[column])))
    if not headed and not is_text.any():
        if grid.numeric[rows, 0].all() and not all(map(str.isdigit, grid.get_text(rows, 0))):
            raise InputError(f"{grid.source} has no column of gene names.")
        if parse_times(headings[:1]) and not is_blank(headings[0]):
            raise InputError(f"{grid.source} has no column of gene names, before {headings[0]!r}.")
    candidates = headed or np.flatnonzero(is_text).tolist()[:1] or [0]
    named = [column for column in candidates if roles[column]] or candidates
    for column in (c for c in candidates if c in named or is_blank(headings[c])):
        if len(set(grid.get_text(rows, column)) - {""}) == len(rows):
            return column
    return candidates[0]


def _read_label_rows(
    grid: Grid, rows: Indices, columns: Indices, gene_column: int, options: ReadingOptions
) -> list[Label]:
    labels: list[Label] = []
    for row in rows[grid.filled[rows][:, columns].any(1)]:
        beside = grid.get_text(row, [gene_column, *range(columns[0])])
        heading = next(filter(options.get_role, beside), beside[0])
        role = options.get_role(heading)
        cells = grid.get_text(row, columns)
        if len(rows) > 1 and role != "ignore":
            # A merged cell holds its text in its first column only.
            whole_row = ["" if is_blank(cell) else cell for cell in grid.get_text(row)]
            filled = fill_forward(whole_row[columns[0] :])
            cells = [filled[column - columns[0]] for column in columns]
        cells = ["" if is_blank(cell) else cell for cell in cells]
        if role in ("ignore", "technical"):
            role = "id"
        elif role in (None, "identifier", "name") or (role == "unit" and len(set(cells)) == 1):
            role = "name"
            if grid.numeric[row, columns].all():
                role = _classify_numbers(grid, row, columns, heading, labels, len(rows), options)
        labels.append(Label(role, heading, cells))
    if any(label.role == "time" and options.get_role(label.heading) == "time" for label in labels):
        labels = [
            label._replace(role="condition" if label.heading else "id")
            if label.role == "time" and options.get_role(label.heading) != "time"
            else label
            for label in labels
        ]
    return labels


def _classify_numbers(
    grid: Grid,
    row: int,
    columns: Indices,
    heading: str,
    labels_above: list[Label],
    row_count: int,
    options: ReadingOptions,
) -> str:
    """The role of a header row of numbers under no telling heading."""
    numbers, role = grid.get_floats(row, columns), options.get_role(heading)
    if row_count == 1 and not (is_blank(heading) or role or mentions_time(heading)):
        # Times rise, except where they start again.
        falls = np.flatnonzero(np.diff(numbers) < 0) + 1
        is_design = len(set(numbers[falls])) <= 1 and (numbers[falls] <= numbers[0]).all()
        distinct = np.unique(numbers)
        is_design &= not distinct[0] > 0 or is_regular(distinct) or not np.diff(distinct, 2).any()
        has_counters = any(map(is_counter, grid.get_text(slice(-5, None), 0)))
        is_listed = get_match_key(grid.get_text(row, columns[0])[0]) in options.listed_samples
        if not is_listed and (not is_design or 1 in falls or (has_counters and numbers[0] > 0)):
            raise InputError(
                f"{grid.format_location(row)}: the table needs a header that names its samples."
            )
    if role == "name":
        return "id"
    if row_count == 1 or (_is_index(numbers) and not role and not mentions_time(heading)):
        return "name"
    is_timed = any(label.role == "name" and parse_times(label.cells) for label in labels_above)
    return "condition" if is_timed and heading and not (role or mentions_time(heading)) else "time"
