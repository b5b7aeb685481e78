"""A GPU's evaluation of a ``CollapsedRegression`` whose Gram matrix has ``GramFactors``.

Each move factorises the parents' small system anew. One matrix product, which the batch shares,
then updates all candidates' remainders: the last move's slot enters, and this move's slot leaves.
So a move costs the same whether it is accepted or not, and needs no Gram matrix.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Bool, Float, Int

from grn_jax.arrays import Array
from grn_jax.backend.padding import round_up
from grn_jax.backend.products import dot, dot_small
from grn_jax.moves.cholesky import build_triangle, factorize_cholesky, solve_lower
from grn_jax.moves.collapsed import CollapsedRegression, RegressionState, Remainders, add_explained
from grn_jax.moves.slots import (
    EMPTY,
    BayesFactors,
    LinkOdds,
    ParentSet,
    SlotChoice,
    SlotEvidence,
    choose_slot,
    create_parent_set,
    update_slot,
    wrap_stored_factors,
)
from grn_jax.moves.square_root import MIN_VARIANCE, SquareRootPosterior, factorize_precision

# Most slots are empty or hold one column. Parents with more columns overflow the buffer.
_MAX_COLUMNS_PER_SLOT = 2
_ROWS_PER_PRODUCT = 8


class ParentSystem(NamedTuple):
    """The posterior of the parents' columns, packed at the start of a buffer."""

    posterior: SquareRootPosterior
    duals: Float[Array, "index point"]
    """Times λ, and 0 in the rest of the buffer."""
    sources: Int[Array, " index"]
    """``slot * function_count + function``, or ``EMPTY``."""
    overflowed: Bool[Array, ""]

    def expand(self, size: int) -> SquareRootPosterior:
        """With each column at the index of its source."""
        (root, score, _), sources = self.posterior, self.sources
        is_source = jnp.arange(size)[:, None] == sources
        indices, is_present = is_source.argmax(1), is_source.any(1)
        return SquareRootPosterior(
            jnp.where(is_present[:, None] & is_present, root[indices[:, None], indices], 0),
            jnp.where(is_present, score[indices], 0),
            jnp.int32(size),
        )


class _StoredLikelihood(NamedTuple):
    """A ``MarginalLikelihood`` for one move, whose slot has already been vacated."""

    bayes_factors: BayesFactors

    def evaluate(self, _state: None, choice: SlotChoice) -> SlotEvidence:
        return wrap_stored_factors(self.bayes_factors, choice.parent)

    def vacate(self, _state: None, _choice: SlotChoice) -> None:
        return None

    def fill(self, _state: None, _choice: SlotChoice, _candidate: Array) -> None:
        return None


def update_parents(
    uniforms: Float[Array, "move 5"],
    parents: Int[Array, " slot"],
    regression: CollapsedRegression,
    odds: LinkOdds,
) -> tuple[ParentSet, RegressionState]:
    assert regression.factors is not None
    features, function_count = regression.factors.group_features(), regression.layout.function_count

    def update_remainders(
        remainders: Remainders, duals: Array, scores: Array, signs: list[int]
    ) -> Remainders:
        for row, score, sign in zip(features.multiply(duals), scores, signs, strict=True):
            remainders = add_explained(remainders, regression.layout.split(row), score, sign)
        return remainders

    def exchange_slots(system: ParentSystem, remainders: Remainders, *slots: Array) -> Remainders:
        """The first slot enters the remainders, and any second one leaves them."""
        signs = [sign for sign in (-1, 1)[: len(slots)] for _ in range(function_count)]
        rows = _explain_slots(system, jnp.stack(slots), function_count)
        return update_remainders(remainders, *rows, signs)

    def refactorize(links: ParentSet) -> tuple[ParentSet, ParentSystem]:
        system = _factorize_parents(regression, links.parents)
        return links._replace(overflowed=links.overflowed | system.overflowed), system

    def move(carry: tuple, uniforms: Array) -> tuple[tuple, None]:
        links, *stored = carry
        choice = choose_slot(uniforms, links)
        slot = jnp.where(choice.rank < len(parents), choice.slot, EMPTY)
        remainders = exchange_slots(*stored, slot)
        likelihood = _StoredLikelihood(regression.condition(remainders).bayes_factors)
        links, _ = update_slot(uniforms, links, None, odds, likelihood)
        return (*refactorize(links), remainders, slot), None

    def add_rows(remainders: Remainders, rows: tuple[Array, Array]) -> tuple[Remainders, None]:
        return update_remainders(remainders, *rows, [-1] * _ROWS_PER_PRODUCT), None

    links, system = refactorize(create_parent_set(parents, odds))
    rows = jax.tree.map(
        lambda leaf: leaf.reshape(-1, _ROWS_PER_PRODUCT, *leaf.shape[1:]),
        (dot(system.posterior.root, system.duals), system.posterior.whitened_score),
    )
    remainders, _ = lax.scan(add_rows, regression.read_totals(regression.all_candidates), rows)
    with jax.named_scope("link_moves"):
        start = links, system, remainders, jnp.int32(EMPTY)
        (links, system, remainders, slot), _ = lax.scan(move, start, uniforms)
    posterior = system.expand(len(parents) * function_count)
    return links, RegressionState(posterior, None, exchange_slots(system, remainders, slot))


