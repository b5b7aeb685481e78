"""Files and frames as grids. A file's first bytes tell its format, since names often mislead."""

import gzip
import io
import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from grn_jax.data.cells import FilePath
from grn_jax.data.limits import LIMITS, check_limit
from grn_jax.data.tables.delimited import (
    SEPARATORS,
    NamePredicate,
    read_delimited,
    stream_delimited,
)
from grn_jax.data.tables.grid import Grid
from grn_jax.data.tables.headings import get_link_end, get_role, is_symbol_heading, mentions_time
from grn_jax.data.tables.workbooks import read_workbook
from grn_jax.errors import InputError, quote_some

_CHUNK_BYTES = 2**24
_WORKBOOK_SIGNATURES = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_PARQUET_SIGNATURE, _HDF_SIGNATURE = b"PAR1", b"\x89HDF"


def read_grids(
    path: FilePath,
    worksheet: str | None = None,
    separators: str = SEPARATORS,
    is_gene: NamePredicate | None = None,
) -> list[Grid]:
    """The tables of a file: one, or one for each worksheet that holds anything."""
    with convert_read_errors(path):
        content = _read_bytes(path)
        if content.startswith(_WORKBOOK_SIGNATURES):
            grids = read_workbook(str(path), content, worksheet)
        elif content.startswith(_PARQUET_SIGNATURE):
            grids = [_read_parquet(path, content)]
        elif content.startswith(_HDF_SIGNATURE):
            grids = [_read_h5ad(path)]
        else:
            grids = [read_delimited(str(path), content, separators, is_gene)]
    if not (grids := [grid for grid in grids if grid.indices.size]):
        raise InputError(f"{path} is empty.")
    return grids


def read_expression_grid(path: FilePath, worksheet: str | None) -> Grid:
    """The file's only table with a block of numbers, which notes and sample sheets lack."""

    def has_values(grid: Grid) -> bool:
        columns = np.flatnonzero(grid.numeric.sum(0) > 1)
        return sum(get_role(heading) is None for heading in grid.get_text(0, columns)) > 1

    grids = read_grids(path, worksheet)
    tables = [grid for grid in grids if has_values(grid)] or grids[:1]
    if len(tables) > 1:
        raise InputError(
            f"{path} has tables in the worksheets {quote_some(t.worksheet for t in tables)}. "
            "Name the one to read (--worksheet, or worksheet=)."
        )
    return tables[0]


def stream_grids(path: FilePath, worksheet: str | None) -> Iterator[Grid]:
    """Yield a table in blocks of rows, so that text may exceed the limits of one grid."""
    with convert_read_errors(path), _open_unpacked(path) as stream:
        if stream.peek(4).startswith((*_WORKBOOK_SIGNATURES, _PARQUET_SIGNATURE, _HDF_SIGNATURE)):
            yield read_expression_grid(path, worksheet)
        else:
            check_limit(path, Path(path).stat().st_size, "bytes of text")
            yield from stream_delimited(str(path), stream)


def is_hdf_file(path: FilePath) -> bool:
    with convert_read_errors(path), Path(path).open("rb") as file:
        return file.peek().startswith(_HDF_SIGNATURE)


@contextmanager
def convert_read_errors(path: FilePath) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, pa.ArrowException) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', 0) or error}.") from None


@contextmanager
def import_anndata(path: FilePath) -> Iterator[Any]:
    """Yield the optional package, and report its errors as those of the file at ``path``."""
    try:
        import anndata
    except ImportError:
        raise InputError(f"Reading {path} needs the package anndata. Install it.") from None
    try:
        yield anndata
    except InputError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"Cannot read {path} as AnnData: {error}.") from None


def get_symbols(genes: pd.DataFrame) -> dict[str, str]:
    """The gene symbols in an AnnData's ``var``, by identifier."""
    for name in filter(is_symbol_heading, genes):
        return genes[name].dropna().astype(str).to_dict()
    return {}


