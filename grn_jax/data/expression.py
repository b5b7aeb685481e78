"""Expression files, in any of the layouts that docs/data.md lists."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from grn_jax.data.cells import FilePath
from grn_jax.data.single_cells.assembly import Pseudotime, assemble_cells
from grn_jax.data.tables.assembly import assemble_course
from grn_jax.data.tables.formats import read_expression_grid
from grn_jax.data.time_course import TimeCourse
from grn_jax.errors import InputError, quote_some

type Expression = TimeCourse | pd.DataFrame | FilePath | Sequence[FilePath]
"""Or an AnnData, which is no dependency."""
READING_OPTIONS = (
    "samples",
    "times",
    "repeats",
    "genes_in",
    "worksheet",
    "duplicates",
    "roles",
    "pseudotime",
)


def as_time_course(expression: Expression, **options: Any) -> TimeCourse:
    given = {name: value for name, value in options.items() if value is not None}
    if isinstance(expression, TimeCourse):
        if given:
            raise InputError(f"A TimeCourse is already read, so it takes no {quote_some(given)}.")
        return expression
    if isinstance(expression, pd.DataFrame):
        return TimeCourse.from_frame(expression, **given)
    if hasattr(expression, "obs"):
        return TimeCourse.from_anndata(expression, **given)
    if isinstance(expression, str | os.PathLike):
        return read_expression(expression, **given)
    if isinstance(expression, Sequence):
        return read_expression(*expression, **given)
    raise InputError(f"Give a TimeCourse, a frame, an AnnData or files, not {type(expression)}.")


def read_expression(
    *paths: FilePath | list[FilePath],
    samples: FilePath | pd.DataFrame | None = None,
    times: Sequence[float] | str | None = None,
    repeats: str | None = None,
    genes_in: str | None = None,
    worksheet: str | None = None,
    duplicates: str | None = None,
    roles: Mapping[str, str] | None = None,
    pseudotime: Pseudotime | None = None,
) -> TimeCourse:
    """Read expression: text, gzip, workbooks, Parquet, h5ad, GEO's and pipelines' files.

    Times, series and replicates come from columns, header rows or the samples' names. An option
    is needed only where those are absent or ambiguous, and then the error names it.

    Args:
        samples: A sample sheet, with a column that names the samples or their files, and any of
            the columns ``time``, ``series`` and ``replicate``.
        times: The true times, as numbers or as ``"0,0.5,1"``: one for each time label in order
            of first appearance, or one for each sample.
        repeats: Whether what repeats the same times are ``"replicates"`` or ``"series"``.
        genes_in: ``"rows"`` or ``"columns"``.
        worksheet: The one to read, in a workbook with several tables.
        duplicates: Whether the rows of a repeated gene combine by ``"sum"`` or by ``"mean"``.
        roles: ``{heading: role}``, for rows or columns of the table or of the sample sheet. A role
            is ``time``, ``series``, ``replicate``, ``gene``, ``identifier``, ``value`` or
            ``ignore``.
        pseudotime: Reads the samples as single cells, and bins them along each branch. It is a
            file, a frame or a series with one row a cell, or the names of columns of the data or of
            ``obs``, or a key of ``obsm``. Give one pseudotime column for each branch, or one
            pseudotime and a column of branch labels.
    """
    files = [file for path in paths for file in (path if isinstance(path, list) else [path])]
    if not files:
        raise InputError("No expression file was given.")
    for index in np.flatnonzero(pd.Index([Path(file).resolve() for file in files]).duplicated()):
        raise InputError(f"{files[index]} is given twice.")
    options: dict[str, Any] = {
        "samples": samples,
        "times": times,
        "repeats": repeats,
        "genes_in": genes_in,
        "duplicates": duplicates,
        "roles": roles,
    }
    if pseudotime is None:
        grids = ((str(file), read_expression_grid(file, worksheet)) for file in files)
        return TimeCourse(**assemble_course(grids, **options))
    if len(files) > 1:
        raise InputError(f"pseudotime takes one expression file, not {quote_some(files)}.")
    return TimeCourse(**assemble_cells(files[0], pseudotime, worksheet=worksheet, **options))
