"""From the grids of one experiment to the fields of a time course."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from grn_jax.data.cells import FilePath
from grn_jax.data.limits import check_limit
from grn_jax.data.tables.design import find_design
from grn_jax.data.tables.file_names import get_distinct_parts
from grn_jax.data.tables.grid import Grid
from grn_jax.data.tables.labels import get_columns, get_names
from grn_jax.data.tables.layout import read_table
from grn_jax.data.tables.options import PSEUDOTIME_OPTION, TIMES_OPTION, ReadingOptions
from grn_jax.data.tables.sample_sheet import apply_sheet, read_sheet
from grn_jax.data.tables.sheet_designs import STEADY_STATE
from grn_jax.data.tables.summaries import find_missing_codes
from grn_jax.data.tables.table import Table
from grn_jax.data.tables.time_labels import parse_times
from grn_jax.data.tables.times import MissingTimesError
from grn_jax.errors import InputError, quote_some

_MIN_SINGLE_CELL_COUNT = 200


class DesignError(InputError):
    """The tables were read, but their labels give no design. A sample sheet would settle it."""

    sample_names: tuple[str, ...] = ()


def assemble_course(
    grids: Iterable[tuple[str, Grid]],
    samples: FilePath | pd.DataFrame | None = None,
    **reading_options: Any,
) -> dict[str, Any]:
    """``grids`` pairs each file's path with its cells. The options are ``read_expression``'s."""
    options = ReadingOptions.parse(**reading_options)
    notes: list[str] = []
    sheet = None if samples is None else read_sheet(samples, options, notes)
    if sheet is not None:
        options = replace(options, listed_samples=sheet.collect_match_keys())
    tables = _read_tables(grids, options)
    options.check_roles_matched()
    first = tables[0]
    notes = [note for table in tables for note in table.notes] + notes
    values = np.concatenate([_align_genes(first, table) for table in tables])
    for code in find_missing_codes(values):
        notes.append(f"{(values == code).sum()} cell(s) with {code:g} were taken as missing.")
        values[values == code] = np.nan
    labels = _name_samples(pd.concat([t.labels for t in tables], ignore_index=True).fillna(""))
    # In the plain layout, a file without series is a series of its own whatever it holds.
    is_plain = sheet is None and "time" in labels and len(labels) > len(tables)
    steady_states = None
    if sheet is not None:
        labels = apply_sheet(labels, sheet.labels, notes)
        is_steady = np.asarray(labels.get("time", labels["path"]) == STEADY_STATE)
        if is_steady.any():
            names = labels["sample"][is_steady].tolist()
            steady_states = pd.DataFrame(values[labels.index[is_steady]], names, first.genes)
            notes.append(f"{len(names)} steady states belong to no series: {quote_some(names)}.")
        if is_steady.all():
            raise InputError("The sample sheet lists only steady states, and no time series.")
        values, labels = values[labels.index[~is_steady]], labels[~is_steady].reset_index(drop=True)
    try:
        design = find_design(labels, values, options, is_plain, notes)
        if sheet is None and "time" not in labels and not options.times:
            _reject_cell_names(design, labels["sample"])
    except InputError as error:
        is_untimed = isinstance(error, MissingTimesError)
        message = sheet.describe_columns() if sheet and is_untimed else str(error)
        may_be_cells = len(labels) >= _MIN_SINGLE_CELL_COUNT
        failure = DesignError(f"{message} {PSEUDOTIME_OPTION}" if may_be_cells else message)
        failure.sample_names = tuple(labels["sample"])
        raise failure from None
    if not design.index.equals(labels.index):
        values, labels = values[design.index], labels.loc[design.index]
    return {
        "values": values,
        "genes": tuple(first.genes),
        "times": design["time"].to_numpy(float, copy=True),
        "series": design["series"].to_numpy(str),
        "replicates": design["replicate"].to_numpy(str),
        "notes": tuple(dict.fromkeys(notes)),
        "symbols": tuple(first.symbols.get(g, g) for g in first.genes) if first.symbols else None,
        "aliases": tuple(first.aliases),
        "sample_names": tuple(labels["sample"]),
        "steady_states": steady_states,
        "conditions": _collect_numeric_conditions(labels),
    }


def _read_tables(grids: Iterable[tuple[str, Grid]], options: ReadingOptions) -> list[Table]:
    tables, cell_count, sample_count = [], 0, 0
    for path, grid in grids:
        table = read_table(grid, options)
        tables.append(table._replace(labels=table.labels.assign(path=path)))
        cell_count, sample_count = cell_count + table.values.size, sample_count + len(table.values)
        check_limit("The experiment", cell_count, "cells")
        check_limit("The experiment", sample_count, "samples")
    return tables


def _reject_cell_names(design: pd.DataFrame, names: pd.Series) -> None:
    """BEELINE's cell E4838_471 looks like an embryonic day, but no experiment has such a design."""
    series_count, time_count = design["series"].nunique(), design["time"].nunique()
    is_scattered = 2 * time_count > len(design) and 20 * series_count > len(design)
    if len(design) >= _MIN_SINGLE_CELL_COUNT and is_scattered:
        raise InputError(
            f"Names such as {quote_some(names[:2])} would give {series_count:,} series that share "
            f"few of their {time_count:,} times. {TIMES_OPTION}"
        )


def _name_samples(labels: pd.DataFrame) -> pd.DataFrame:
    """Add each sample's unique name, as ``sample``. A file's name may hold what the table lacks."""
    paths = labels["path"].unique().tolist()
    files = labels["path"].map(dict(zip(paths, get_distinct_parts(paths), strict=True)))
    names = pd.Series(get_names(labels), dtype=object)
    parsed = parse_times(names.tolist())
    if len(paths) > 1 and "time" not in labels and not (parsed and len(set(parsed.times)) > 1):
        # One heading for all files, such as NumReads, names the measure.
        names = files if names.nunique() == 1 else (files + " " + names).str.strip()
        renamed = {name: f"id:{name}" for name in get_columns(labels, "name")}
        labels = labels.rename(columns=renamed).assign(**{"name:file": names})
    if names.duplicated().any() or not names.all():
        positions = "#" + (labels.groupby("path").cumcount() + 1).astype(str)
        names = ((files + " " if len(paths) > 1 else "") + names + " " + positions).str.strip()
        names = names.str.replace(r"^#", "sample #", regex=True).str.replace("  ", " ")
    return labels.assign(sample=names)


def _collect_numeric_conditions(labels: pd.DataFrame) -> dict[str, NDArray[np.float64]]:
    numbers = {
        name.partition(":")[2]: pd.to_numeric(labels[name], "coerce").to_numpy(float)
        for name in get_columns(labels, "condition")
    }
    return {name: column for name, column in numbers.items() if np.isfinite(column).all()}


def _align_genes(first: Table, table: Table) -> NDArray[np.float64]:
    if table.genes == first.genes:
        return table.values
    if difference := sorted(set(table.genes) ^ set(first.genes)):
        raise InputError(
            f"{table.source} and {first.source} differ in the genes {quote_some(difference)}."
        )
    return table.values[:, pd.Index(table.genes).get_indexer(pd.Index(first.genes))]
