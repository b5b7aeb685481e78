"""The Gibbs step for a target's missing values.

Drawing them equals dropping them, and lets every target share its level's Gram matrix. They are
drawn in blocks, since neighbours on a smooth path hold each other in place.
"""

import jax.numpy as jnp
from jaxtyping import Float

from grn_jax.arrays import Array
from grn_jax.backend.control_flow import add_terms, fori_loop, lookup, tree_index, tree_update
from grn_jax.backend.products import dot_small, sum_products
from grn_jax.moves.slots import Slots
from grn_jax.moves.square_root import factorize_columns
from grn_jax.samplers.kinetic.data import IMPUTATION_BLOCK_SIZE, KineticTarget
from grn_jax.samplers.kinetic.statistics import LevelStatistics

# Rounding can leave no precision to a direction that the observed points hardly constrain.
_MIN_PRECISION = 1e-6


def update_imputed(
    normals: Float[Array, " missing"],
    imputed: Float[Array, " missing"],
    target: KineticTarget,
    statistics: LevelStatistics,
    slots: Slots,
    weight: Float[Array, ""],
) -> Float[Array, " missing"]:
    """With residual e, a block moves by N(-Q[m,m]⁻¹ (Q e)[m], Q[m,m]⁻¹ / weight)."""
    design, level, size = statistics.design, statistics.level, IMPUTATION_BLOCK_SIZE

    def compute_link_term(slot: Array) -> Array:
        parent, coefficients = tree_index(slots[:2], slot)
        located = design.config.columns.locate(jnp.maximum(parent, 0))
        return sum_products(-coefficients, (statistics.read_feature_dual(x) for x, _ in located))

    def update_block(block: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        values, dual = carry
        rows, count = (
            tree_index(missing, block),
            jnp.minimum(target.missing_count - block * size, size),
        )
        points = design.incomplete_points[rows]

        def read_point(index: Array) -> tuple[Array, Array]:
            overlaps = weight * lookup(design.point_duals, level, tree_index(rows, index), points)
            return overlaps, -weight * tree_index(dual, tree_index(points, index))

        def compute_change_term(index: Array) -> Array:
            row, value = tree_index((rows, change), index)
            return value * lookup(design.point_duals, level, row)

        root, score, row_count = factorize_columns(count, read_point, _MIN_PRECISION, size)
        change = dot_small(score + tree_index(normals.reshape(-1, size), block), root, row_count)
        values = tree_update(values, block, tree_index(values, block) + change)
        return values, add_terms(count, compute_change_term, dual, size)

    missing, link_count = target.missing.reshape(-1, size), (slots.parents >= 0).sum()
    dual = add_terms(link_count, compute_link_term, statistics.response_dual, len(slots.parents))
    block_count = (target.missing_count + size - 1) // size
    start = imputed.reshape(-1, size), dual
    return fori_loop(block_count, update_block, start, len(missing))[0].ravel()
