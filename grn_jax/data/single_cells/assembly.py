"""From single cells and their pseudotime to the fields of a time course."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from grn_jax.data.depth import MIN_GENE_COUNT, estimate_depth
from grn_jax.data.single_cells.binning import Pools, assign_pools
from grn_jax.data.single_cells.branches import build_branch_times
from grn_jax.data.single_cells.matching import Pseudotime as Pseudotime
from grn_jax.data.single_cells.matching import match_pseudotime
from grn_jax.data.single_cells.matrices import average_pools, open_expression
from grn_jax.data.tables.headings import is_counter
from grn_jax.data.tables.options import ReadingOptions
from grn_jax.data.tables.table import GeneAxis, format_omitted, resolve_gene_names
from grn_jax.errors import InputError

_LIBRARY_SIZE_COLUMNS = ("total_counts", "n_counts", "nCount_RNA")


def assemble_cells(
    data: Any, pseudotime: Pseudotime, worksheet: str | None = None, **reading_options: Any
) -> dict[str, Any]:
    """``data`` is a file, a frame or an AnnData. The options are ``read_expression``'s."""
    for name in ("samples", "times", "repeats"):
        if reading_options.pop(name, None) is not None:
            raise InputError(f"pseudotime gives the times and series, so it takes no {name}.")
    options = ReadingOptions.parse(**reading_options)
    notes: list[str] = []
    with open_expression(data, worksheet) as opened:
        matrix, table = match_pseudotime(opened, pseudotime, options, notes)
        times = build_branch_times(table, options, notes)
        pools = assign_pools(times, matrix.annotations.index, notes)
        values, is_counts = average_pools(matrix, pools.indices)

    names = np.array(matrix.genes, object)
    roles = [options.get_explicit_role(name) for name in names]
    is_gene = np.array(
        [
            role == "gene" if role else not is_counter(n)
            for n, role in zip(names, roles, strict=True)
        ]
    )
    options.check_roles_matched()
    notes += format_omitted(names[~is_gene].tolist())
    axis = GeneAxis(names[is_gene].tolist(), "position", np.flatnonzero(is_gene) + 1)
    values, genes = resolve_gene_names(matrix.source, values[:, is_gene], axis, options, notes)
    if is_counts:
        values = _normalise_counts(values, matrix.annotations, pools, notes)
    design, symbols = pools.design, matrix.symbols
    return {
        "values": values,
        "genes": tuple(genes),
        "times": design["time"].to_numpy(float, copy=True),
        "series": design["series"].to_numpy(str),
        "replicates": design["replicate"].to_numpy(str),
        "notes": (_describe_pools(pools, times), *notes),
        "symbols": tuple(symbols.get(gene, gene) for gene in genes) if symbols else None,
        "sample_names": tuple(
            f"pool {number} ({count} cells)" for number, count in enumerate(design["cell_count"], 1)
        ),
    }


def _normalise_counts(
    means: NDArray[np.float64], annotations: pd.DataFrame, pools: Pools, notes: list[str]
) -> NDArray[np.float64]:
    """Divide by depth after pooling: a single cell has too many zeros for a median of ratios."""
    is_pooled = pools.indices >= 0
    for name, sizes in annotations.select_dtypes("number").filter(_LIBRARY_SIZE_COLUMNS).items():
        depth = sizes[is_pooled].groupby(pools.indices[is_pooled]).mean().to_numpy(float)
        # In a small selection of genes, most may change together.
        if (depth > 0).all() and 2 * np.nansum(means) < depth.sum():
            notes.append(f"The values are raw counts, and were divided by the pools' {name!r}.")
            depth = depth / depth.mean()
            break
    else:
        if means.shape[1] < MIN_GENE_COUNT:
            notes.append(
                f"The values are raw counts, but under {MIN_GENE_COUNT} genes cannot show the "
                "depth. Normalise the cells before selecting genes."
            )
            return means
        notes.append("The values are raw counts, and were divided by each pool's depth.")
        depth = estimate_depth(means)
    # A checkpoint hashes the values, and the last bit of a logarithm may differ on another node.
    return np.asarray(means / depth.astype(np.float32)[:, None])


def _describe_pools(pools: Pools, times: pd.DataFrame) -> str:
    sizes = pools.design["cell_count"]
    text = (
        f"{sizes.sum():,} cells were binned by pseudotime. Each replicate is the mean of "
        f"{sizes.min():,} to {sizes.max():,} cells."
    )
    if shared_count := (times.notna().sum(axis=1) > 1).sum():
        text += f" {shared_count:,} cells on several branches were divided among them."
    return text