def convert_frame(frame: pd.DataFrame, source: str = "The table") -> Grid:
    """A frame as it would be saved: the index to the left, and each level of the header a row."""
    check_limit(source, frame.size, "cells")

    def is_known(name: object) -> bool:
        return bool(get_role(name) or get_link_end(name) or mentions_time(str(name)))

    index, header = _stack_levels(frame.index).T, _stack_levels(frame.columns)
    names = [name if is_known(name) else "" for name in frame.index.names]
    kept = [level for level, name in enumerate(names) if not (name and name in frame.columns)]
    if frame.index.names == [None] and frame.index.equals(pd.RangeIndex(len(frame))):
        kept = []
    corner = np.full((len(header), len(kept)), "", object)
    corner[-1] = [names[level] for level in kept]
    for level, name in enumerate(frame.columns.names):
        if kept and get_role(name) not in (None, "identifier"):
            corner[level, 0] = name
    cells = np.block([[corner, header], [index[:, kept], frame.to_numpy(object)]])
    return Grid.from_objects(source, cells, [*["of names"] * len(header), *frame.index])


def _stack_levels(index: pd.Index) -> NDArray[np.object_]:
    return np.stack([index.get_level_values(n).to_numpy(object) for n in range(index.nlevels)])


def convert_anndata(adata: Any, source: str = "The AnnData") -> Grid:
    """``X``, with the labels of ``obs``, or those of ``var`` where it holds the times."""
    check_limit(source, math.prod(adata.shape), "cells")
    frame, labels, genes = adata.to_df(), adata.obs, getattr(adata, "var", pd.DataFrame())
    if "time" not in map(get_role, labels) and "time" in map(get_role, genes):
        frame, labels, genes = frame.T, genes, labels
    labels = labels[[name for name in labels if get_role(name) or mentions_time(str(name))]]
    frame = frame.set_axis(pd.MultiIndex.from_frame(labels.reset_index(names="sample name")))
    grid = convert_frame(frame.rename_axis(columns=None), source)
    return replace(grid, gene_symbols=get_symbols(genes))


@contextmanager
def _open_unpacked(path: FilePath) -> Iterator[gzip.GzipFile | io.BufferedReader]:
    with Path(path).open("rb") as file:
        yield gzip.GzipFile(fileobj=file) if file.peek().startswith(b"\x1f\x8b") else file


def _read_bytes(path: FilePath) -> bytes:
    check_limit(path, Path(path).stat().st_size, "bytes")
    content = io.BytesIO()
    with _open_unpacked(path) as stream:
        while chunk := stream.read(min(_CHUNK_BYTES, LIMITS["bytes"] + 1)):
            content.write(chunk)
            check_limit(path, content.tell(), "bytes")
    return content.getvalue()


def _read_parquet(path: FilePath, content: bytes) -> Grid:
    from pyarrow import parquet

    metadata = parquet.read_metadata(pa.BufferReader(content))
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
    check_limit(path, sum(chunk.num_values for chunk in chunks), "cells")
    check_limit(path, sum(chunk.total_uncompressed_size for chunk in chunks), "bytes")
    # Repeated strings stay in their dictionaries until their expanded size is known.
    encoded = {
        chunk.path_in_schema
        for chunk in chunks
        if chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page
    }
    table = parquet.ParquetFile(pa.BufferReader(content), read_dictionary=list(encoded)).read()
    byte_count = sum(
        pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0
        for name, column in zip(table.column_names, table.columns, strict=True)
        if name in encoded
        for chunk in column.chunks
    )
    check_limit(path, byte_count, "bytes")
    return convert_frame(table.to_pandas(), str(path))


def _read_h5ad(path: FilePath) -> Grid:
    with import_anndata(path) as anndata:
        adata = anndata.read_h5ad(path, backed="r")
    try:
        check_limit(path, adata.n_obs * adata.n_vars, "cells")
        return convert_anndata(adata.to_memory(), str(path))
    finally:
        adata.file.close()
