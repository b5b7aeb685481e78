"""How the members of a cluster share a target, and which regulators need each other."""

import numpy as np
import pandas as pd
from jaxtyping import Int
from numpy.typing import NDArray
from scipy.sparse import csr_array

from grn_jax.arrays import Array
from grn_jax.interference.conditionals import pair_conditionals
from grn_jax.interference.padding import pad_to, padded_size


def relative_weights(
    marginal: NDArray[np.float64], free: NDArray[np.bool_], cluster: NDArray[np.int32]
) -> NDArray[np.float32]:
    """Each member's share of its cluster's summed probability; NaN where it has no rival."""
    total = _sum_members(marginal * free, cluster)[:, cluster]
    shared = free & (_sum_members(free, cluster)[:, cluster] > 1) & (total > 0)
    return np.divide(marginal, total, out=np.full(free.shape, np.nan, np.float32), where=shared)


def classify_targets(
    alpha: NDArray[np.bool_],
    beta: NDArray[np.bool_],
    free: NDArray[np.bool_],
    cluster: NDArray[np.int32],
    genes: NDArray,
) -> pd.DataFrame:
    """One row for each target with a link from a cluster of two or more regulators."""
    alphas, betas, members = (_sum_members(mask, cluster) for mask in (alpha, beta, free))
    clusters, targets = np.nonzero(((alphas + betas > 0) & (np.bincount(cluster) > 1)).T)
    alphas, betas, members = (
        sums[targets, clusters].astype(int) for sums in (alphas, betas, members)
    )
    kind = np.select(
        [betas == 0, alphas > 0, betas < members],
        ["sole alpha", "mixed alpha/beta", "partial beta"],
        "complete beta",
    )
    return pd.DataFrame(
        {
            "cluster": clusters,
            "target": genes[targets],
            "class": kind,
            "alpha_links": alphas,
            "beta_links": betas,
        }
    )


def find_synergy(
    parents: Int[Array, "target draw slot"], alpha: NDArray[np.bool_], threshold: float
) -> pd.DataFrame:
    """Pairs of α-links to one target, each below the threshold when the other is off.

    Genes are given by their places.
    """
    links = pd.DataFrame(np.argwhere(alpha), columns=["target", "regulator"])
    pairs = links.merge(links, on="target", suffixes=("_1", "_2"))
    pairs = pairs[pairs["regulator_1"] < pairs["regulator_2"]].reset_index(drop=True)
    padded = pad_to(pairs.to_numpy(), (padded_size(len(pairs)), 3), 0)
    conditionals = np.asarray(pair_conditionals(parents, padded))[: len(pairs)]
    pairs["conditional_1"], pairs["conditional_2"] = conditionals.T
    return pairs[(conditionals < threshold).all(1)].reset_index(drop=True)


def _sum_members(matrix: NDArray, cluster: NDArray[np.int32]) -> NDArray[np.floating]:
    """(target, regulator) to (target, cluster)."""
    membership = csr_array((np.ones(len(cluster), "f"), (np.arange(len(cluster)), cluster)))
    return np.asarray(matrix @ membership)