def compute_posterior(
    regression: CollapsedRegression, parents: Int[Array, " slot"]
) -> SquareRootPosterior:
    size = len(parents) * regression.layout.function_count
    return _factorize_parents(regression, parents).expand(size)


def _factorize_parents(
    regression: CollapsedRegression, parents: Int[Array, " slot"]
) -> ParentSystem:
    layout, factors = regression.layout, regression.factors
    assert factors is not None
    size = len(parents) * min(layout.function_count, _MAX_COLUMNS_PER_SLOT)
    indices = jnp.arange(round_up(size, _ROWS_PER_PRODUCT), dtype=jnp.int32)
    # Unrolled, the running count and the search are one kernel.
    counts, start = (parents != EMPTY) * layout.count_functions(parents), 0
    slots = candidates = functions = jnp.zeros_like(indices)
    for slot, (parent, count) in enumerate(zip(parents, counts, strict=True)):
        is_reached = (start <= indices) & (count > 0)
        slots = jnp.where(is_reached, slot, slots)
        candidates = jnp.where(is_reached, parent, candidates)
        functions = jnp.where(is_reached, indices - start, functions)
        start += count
    is_used = indices < start
    functions *= is_used

    columns = layout.find_column(candidates, functions)
    duals = regression.weight * is_used[:, None] * factors.read_feature_dual(columns)
    features = is_used[:, None] * factors.read_feature(columns)
    slab = regression.gather_slab(candidates)
    ridge = jnp.select([functions == x for x in range(layout.function_count)], slab.precision.dense)
    score = regression.weight * dot_small(features, factors.response_dual)
    posterior = factorize_precision(
        dot(duals, features.T) + jnp.diag(ridge), score + (is_used & (functions == 0)) * slab.score
    )
    sources = jnp.where(is_used, slots * layout.function_count + functions, EMPTY)
    return ParentSystem(posterior, duals, sources, start > len(indices))


def _explain_slots(
    system: ParentSystem, slots: Int[Array, " selected"], function_count: int
) -> tuple[Float[Array, "selected*function point"], Float[Array, " selected*function"]]:
    """What each slot explains beyond the other parents: rows of W as duals, and entries of z.

    With Σ = MᵀM and Σ[g,g] = L Lᵀ for the slot's columns g, the rows are L⁻¹ Σ[g,:] λ C[S,:].
    """
    root, score, _ = system.posterior
    sources = slots[:, None] * function_count + jnp.arange(function_count)
    is_selected = (sources[..., None] == system.sources) & (system.sources != EMPTY)
    columns = list(dot(is_selected.astype(root.dtype), root.T).swapaxes(0, 1))
    covariance = build_triangle(
        function_count, lambda i, j: (columns[i] * columns[j]).sum(1, keepdims=True)
    )
    units = solve_lower(factorize_cholesky(covariance, [MIN_VARIANCE] * function_count), columns)
    basis = jnp.stack(units, 1).reshape(-1, len(root))
    return dot(dot(basis, root), system.duals), dot_small(basis, score)
