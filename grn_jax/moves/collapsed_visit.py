"""The steps of a visit to a ``CollapsedRegression``: parents, coefficients and conditionals."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Float, Int

from grn_jax.arrays import Array
from grn_jax.backend.candidates import scatter_entries
from grn_jax.backend.control_flow import fori_loop, tree_index
from grn_jax.backend.products import dot_small, sum_products
from grn_jax.moves import low_rank
from grn_jax.moves.cholesky import build_triangle, factorize_cholesky, solve_lower
from grn_jax.moves.collapsed import CollapsedRegression, RegressionState, Remainders
from grn_jax.moves.refactorized import RefactorizedLikelihood
from grn_jax.moves.slots import (
    EMPTY,
    BayesFactors,
    LinkOdds,
    MarginalLikelihood,
    ParentSet,
    create_parent_set,
    update_slot_with_early_rejection,
)
from grn_jax.moves.square_root import MIN_VARIANCE


class CoefficientDraw(NamedTuple):
    fixed: Float[Array, " fixed"]
    by_slot: Float[Array, "slot function"]
    weighted_rss: Float[Array, ""]
    """The residual sum of squares times the regression's ``weight``."""


class LinkConditionals(NamedTuple):
    """Of each candidate, given the other parents. The moments are its first coefficient's."""

    probability: Float[Array, " candidate"]
    mean: Float[Array, " candidate"]


def update_parents(
    uniforms: Float[Array, "move 5"],
    parents: Int[Array, " slot"],
    regression: CollapsedRegression,
    odds: LinkOdds,
    refactorizes: bool = False,
) -> tuple[ParentSet, RegressionState]:
    """Slot moves. The state is built anew on each visit, so rounding errors do not accumulate."""

    def run_moves(likelihood: MarginalLikelihood, state: Any) -> tuple[ParentSet, Any]:
        def move(carry: tuple, uniforms: Array) -> tuple[tuple, None]:
            return update_slot_with_early_rejection(
                uniforms, carry[0], carry[1], odds, likelihood
            ), None

        with jax.named_scope("link_moves"):
            return lax.scan(move, (create_parent_set(parents, odds), state), uniforms)[0]

    if regression.factors is not None:
        return low_rank.update_parents(uniforms, parents, regression, odds)
    if not refactorizes:
        return run_moves(regression, _fill_slots(regression, parents, cached=True))
    links, _ = run_moves(RefactorizedLikelihood(regression), None)
    links = links._replace(
        parents=links.parents[links.order], order=jnp.arange(len(parents), dtype=jnp.int32)
    )
    state = _fill_slots(regression, links.parents, cached=False)
    return links, state


def sample_coefficients(
    normals: Float[Array, " index"],
    regression: CollapsedRegression,
    links: ParentSet,
    state: RegressionState,
) -> CoefficientDraw:
    """Draw β = Mᵀ(z + ε). Then λ RSS = λ yᵀy - zᵀz + εᵀε - Σ p (β² - 2 m β)."""
    (root, score, row_count), fixed_count = state.posterior, regression.fixed_count
    is_present = _mask_columns(regression, links.parents).ravel()
    normals = jnp.where(jnp.pad(is_present, (fixed_count, 0), constant_values=True), normals, 0)
    normals = jnp.pad(normals, (0, len(root) - len(normals)))
    coefficients = dot_small(score + normals, root, row_count)
    fixed, by_slot = coefficients[:fixed_count], _split_slots(coefficients, regression, links)
    slab = regression.gather_slab(links.parents)
    penalty = sum_products(slab.precision.dense, (by_slot**2).T)
    penalty -= 2 * slab.score * by_slot[:, 0]
    rss = regression.weight * regression.statistics.response_square + (normals**2 - score**2).sum()
    return CoefficientDraw(fixed, by_slot, jnp.maximum(rss - (fixed**2).sum() - penalty.sum(), 0))


