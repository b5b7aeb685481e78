"""The Gibbs kernel of the kinetic model. Given the fitted parameters, targets are independent.

A target's path is integrated out, which leaves a spike-and-slab regression at each *level*: a
decay rate with three variances.
"""

from functools import partial
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Float, Int, PRNGKeyArray

from grn_jax.arrays import Array
from grn_jax.backend.control_flow import apply_if, is_vectorized, lookup, tree_index, vectorize
from grn_jax.backend.variates import sample_categorical, sample_normal, sample_uniform
from grn_jax.moves import collapsed_visit
from grn_jax.moves.blocks import TargetInfo, visit_blocks
from grn_jax.moves.collapsed import CollapsedRegression
from grn_jax.moves.group_regression import GroupSlab, GroupVector, create_slab
from grn_jax.moves.metropolis import is_accepted
from grn_jax.moves.noise import NoisePrior, update_noise_precision
from grn_jax.moves.slots import EMPTY, UNIFORMS_PER_MOVE, LinkOdds, Slots
from grn_jax.samplers.common.link_prior import compute_log_prior
from grn_jax.samplers.kinetic.data import KineticDesign, KineticTarget
from grn_jax.samplers.kinetic.imputation import update_imputed
from grn_jax.samplers.kinetic.statistics import read_statistics
from grn_jax.samplers.protocol import Partitioned, StepInfo

MOVE_COUNT = 10
# The level moves to a neighbour, and then to a draw from the target's fitted proposal.
_LEVEL_PROPOSAL_COUNT = 2


class KineticState(NamedTuple):
    slots: Slots
    level: Int[Array, ""]
    noise_precision: Float[Array, ""]
    imputed: Float[Array, " missing"]


class KineticPrior(NamedTuple):
    """What the targets share of the fitted parameters."""

    slab: GroupSlab
    level_log_weights: Float[Array, " level"]
    noise: NoisePrior


class TargetPosterior(NamedTuple):
    design: KineticDesign
    prior: KineticPrior
    target: KineticTarget
    parameters: dict[str, Array]

    @property
    def odds(self) -> LinkOdds:
        by_size = jnp.zeros(1, self.target.link_log_odds.dtype)
        return LinkOdds(self.target.link_log_odds, self.parameters["rate_log_odds"], by_size)

    def build_regression(self, state: KineticState) -> CollapsedRegression:
        statistics = read_statistics(self.design, self.target, state.level, state.imputed)
        weight = self.design.likelihood_power * state.noise_precision
        factors = statistics if is_vectorized() and self.design.gram is None else None
        layout = self.design.config.columns
        return CollapsedRegression(statistics, layout, weight, self.prior.slab, factors)

    def compute_level_log_density(self, state: KineticState) -> Float[Array, ""]:
        """Given λ and the parents, with their coefficients integrated out."""
        regression = self.build_regression(state)
        log_weights = self.prior.level_log_weights, self.target.level_offsets
        return (
            collapsed_visit.compute_log_evidence(regression, state.slots.parents)
            - regression.weight * regression.statistics.response_square / 2
            + sum(tree_index(log_weights, state.level))
        )


def build_prior(shared: dict[str, Array], design: KineticDesign) -> KineticPrior:
    """An input has only the first function. The others get a precision of 1, which adds nothing."""
    is_regulator = (
        jnp.arange(design.config.columns.candidate_count) < design.config.columns.regulator_count
    )
    by_input = (shared["input_variance"][:, None] ** -1 * design.input_kinds).sum(0)
    others: list[Array] = [
        jnp.where(by_input > 0, by_input, 1),
        *[1.0] * (len(shared["slab_precision"]) - 1),
    ]
    precision = [
        jnp.where(is_regulator, *pair)
        for pair in zip(shared["slab_precision"], others, strict=True)
    ]
    return KineticPrior(
        create_slab(GroupVector(precision), shared["slab_mean"] * is_regulator),
        jnp.log(shared["level_weights"]),
        NoisePrior(design.noise_shape, shared["noise_rate"]),
    )


def step(
    key: PRNGKeyArray, state: Partitioned, parameters: Partitioned, data: Partitioned, index: Array
) -> tuple[Partitioned, StepInfo]:
    design, prior = data.shared, build_prior(parameters.shared, data.shared)

    @vectorize
    def visit(key: Array, state: KineticState, given: tuple) -> tuple[KineticState, TargetInfo]:
        return _visit_target(key, state, _build_posterior(data, prior, *given))

    block_size = design.config.block_size
    states, info = visit_blocks(
        lambda keys, states, given, _: visit(keys, states, given),
        key,
        index,
        state.per_target,
        _select_target_arrays(parameters, data),
        block_size,
        parameters.per_target["visit_count"],
    )
    return Partitioned(states, {}), StepInfo(Partitioned(info.statistics, {}), *info[1:])


def _select_target_arrays(parameters: Partitioned, data: Partitioned) -> tuple[KineticTarget, dict]:
    """What is copied for each target. It would use few of its duals, so they stay in place."""
    rows = jnp.arange(len(data.per_target.is_real), dtype=jnp.int32)
    own = {name: parameters.per_target[name] for name in ("rate_log_odds", "level_proposal")}
    return data.per_target._replace(response_duals=None, row=rows), own


