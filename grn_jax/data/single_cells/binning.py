"""Cells to bins along each branch, and a bin's cells to pools, which are its replicates."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from grn_jax.data.limits import MIN_TIME_COUNT
from grn_jax.errors import InputError, quote_some

# Further bins of a smooth curve rank links no better, but count as evidence for chance likenesses.
BIN_COUNT = 14
_POOLS_PER_BIN = 4
_MIN_POOL_SIZE, _MAX_POOL_COUNT = 5, 500
_SPAN_QUANTILES = [0.01, 0.99]


class Pools(NamedTuple):
    indices: NDArray[np.intp]
    """Each cell's pool, or -1."""
    design: pd.DataFrame
    """One row a pool: ``series``, ``time``, ``replicate`` and ``cell_count``."""


def assign_pools(times: pd.DataFrame, cells: pd.Index, notes: list[str]) -> Pools:
    """``times`` is (cell, branch). Pools are of about one size, so their number weighs a bin."""
    if (is_untimed := times.isna().all(axis=1)).all():
        raise InputError("No cell has a finite pseudotime and a branch.")
    if is_untimed.any():
        names = quote_some(cells[is_untimed], 3)
        notes.append(f"Left out for lack of a pseudotime or a branch: the cell(s) {names}.")
    # Names settle ties, so that the order of the cells does not matter.
    times = times.iloc[np.lexsort((cells.to_numpy(str), times.mean(axis=1)))].dropna(how="all")
    branches = _divide_shared_cells(times)
    spans = {name: np.ptp(own.quantile(_SPAN_QUANTILES)) for name, own in branches.items()}
    max_span = max(spans.values()) or 1
    bin_counts = {
        name: max(round(BIN_COUNT * span / max_span), 2 * MIN_TIME_COUNT)
        for name, span in spans.items()
    }
    min_bin_size = min(len(own) // bin_counts[name] for name, own in branches.items())
    pool_size = max(min_bin_size // _POOLS_PER_BIN, len(times) // _MAX_POOL_COUNT, _MIN_POOL_SIZE)

    indices = np.full(len(cells), -1)
    rows: list[tuple[str, float, str, int]] = []
    for name, own in branches.items():
        bins = _split_into_bins(own.to_numpy(), bin_counts[name], pool_size)
        for members in bins if len(bins) >= MIN_TIME_COUNT else ():
            time, pool_count = own.iloc[members].median(), len(members) // pool_size
            for replicate in range(pool_count):
                pool = own.index[members[replicate::pool_count]]
                indices[pool] = len(rows)
                rows.append((name, time, str(replicate + 1), len(pool)))
    design = pd.DataFrame(rows, columns=["series", "time", "replicate", "cell_count"])
    if short := [name for name in times if name not in set(design["series"])]:
        requirement = f"{MIN_TIME_COUNT} bins of {pool_size} cells at distinct pseudotimes"
        if design.empty:
            raise InputError(f"A branch needs {requirement}, and none of {quote_some(short)} has.")
        notes.append(f"Left out for lack of {requirement}: the branch(es) {quote_some(short)}.")
    return Pools(indices, design)


def _divide_shared_cells(times: pd.DataFrame) -> dict[str, pd.Series]:
    """Each branch's sorted pseudotimes. Shared cells go to their branches in turn.

    A cell in two series would count its noise twice, as evidence of links.
    """
    is_member = times.notna()
    turns = is_member.groupby(list(times.columns)).cumcount() % is_member.sum(axis=1)
    own = times.where(is_member.cumsum(axis=1).eq(turns + 1, axis=0)).dropna(how="all", axis=1)
    return {name: column.dropna().sort_values(kind="stable") for name, column in own.items()}


def _split_into_bins(times: NDArray, bin_count: int, min_size: int) -> list[NDArray[np.intp]]:
    """Split the indices of sorted ``times``. Tied cells stay together, and a small bin is merged.

    Bins are equally wide in the mean of pseudotime and rank. Pseudotime alone would let a few
    outliers take most bins, and rank alone would blur the fast transitions, where cells are few.
    """
    ranks = np.searchsorted(times, times) / len(times)
    positions = (ranks + (times - times[0]) / (np.ptp(times) or 1)) / 2
    edges = [0]
    for edge in np.searchsorted(positions, np.arange(1, bin_count) / bin_count):
        if min(edge - edges[-1], len(times) - edge) >= min_size:
            edges.append(int(edge))
    return np.split(np.arange(len(times)), edges[1:])
