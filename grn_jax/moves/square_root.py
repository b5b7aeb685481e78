"""The posterior of a regression's present coefficients, updated one column at a time.

With Gram matrix C, c = Xᵀy, noise precision λ, slab N(m, 1/p) and S the present columns:

    (λ C[S,S] + diag p)⁻¹ = MᵀM        z = M (λ c[S] + p m)        β ~ N(Mᵀz, MᵀM)

M is any square root, which keeps near-copies accurate. An absent column's row and column are 0.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.scipy.linalg import solve_triangular
from jaxtyping import Bool, Float, Int

from grn_jax.arrays import Array
from grn_jax.backend.control_flow import fori_loop, is_vectorized, tree_index, tree_update
from grn_jax.backend.padding import round_up
from grn_jax.backend.products import dot_small

MIN_VARIANCE = 1e-12
"""Of a present column, where rounding could leave it none."""
_ROW_MULTIPLE = 8


class SquareRootPosterior(NamedTuple):
    root: Float[Array, "column column"]
    """M"""
    whitened_score: Float[Array, " column"]
    """z"""
    row_count: Int[Array, ""]
    """No row from here on has been filled, so a CPU skips them."""


class RankOneChange(NamedTuple):
    """What one column explains: the covariance holds h hᵀ of it, and the mean t h."""

    direction: Float[Array, " column"]
    """h"""
    score: Float[Array, ""]
    """t"""


def create_posterior(
    deviations: Float[Array, " fixed"], scores: Array, size: int
) -> SquareRootPosterior:
    """Of independent first columns, with room for ``size`` in all, or for a few more."""
    padding = 0, (size if is_vectorized() else round_up(size, _ROW_MULTIPLE)) - len(deviations)
    root = jnp.diag(jnp.pad(deviations, padding))
    return SquareRootPosterior(root, jnp.pad(scores, padding), jnp.int32(len(deviations)))


def factorize_precision(
    precision: Float[Array, "column column"], score: Float[Array, " column"]
) -> SquareRootPosterior:
    """All columns at once, with a GPU's batched library. Only the lower triangle is read."""
    cholesky = lax.linalg.cholesky(precision, symmetrize_input=False)
    root = solve_triangular(cholesky, jnp.eye(len(score), dtype=score.dtype), lower=True)
    return SquareRootPosterior(root, dot_small(root, score), jnp.int32(len(score)))


def factorize_columns(
    count: Int[Array, ""],
    read_column: Callable[[Array], tuple[Array, Array]],
    min_precision: float,
    size: int,
) -> SquareRootPosterior:
    """Of the first ``count`` of ``size`` columns. ``read_column`` gives overlaps and a score."""
    indices = jnp.arange(size, dtype=jnp.int32)
    if is_vectorized():
        (overlaps, scores), is_present = jax.vmap(read_column)(indices), indices < count
        mask = is_present[:, None] & is_present
        # The library cannot bound a pivot, so a ridge the size of the rounding error does.
        ridge = jnp.diag(jnp.where(is_present, min_precision * (1 + overlaps.diagonal()), 1))
        root, score, row_count = factorize_precision(mask * overlaps + ridge, is_present * scores)
        return SquareRootPosterior(mask * root, score, row_count)

    def add(index: Array, posterior: SquareRootPosterior) -> SquareRootPosterior:
        return add_column(posterior, index, *read_column(index), min_precision)[0]

    empty = jnp.zeros(0, jax.eval_shape(read_column, indices[0])[1].dtype)
    return fori_loop(count, add, create_posterior(empty, empty, size))


def add_column(
    posterior: SquareRootPosterior,
    index: Int[Array, ""],
    overlaps: Float[Array, " column"],
    score: Float[Array, ""],
    slab_precision: Float[Array, ""],
) -> tuple[SquareRootPosterior, RankOneChange]:
    """Add column j at ``index``, from ``overlaps`` λ C[S,j] and its ``score`` λ c[j] + p m.

    ``overlaps[index]`` is λ C[j,j] + p.
    """
    root, whitened_score, row_count = posterior
    whitened = dot_small(root, overlaps)
    pivot = tree_index(overlaps, index) - dot_small(whitened, whitened)
    deviation = lax.rsqrt(jnp.maximum(pivot, slab_precision))
    is_new = jnp.arange(len(root), dtype=jnp.int32) == index
    change = RankOneChange(
        deviation * jnp.where(is_new, 1, -dot_small(whitened, root, row_count)),
        deviation * (score - dot_small(whitened, whitened_score)),
    )
    root, whitened_score = tree_update((root, whitened_score), index, tuple(change))
    return SquareRootPosterior(root, whitened_score, jnp.maximum(row_count, index + 1)), change


def remove_column(
    posterior: SquareRootPosterior, index: Int[Array, ""], is_present: Bool[Array, ""]
) -> tuple[SquareRootPosterior, RankOneChange]:
    """A Householder reflection turns column ``index`` of M into its row, which is then dropped.

    Unless ``is_present``, nothing changes.
    """
    root, whitened_score, row_count = posterior
    column = tree_index(root, index, axis=1)
    unit = column * jnp.where(is_present, lax.rsqrt(dot_small(column, column)), 0)
    change = RankOneChange(dot_small(unit, root, row_count), dot_small(unit, whitened_score))

    pivot, (pivot_row, pivot_score) = tree_index(unit, index), tree_index(posterior[:2], index)
    sign = jnp.where(pivot < 0, -1, 1)
    is_kept = jnp.arange(len(root), dtype=jnp.int32) != jnp.where(is_present, index, -1)
    weights = unit / (1 + jnp.abs(pivot))
    root -= jnp.outer(weights, change.direction + sign * pivot_row)
    whitened_score -= weights * (change.score + sign * pivot_score)
    return SquareRootPosterior(
        jnp.where(is_kept[:, None] & is_kept, root, 0),
        jnp.where(is_kept, whitened_score, 0),
        row_count,
    ), change