def _build_posterior(
    data: Partitioned, prior: KineticPrior, target: KineticTarget, parameters: dict
) -> TargetPosterior:
    target = target._replace(response_duals=data.per_target.response_duals)
    return TargetPosterior(data.shared, prior, target, parameters)


def _visit_target(
    key: PRNGKeyArray, state: KineticState, posterior: TargetPosterior
) -> tuple[KineticState, TargetInfo]:
    """Draw the level, the parents, their coefficients, the missing values given those, and λ."""
    (design, prior, target, _), odds = posterior, posterior.odds
    # The numbers whose count follows the buffer come last, so its size changes no other draw.
    sizes = 5, MOVE_COUNT * UNIFORMS_PER_MOVE, 2, len(state.imputed), state.slots.coefficients.size
    uniforms = lax.split(sample_uniform(key, (sum(sizes),), state.noise_precision.dtype), sizes)
    for_level, for_moves, for_noise, for_imputed, for_coefficients = uniforms

    state = state._replace(level=_update_level(for_level, state, posterior))
    regression = posterior.build_regression(state)
    for_moves = for_moves.reshape(MOVE_COUNT, -1)
    links, fitted = collapsed_visit.update_parents(for_moves, state.slots.parents, regression, odds)
    visited = regression, links, fitted
    draw = collapsed_visit.sample_coefficients(sample_normal(for_coefficients), *visited)
    slots = Slots(links.parents[links.order], draw.by_slot[links.order])

    # The weighted sum of squares holds λ and the likelihood power, and only the power stays.
    rss = draw.weighted_rss / state.noise_precision
    noise = update_noise_precision(
        for_noise, state.noise_precision, prior.noise, target.residual_count, rss
    )
    imputed = state.imputed
    if len(imputed):
        given = target, regression.statistics, slots, design.likelihood_power * noise
        update = partial(_update_missing, sample_normal(for_imputed), given)
        imputed = apply_if(target.missing_count > 0, update, imputed)

    probability, mean = collapsed_visit.compute_link_conditionals(*visited, odds)
    state = KineticState(slots, state.level, noise, imputed)
    statistics = {"probability": probability, "effect": probability * mean}
    cancellation = collapsed_visit.measure_cancellation(*visited, odds)
    return state, TargetInfo(
        statistics | _summarize_for_em(state, design), links.overflowed, cancellation
    )


def _update_missing(normals: Array, given: tuple, imputed: Array) -> Array:
    return update_imputed(normals, imputed, *given)


def _update_level(
    uniforms: Float[Array, "5"], state: KineticState, posterior: TargetPosterior
) -> Array:
    """Metropolis steps. The first iteration only finds the present level's density."""
    neighbours, weights = posterior.design.neighbours, posterior.parameters["level_proposal"]
    neighbour = lookup(
        neighbours, state.level, (uniforms[0] * neighbours.shape[1]).astype(jnp.int32)
    )
    proposals = jnp.stack([state.level, neighbour, sample_categorical(weights, uniforms[1:3])])

    def propose(carry: tuple[Array, Array], given: tuple) -> tuple[tuple[Array, Array], None]:
        (level, log_density), (proposal, uniform, is_independent) = carry, given
        new = posterior.compute_level_log_density(state._replace(level=proposal))
        correction = jnp.log(tree_index(weights, level) / tree_index(weights, proposal))
        accepted = is_accepted(
            uniform, new - log_density + jnp.where(is_independent, correction, 0)
        )
        return (jnp.where(accepted, proposal, level), jnp.where(accepted, new, log_density)), None

    start = state.level, jnp.array(-jnp.inf, uniforms.dtype)
    is_independent = jnp.arange(1 + _LEVEL_PROPOSAL_COUNT) == _LEVEL_PROPOSAL_COUNT
    return lax.scan(propose, start, (proposals, uniforms[2:], is_independent))[0][0]


def _summarize_for_em(state: KineticState, design: KineticDesign) -> dict[str, Array]:
    parents, coefficients, _ = state.slots
    is_link = (parents != EMPTY) & (parents < design.config.columns.regulator_count)
    kinds = design.input_kinds[:, jnp.maximum(parents, 0)]
    return {
        "level": (jnp.arange(len(design.neighbours)) == state.level).astype(coefficients.dtype),
        "noise_precision": state.noise_precision,
        "slope_sum": (is_link * coefficients[:, 0]).sum(),
        "link_squares": (is_link[:, None] * coefficients**2).sum(0),
        "input_squares": (kinds * coefficients[:, 0] ** 2).sum(1),
    }


def extract_draw(state: Partitioned, _data: Partitioned) -> Partitioned:
    """The slots hold the inputs, too."""
    slots, level, noise_precision, _ = state.per_target
    draw = {"parents": slots.parents, "coefficients": slots.coefficients}
    return Partitioned(draw | {"level": level, "noise_precision": noise_precision}, {})


def compute_log_density(state: Partitioned, parameters: Partitioned, data: Partitioned) -> Array:
    """Of each target's parents and level given λ, with the coefficients integrated out."""
    prior = build_prior(parameters.shared, data.shared)

    @vectorize
    def compute(own: KineticState, *given: Any) -> Array:
        posterior = _build_posterior(data, prior, *given)
        return posterior.compute_level_log_density(own) + compute_log_prior(
            own.slots.parents, posterior.odds
        )

    return compute(state.per_target, *_select_target_arrays(parameters, data))
