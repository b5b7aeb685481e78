"""The expression of cells in a frame, an AnnData or a file, and its sums over pools of cells."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from grn_jax.data.cells import FilePath
from grn_jax.data.limits import check_limit
from grn_jax.data.single_cells.frames import index_by_names, read_frame
from grn_jax.data.tables.formats import (
    convert_read_errors,
    get_symbols,
    import_anndata,
    is_hdf_file,
)
from grn_jax.errors import InputError

CHUNK_VALUE_COUNT = 5_000_000


class CellMatrix(NamedTuple):
    source: str
    values: Any
    """(cell, gene): dense or sparse, in memory or in an open HDF5 file."""
    genes: list[str]
    annotations: pd.DataFrame
    """One row a cell, indexed by its name."""
    embeddings: Mapping[str, Any] = {}
    """AnnData's ``obsm``. Where its file is open, the values are HDF5 nodes."""
    symbols: Mapping[str, str] = {}


class CellTable(NamedTuple):
    """A table in which the cells may be the rows or the columns."""

    source: str
    frame: pd.DataFrame


class PooledExpression(NamedTuple):
    means: NDArray[np.float64]
    """(pool, gene)"""
    is_counts: bool


@contextmanager
def open_expression(data: Any, worksheet: str | None) -> Iterator[CellMatrix | CellTable]:
    if isinstance(data, pd.DataFrame):
        yield CellTable("The table", index_by_names(data.infer_objects()))
    elif not isinstance(data, str | os.PathLike):
        yield _build_matrix("The AnnData", data.X, data.obs, data.var, data.obsm)
    elif is_hdf_file(data):
        with _open_h5ad(data) as matrix:
            yield matrix
    else:
        yield CellTable(str(data), index_by_names(read_frame(data, worksheet)))


def read_embedding(matrix: CellMatrix, key: str) -> pd.DataFrame:
    """One entry of ``obsm``. Unnamed columns are numbered from 1."""
    import h5py

    entry = matrix.embeddings[key]
    if isinstance(entry, h5py.HLObject):
        with import_anndata(matrix.source) as anndata:
            entry = anndata.io.read_elem(entry)
    if isinstance(entry, np.ndarray):
        entry = pd.DataFrame(entry.reshape(len(entry), -1)).rename(columns=lambda n: str(n + 1))
    if not isinstance(entry, pd.DataFrame):
        raise InputError(f"{matrix.source}: obsm[{key!r}] must be a frame or a dense array.")
    return entry.set_axis(matrix.annotations.index)


def average_pools(matrix: CellMatrix, pools: NDArray[np.intp]) -> PooledExpression:
    """``pools`` gives each cell's pool, or -1. One chunk of the matrix is dense at a time."""
    from scipy import sparse

    cells = np.flatnonzero(pools >= 0)
    shape = pools.max() + 1, len(pools)
    membership = sparse.csc_array((np.ones(len(cells)), (pools[cells], cells)), shape)
    sums = np.zeros((shape[0], len(matrix.genes)))
    counts = sums + membership.sum(1)[:, None]
    nonzero_count, whole_count, is_signed = 0, 0, False
    for rows, columns in _list_chunks(matrix.values):
        chunk = matrix.values[rows, columns]
        chunk = np.array(chunk.toarray() if sparse.issparse(chunk) else chunk, float, order="C")
        if not np.isfinite(chunk).all():
            for column in np.flatnonzero(np.isinf(chunk).any(0))[:1]:
                gene = matrix.genes[columns][column]
                raise InputError(f"{matrix.source}: the gene {gene!r} has an infinite value.")
            counts[:, columns] -= membership[:, rows] @ np.isnan(chunk)
            np.nan_to_num(chunk, copy=False)
        sums[:, columns] += membership[:, rows] @ chunk
        nonzero = chunk[chunk != 0]
        nonzero_count += len(nonzero)
        whole_count += int((nonzero == np.rint(nonzero)).sum())
        is_signed |= bool((nonzero < 0).any())
    # Estimated counts, as those of alevin, have some fractions.
    is_counts = not is_signed and 2 * whole_count > nonzero_count
    return PooledExpression(sums / np.where(counts > 0, counts, np.nan), is_counts)


def _list_chunks(values: Any) -> list[tuple[slice, slice]]:
    """Slices along the axis on which the storage is contiguous."""
    by_column = getattr(values, "format", None) == "csc"
    length, width = values.shape[:: -1 if by_column else 1]
    step = max(CHUNK_VALUE_COUNT // width, 1)
    parts = [slice(start, start + step) for start in range(0, length, step)]
    return [(slice(None), part) if by_column else (part, slice(None)) for part in parts]


@contextmanager
def _open_h5ad(path: FilePath) -> Iterator[CellMatrix]:
    """``anndata.read_h5ad`` would load all layers and graphs, even in its backed mode."""
    import h5py

    with convert_read_errors(path), h5py.File(path) as file:
        with import_anndata(path) as anndata:
            values = file.get("X")
            if isinstance(values, h5py.Group):
                values = anndata.io.sparse_dataset(values)
            _check_shape(str(path), values)
            cells, genes = (anndata.io.read_elem(file[name]) for name in ("obs", "var"))
            # Before anndata 0.7, obsm was one record array.
            embeddings = file["obsm"] if isinstance(file.get("obsm"), h5py.Group) else {}
        yield _build_matrix(str(path), values, cells, genes, embeddings)


def _build_matrix(source: str, values: Any, cells: Any, genes: Any, embeddings: Any) -> CellMatrix:
    _check_shape(source, values)
    is_labelled = isinstance(cells, pd.DataFrame) and isinstance(genes, pd.DataFrame)
    if not is_labelled or values.shape != (len(cells), len(genes)):
        raise InputError(f"{source}: obs and var must be frames that match the shape of X.")
    names = list(map(str, genes.index))
    return CellMatrix(source, values, names, cells, embeddings, get_symbols(genes))


def _check_shape(source: str, values: Any) -> None:
    if values is None or len(values.shape) != 2 or 0 in values.shape:
        raise InputError(f"{source} has no expression in X.")
    check_limit(source, values.shape[0], "rows")
    check_limit(source, values.shape[1], "genes")
