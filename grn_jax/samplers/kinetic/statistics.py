"""One target's sufficient statistics at one level."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Float, Int

from grn_jax.arrays import Array
from grn_jax.backend.candidates import CandidateRange
from grn_jax.backend.control_flow import add_terms, lookup, tree_index
from grn_jax.backend.products import MatrixGroups, dot, dot_indexed, group_by_matrix
from grn_jax.moves.cholesky import Triangle
from grn_jax.moves.collapsed import FixedColumns
from grn_jax.samplers.kinetic.data import KineticDesign, KineticTarget


class LevelStatistics(NamedTuple):
    """``SufficientStatistics`` and ``GramFactors``. The intercept is projected out."""

    design: KineticDesign
    level: Int[Array, ""]
    table_index: Int[Array, ""]
    """Of the level within the target's fold, in the tables that depend on the features."""
    response_dual: Float[Array, " point"]
    response_square: Float[Array, ""]

    @property
    def rate_index(self) -> Int[Array, ""]:
        return self.table_index // self.design.config.levels_per_rate

    @property
    def fixed(self) -> FixedColumns:
        empty = jnp.zeros((0, self.design.features.shape[2]), self.response_dual.dtype)
        return FixedColumns(empty[:, 0], empty[:, 0], empty)

    @property
    def cross(self) -> Float[Array, " column"]:
        return self._multiply_columns(self.response_dual)

    def read_cross(self, column: Array) -> Array:
        return dot(self.read_feature(column), self.response_dual)

    def read_gram_row(self, column: Array, _columns: CandidateRange) -> Array:
        if self.design.gram is None:
            return self._multiply_columns(self.read_feature_dual(column))
        return lookup(self.design.gram, self.table_index, column)

    def read_gram_entries(self, rows: Int[Array, " index"], column: Array) -> Array:
        if self.design.gram is None:
            dual = self.read_feature_dual(column)
            return jax.lax.map(lambda row: dot(self.read_feature(row), dual), rows)
        return lookup(self.design.gram, self.table_index, column, rows)

    def read_gram_blocks(self, _candidates: CandidateRange) -> Triangle:
        return tree_index(self.design.gram_blocks, self.table_index)

    def read_feature_dual(self, column: Array) -> Float[Array, " point"]:
        return lookup(self.design.feature_duals, self.table_index, column)

    def group_features(self) -> MatrixGroups:
        return group_by_matrix(self.design.features, self.rate_index)

    def read_feature(self, column: Array) -> Float[Array, " point"]:
        return lookup(self.design.features_by_column, self.rate_index, column)

    def _multiply_columns(self, dual: Float[Array, " point"]) -> Float[Array, " column"]:
        return dot_indexed(dual, self.design.features, self.rate_index)


def read_statistics(
    design: KineticDesign, target: KineticTarget, level: Array, imputed: Float[Array, " missing"]
) -> LevelStatistics:
    """With the ``imputed`` values in the place of the missing ones."""

    def compute_dual_term(index: Array) -> Array:
        row, value = tree_index((target.missing, imputed), index)
        return value * lookup(design.point_duals, level, row)

    def compute_square_term(index: Array) -> Array:
        row, value = tree_index((target.missing, imputed), index)
        point = tree_index(design.incomplete_points, row)
        return value * (tree_index(observed_dual, point) + tree_index(dual, point))

    dual = observed_dual = lookup(target.response_duals, target.row, level)
    square = tree_index(target.response_squares, level)
    if len(imputed):
        dual = add_terms(target.missing_count, compute_dual_term, dual, len(imputed))
        square = add_terms(target.missing_count, compute_square_term, square, len(imputed))
    return LevelStatistics(
        design, level, target.fold * len(design.neighbours) + level, dual, square
    )
