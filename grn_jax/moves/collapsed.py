"""One target's regression with all its coefficients integrated out.

For candidate j, the present columns S leave (in the notation of ``square_root``)

    W = M λ C[S,j]        λ C[j,j] - WᵀW  of its Gram matrix        λ c[j] - Wᵀz  of its products,

from which the grouped regression gives its Bayes factor. S starts with the target's fixed columns,
which are scaled to a prior precision of 1 and rotated to be orthogonal.

Those two *remainders* are stored for all candidates, and follow each change by a rank-one update.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Float, Int

from grn_jax.arrays import Array
from grn_jax.backend.candidates import CandidateRange, unstack
from grn_jax.backend.control_flow import fori_loop, is_vectorized, tree_index, tree_update
from grn_jax.backend.products import MatrixGroups, dot, sum_products
from grn_jax.features.columns import ColumnLayout
from grn_jax.moves.cholesky import Triangle, build_triangle
from grn_jax.moves.group_regression import (
    GroupGram,
    GroupPosterior,
    GroupSlab,
    GroupVector,
    condition_group,
    factorize_group,
)
from grn_jax.moves.slots import SlotChoice, SlotEvidence, wrap_stored_factors
from grn_jax.moves.square_root import (
    RankOneChange,
    SquareRootPosterior,
    add_column,
    create_posterior,
    remove_column,
)


class FixedColumns(NamedTuple):
    """The columns that are always present, with their products with y and the candidates."""

    squares: Float[Array, " fixed"]
    cross: Float[Array, " fixed"]
    gram: Float[Array, "fixed column"]


class SufficientStatistics(Protocol):
    """One target's data, over the columns of a ``ColumnLayout``."""

    @property
    def fixed(self) -> FixedColumns: ...

    @property
    def response_square(self) -> Float[Array, ""]: ...

    @property
    def cross(self) -> Float[Array, " column"]: ...

    def read_cross(self, column: Int[Array, ""]) -> Float[Array, ""]: ...

    def read_gram_row(self, column: Int[Array, ""], columns: CandidateRange, /) -> Array: ...

    def read_gram_entries(self, rows: Int[Array, " index"], column: Int[Array, ""]) -> Array: ...

    def read_gram_blocks(self, candidates: CandidateRange, /) -> Triangle:
        """Each candidate's C[j,j]."""


class GramFactors(Protocol):
    """Two tables whose product is the Gram matrix: C[i,j] = duals[i] · features[j]."""

    def read_feature(self, column: Int[Array, "*shape"]) -> Float[Array, "*shape point"]: ...

    def read_feature_dual(self, column: Int[Array, "*shape"]) -> Float[Array, "*shape point"]: ...

    @property
    def response_dual(self) -> Float[Array, " point"]: ...

    def group_features(self) -> MatrixGroups:
        """For products with all columns' features."""


class Remainders(NamedTuple):
    """What the present columns leave of each candidate's λ C[j,j] and λ c[j]."""

    gram: Triangle
    products: list[Array]


class RegressionState(NamedTuple):
    """Its indices run over the fixed columns, and then over each slot's functions."""

    posterior: SquareRootPosterior
    rows: Float[Array, "index column"] | Int[Array, " slot*function"]
    """λ C[S,:], with the slab's precision on each row's own entry, where a CPU needs it at hand.
    Otherwise each free index's column, by which the Gram matrix itself is read."""
    remainders: Remainders | None