def compute_link_conditionals(
    regression: CollapsedRegression, links: ParentSet, state: RegressionState, odds: LinkOdds
) -> LinkConditionals:
    """A parent's Bayes factor is its prior density at 0 over its posterior density there."""
    root, score, row_count = state.posterior
    columns = _split_slots(root, regression, links)
    mean = _split_slots(dot_small(score, root, row_count), regression, links)
    size, slab = regression.layout.function_count, regression.gather_slab(links.parents)
    covariance = build_triangle(size, lambda i, j: (columns[..., i] * columns[..., j]).sum(0))
    # An absent column gets the variance 1, which is also what its slab has.
    ridge = jnp.where(_mask_columns(regression, links.parents), MIN_VARIANCE, 1).astype(root.dtype)
    cholesky = factorize_cholesky(covariance, list(ridge.T))
    whitened = solve_lower(cholesky, list(mean.T))
    parent_factors = BayesFactors(
        slab.scale / math.prod(row[-1] for row in cholesky),
        sum_products(whitened, whitened) / 2 + slab.log_offset,
    )
    parent_odds = jax.vmap(lambda parent: odds.read_one(parent, jnp.maximum(links.count - 1, 0)))(
        jnp.maximum(links.parents, 0)
    )
    present = LinkConditionals(parent_factors.compute_probability(parent_odds), mean[:, 0])
    posterior = regression.condition(_read_remainders(regression, links, state))
    absent = LinkConditionals(
        posterior.bayes_factors.compute_probability(odds.read_all(links.count)),
        posterior.compute_coefficients().dense[0],
    )
    return scatter_entries(absent, links.parents, present)


def measure_cancellation(
    regression: CollapsedRegression,
    links: ParentSet,
    state: RegressionState,
    odds: LinkOdds,
) -> Float[Array, ""]:
    """The largest ratio of a term to the difference that it entered: in a pivot, or in the RSS."""
    candidates = regression.all_candidates
    remainder = jnp.maximum(_read_remainders(regression, links, state).gram[0][0], 0)
    square = regression.statistics.read_gram_blocks(candidates)[0][0]
    ratio = jnp.where(
        odds.by_link > -jnp.inf, square / (remainder + regression.slab.precision.dense[0]), 0
    )
    if links.free_log_odds is None:
        ratio = links.exclude_parents(ratio, candidates, 0)
    else:
        ratio = jnp.where(links.free_log_odds > -jnp.inf, ratio, 0)
    return regression.weight * jnp.maximum(ratio.max(), regression.statistics.response_square / 10)


def compute_log_evidence(regression: CollapsedRegression, parents: Int[Array, " slot"]) -> Array:
    """The log Bayes factor of ``parents`` against none, plus a term that they do not change."""
    root, score, _ = (
        _fill_slots(regression, parents, cached=False).posterior
        if regression.factors is None
        else low_rank.compute_posterior(regression, parents)
    )
    slab = regression.gather_slab(parents)
    by_slot = jnp.log(slab.scale) + slab.log_offset
    # Filled in order, M is triangular.
    log_determinant = jnp.log(jnp.where(jnp.diag(root) > 0, jnp.diag(root), 1)).sum()
    return (score**2).sum() / 2 + log_determinant + jnp.where(parents != EMPTY, by_slot, 0).sum()


def _read_remainders(
    regression: CollapsedRegression, links: ParentSet, state: RegressionState
) -> Remainders:
    """Each call factorises anew behind a barrier, or XLA would store what two callers share."""
    if state.remainders is not None:
        return state.remainders
    likelihood = RefactorizedLikelihood(regression)
    return likelihood.compute_remainders(
        likelihood.factorize(links.parents), regression.all_candidates
    )


def _fill_slots(regression: CollapsedRegression, parents: Array, cached: bool) -> RegressionState:
    def fill(slot: Array, state: RegressionState) -> RegressionState:
        return regression.fill_slot(state, slot, jnp.maximum(tree_index(parents, slot), 0))

    count, empty = (parents != EMPTY).sum(), regression.create_state(len(parents), cached)
    return fori_loop(count, fill, empty, len(parents))


def _mask_columns(regression: CollapsedRegression, parents: Int[Array, " slot"]) -> Array:
    """(slot, function): whether the column is present."""
    counts = (parents != EMPTY) * regression.layout.count_functions(parents)
    return jnp.arange(regression.layout.function_count) < counts[:, None]


def _split_slots(
    values: Float[Array, "*shape index"], regression: CollapsedRegression, links: ParentSet
) -> Array:
    """(..., slot, function), without the fixed columns and the padding."""
    shape = len(links.parents), regression.layout.function_count
    free = values[..., regression.fixed_count :][..., : math.prod(shape)]
    return free.reshape(*free.shape[:-1], *shape)