class CollapsedRegression(NamedTuple):
    """A ``MarginalLikelihood``."""

    statistics: SufficientStatistics
    layout: ColumnLayout
    weight: Float[Array, ""]
    """The noise precision times the likelihood power."""
    slab: GroupSlab
    """Its arrays are scalars, or run over the candidates."""
    factors: GramFactors | None = None
    """If given, a visit uses ``low_rank``. There must be no fixed column."""

    @property
    def fixed_count(self) -> int:
        return len(self.statistics.fixed.squares)

    @property
    def all_candidates(self) -> CandidateRange:
        return CandidateRange(self.layout.candidate_count)

    def create_state(self, slot_count: int, cached: bool) -> RegressionState:
        """The fixed columns alone. Without ``cached``, it keeps no remainders."""
        fixed, free_count = self.statistics.fixed, slot_count * self.layout.function_count
        deviation = lax.rsqrt(self.weight * fixed.squares + 1)
        score = deviation * self.weight * fixed.cross
        posterior = create_posterior(deviation, score, self.fixed_count + free_count)
        free_count = len(posterior.root) - self.fixed_count
        rows = jnp.zeros(free_count, jnp.int32)
        if cached and not is_vectorized():
            rows = jnp.pad(self.weight * fixed.gram, ((0, free_count), (0, 0)))
        if not cached:
            return RegressionState(posterior, rows, None)
        remainders = self.read_totals(self.all_candidates)
        for index, row in enumerate(fixed.gram):
            overlap = deviation[index] * self.weight * row
            remainders = add_explained(remainders, self.layout.split(overlap), score[index], -1)
        return RegressionState(posterior, rows, remainders)

    def evaluate(self, state: RegressionState, choice: SlotChoice) -> SlotEvidence:
        remainders = self.vacate(state, choice).remainders
        assert remainders is not None
        return wrap_stored_factors(self.condition(remainders).bayes_factors, choice.parent)

    def vacate(self, state: RegressionState, choice: SlotChoice) -> RegressionState:
        def remove(function: Array, state: RegressionState) -> RegressionState:
            index = self.fixed_count + choice.slot * self.layout.function_count + function
            posterior, change = remove_column(state.posterior, index, choice.filled)
            return self._follow(state._replace(posterior=posterior), change, 1)

        return self._loop_functions(
            choice.filled * self.layout.count_functions(choice.parent), remove, state
        )

    def fill(self, state: RegressionState, choice: SlotChoice, candidate: Array) -> RegressionState:
        return self.fill_slot(state, choice.slot, candidate)

    def fill_slot(self, state: RegressionState, slot: Array, candidate: Array) -> RegressionState:
        slab = jax.tree.map(lambda x: tree_index(x, candidate) if jnp.ndim(x) else x, self.slab)
        precisions = jnp.stack(slab.precision.dense)

        def add(function: Array, state: RegressionState) -> RegressionState:
            index = self.fixed_count + slot * self.layout.function_count + function
            column, precision = (
                self.layout.find_column(candidate, function),
                tree_index(precisions, function),
            )
            score = self.weight * self.statistics.read_cross(column) + (function == 0) * slab.score
            rows, overlaps = self._enter_column(state.rows, index, column, precision)
            posterior, change = add_column(state.posterior, index, overlaps, score, precision)
            return self._follow(RegressionState(posterior, rows, state.remainders), change, -1)

        return self._loop_functions(self.layout.count_functions(candidate), add, state)

    def condition(self, remainders: Remainders) -> GroupPosterior:
        """Each candidate's posterior, were it added. It is not valid for the parents."""
        factor = factorize_group(GroupGram(remainders.gram), self.slab)
        return condition_group(factor, self.slab, GroupVector(remainders.products))

    def gather_slab(self, parents: Int[Array, " slot"]) -> GroupSlab:
        parents = jnp.maximum(parents, 0)
        return jax.tree.map(lambda leaf: leaf[parents] if jnp.ndim(leaf) else leaf, self.slab)

    def read_totals(self, candidates: CandidateRange) -> Remainders:
        cross = [candidates.read(part) for part in self.layout.split(self.statistics.cross)]
        totals = Remainders(self.statistics.read_gram_blocks(candidates), cross)
        return jax.tree.map(lambda entry: self.weight * entry, totals)

    def read_rows(self, columns: Iterable[Array], part: CandidateRange) -> list[Array]:
        """The Gram matrix's rows of the fixed columns, and then of ``columns``."""
        rows = [part.read(row) for row in self.statistics.fixed.gram]
        return rows + [self.statistics.read_gram_row(column, part) for column in columns]

    def _loop_functions(
        self, count: Array, update: Callable, state: RegressionState
    ) -> RegressionState:
        """A single function needs no loop: its update does nothing where ``count`` is 0."""
        if self.layout.function_count == 1:
            updated: RegressionState = update(0, state)
            return updated
        return fori_loop(count, update, state, self.layout.function_count)

    def _enter_column(
        self, rows: Array, index: Array, column: Array, precision: Array
    ) -> tuple[Array, Float[Array, " index"]]:
        """Put ``column`` at ``index``, and return its column of λ C[S,S] + diag p."""
        statistics = self.statistics
        if rows.ndim == 2:
            columns = CandidateRange(self.layout.column_count)
            row = self.weight * statistics.read_gram_row(column, columns)
            rows = tree_update(
                rows, index, jnp.where(columns.indices == column, row + precision, row)
            )
            return rows, tree_index(rows, column, axis=1)
        rows = tree_update(rows, index - self.fixed_count, column)
        overlaps = statistics.read_gram_entries(rows, column)
        if self.fixed_count:
            overlaps = jnp.concatenate(
                [tree_index(statistics.fixed.gram, column, axis=1), overlaps]
            )
        return rows, self.weight * overlaps + (
            CandidateRange(len(overlaps)).indices == index
        ) * precision

    def _follow(self, state: RegressionState, change: RankOneChange, sign: int) -> RegressionState:
        """Update the cache for a column that was added (``sign=-1``) or removed.

        With the slab on a row's own entry, removing a column restores its own remainders, too.
        """
        rows = state.rows
        if state.remainders is None:
            return state
        if rows.ndim == 2:
            parts = self.layout.split(dot(change.direction, rows, state.posterior.row_count))
        else:
            columns, is_used = CandidateRange(self.layout.column_count), change.direction != 0
            weights = unstack(change.direction, is_used, 0)
            # An unused index reads the first row, which stays in the cache.
            own = unstack(rows, is_used[self.fixed_count :], 0)
            total = self.weight * sum_products(weights, self.read_rows(own, columns))
            is_own = [columns.indices == column for column in own]
            on_own = self.layout.split(sum_products(weights[self.fixed_count :], is_own))
            slab = map(jnp.multiply, self.slab.precision.dense, on_own)
            parts = list(map(jnp.add, self.layout.split(total), slab))
        return state._replace(remainders=add_explained(state.remainders, parts, change.score, sign))


def add_explained(
    remainders: Remainders, parts: list[Array], score: Array, sign: int
) -> Remainders:
    """The rank-one update for one row of W, split by function, and its entry of z."""
    gram, products = remainders
    return Remainders(
        build_triangle(len(parts), lambda i, j: gram[i][j] + sign * parts[i] * parts[j]),
        [product + sign * (score * part) for product, part in zip(products, parts, strict=True)],
    )
