"""How a perturbation spreads through one draw of the network, as changes from a baseline.

    Δx[i]' = α[i] (limit(x[i] + Σ_j f[i,j](s[j] + Δs[j]) - f[i,j](s[j])) - x[i] - Δx[i])

x and s are the baseline's genes and *sources*: the regulators' proteins or activities, and then the
declared inputs. The intercept, the trends and the pulses are in the baseline, so they cancel.
Perturbations lie along the last axis: XLA then gathers whole rows, 5 times faster than under vmap.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Bool, Float, Int

from grn_jax.arrays import Array
from grn_jax.features.bases import smooth_curves

SUBSTEP_COUNT = 8
"""In one median step."""
EXTRAPOLATION_RANGE = 2.0
"""Beyond the data, a response saturates over this many standard deviations of its source."""
_DAMPING = 0.5
_SETTLING_COUNT, _AVERAGING_COUNT = 32, 16
_BATCH_VALUE_COUNT = 100_000

type Changes = Float[Array, "gene perturbation"]
type Sources = Float[Array, "source perturbation"]


class Links(NamedTuple):
    """A draw's links. Padding has coefficients of 0."""

    sources: Int[Array, " link"]
    targets: Int[Array, " link"]
    coefficients: Float[Array, "link feature"]


class Draw(NamedTuple):
    links: Links
    decay_rates: Float[Array, " gene"]


class Constants(NamedTuple):
    """What all draws share."""

    source_genes: Int[Array, " source"]
    is_protein: Bool[Array, " source"]
    """Whether the source follows its gene's transcript."""
    source_range: Float[Array, "2 source"]
    gene_range: Float[Array, "2 gene"]
    gene_limits: Float[Array, "2 gene"]
    protein_lag: Float[Array, ""]


class Baseline(NamedTuple):
    """The unperturbed path, which is linear between its times and constant outside them."""

    times: Float[Array, " time"]
    genes: Float[Array, "time gene"]
    sources: Float[Array, "time source"]
    is_held: Bool[Array, " gene"]
    """Knocked out already, so that the gene responds to nothing."""


class Perturbations(NamedTuple):
    """Standardised values at which genes and sources are held, and NaN for the others."""

    genes: Changes
    sources: Sources


def compute_features(constants: Constants, sources: Sources) -> list[Sources]:
    """The basis's three curves within the data's range, and the excess below and above it."""
    inside = jnp.clip(sources, *constants.source_range[..., None])
    excess = EXTRAPOLATION_RANGE * jnp.tanh((sources - inside) / EXTRAPOLATION_RANGE)
    return [*smooth_curves(inside, jnp)[1:], jnp.minimum(excess, 0), jnp.maximum(excess, 0)]


def compute_resting_changes(
    links: Links, constants: Constants, baseline: Baseline, sources: Sources
) -> Changes:
    """Return the changes at which the genes would rest. ``baseline`` is that of one time."""
    before = compute_features(constants, baseline.sources.T)
    features = [x - y for x, y in zip(compute_features(constants, sources), before, strict=True)]
    # Without the barrier, XLA evaluates the curves for each link.
    features = lax.optimization_barrier(features)
    terms = sum(x[links.sources] * links.coefficients[:, [i]] for i, x in enumerate(features))
    drive = jax.ops.segment_sum(terms, links.targets, len(baseline.is_held))
    return limit_changes(constants, baseline, drive)


def limit_changes(constants: Constants, baseline: Baseline, changes: Changes) -> Changes:
    """Keep changes within the data's range as they are, and saturate at ``gene_limits``."""
    lowest, highest = constants.gene_range[..., None] - baseline.genes.T
    inside = jnp.clip(changes, jnp.minimum(lowest, 0), jnp.maximum(highest, 0))
    below, above = jnp.abs(constants.gene_limits - constants.gene_range)[..., None] + 1e-6
    margin = jnp.where(changes < 0, below, above)
    limited = inside + margin * jnp.tanh((changes - inside) / margin)
    return jnp.where(baseline.is_held[:, None], 0, limited)


def compute_sources(
    constants: Constants, baseline: Baseline, perturbations: Perturbations, proteins: Sources
) -> Sources:
    """Return the sources' values, from the changes of their genes' proteins."""
    free = baseline.sources.T + jnp.where(constants.is_protein[:, None], proteins, 0)
    return jnp.where(jnp.isnan(perturbations.sources), free, perturbations.sources)


def solve_steady_state(
    draw: Draw, constants: Constants, baseline: Baseline, perturbations: Perturbations
) -> Changes:
    """Damped fixed-point iteration. The last iterates are averaged, since a loop may oscillate."""
    held = perturbations.genes - baseline.genes.T

    def iterate(index: Array, carry: tuple[Changes, Changes]) -> tuple[Changes, Changes]:
        changes, total = carry
        proteins = changes[constants.source_genes]
        sources = compute_sources(constants, baseline, perturbations, proteins)
        resting = compute_resting_changes(draw.links, constants, baseline, sources)
        changes = jnp.where(jnp.isnan(held), changes + _DAMPING * (resting - changes), held)
        return changes, total + (index >= _SETTLING_COUNT) * changes

    start = jnp.nan_to_num(held), jnp.zeros_like(held)
    return (
        lax.fori_loop(0, _SETTLING_COUNT + _AVERAGING_COUNT, iterate, start)[1] / _AVERAGING_COUNT
    )


class _State(NamedTuple):
    step_index: Int[Array, ""]
    changes: Changes
    previous_changes: Changes
    proteins: Sources
    history: Float[Array, "delay source perturbation"]
    """A ring buffer of the sources' genes."""


def solve_time_course(
    draw: Draw,
    constants: Constants,
    baseline: Baseline,
    perturbations: Perturbations,
    times: Float[Array, " time"],
    delay_count: int,
) -> tuple[Float[Array, "time gene perturbation"], Float[Array, "time source perturbation"]]:
    """Return the genes' and the proteins' changes at rising ``times``, in median steps.

    Exponential Euler steps are stable at any decay rate. A held gene approaches its value at its
    own rate. ``delay_count`` is the proteins' delay in substeps.
    """
    gain = -jnp.expm1(-draw.decay_rates[:, None] / SUBSTEP_COUNT)
    protein_gain = -jnp.expm1(-1 / (constants.protein_lag * SUBSTEP_COUNT))
    distance = interpolate_baseline(baseline, 0.0).genes.T - perturbations.genes

    def step(state: _State) -> _State:
        index, changes = state.step_index + 1, state.changes
        time = index / SUBSTEP_COUNT
        now = interpolate_baseline(baseline, time)
        history = state.history.at[index % len(state.history)].set(changes[constants.source_genes])
        delayed = history[(index + 1) % len(history)]
        proteins = state.proteins + protein_gain * (delayed - state.proteins)
        sources = compute_sources(constants, now, perturbations, proteins)
        resting = compute_resting_changes(draw.links, constants, now, sources)
        held = perturbations.genes + distance * jnp.exp(-draw.decay_rates[:, None] * time)
        free = changes + gain * (resting - changes)
        updated = jnp.where(jnp.isnan(held), free, held - now.genes.T)
        return _State(index, updated, changes, proteins, history)

    def advance(state: _State, time: Array) -> tuple[_State, tuple[Changes, Sources]]:
        end = time * SUBSTEP_COUNT
        state = lax.while_loop(lambda state: state.step_index < end, step, state)
        overshoot = (state.step_index - end) * (state.changes - state.previous_changes)
        return state, (state.changes - overshoot, state.proteins)

    changes, proteins = jax.tree.map(jnp.zeros_like, perturbations)
    history = jnp.zeros((delay_count + 1, *proteins.shape), proteins.dtype)
    return lax.scan(advance, _State(jnp.int32(0), changes, changes, proteins, history), times)[1]


def interpolate_baseline(baseline: Baseline, time: Array | float) -> Baseline:
    """Return the baseline of one time."""
    last = len(baseline.times) - 1
    if not last:
        return baseline
    position = jnp.interp(time, baseline.times, jnp.arange(last + 1, dtype=baseline.times.dtype))
    index = jnp.minimum(position.astype(jnp.int32), last - 1)
    times, genes, sources = (
        (x[index] + (position - index) * (x[index + 1] - x[index]))[None] for x in baseline[:3]
    )
    return Baseline(times, genes, sources, baseline.is_held)


def map_draws(function: Callable[[Any], Any], draws: Any, value_count: int) -> Any:
    """vmap over batches of draws that fit the cache, where one draw takes ``value_count``."""
    draw_count = len(jax.tree.leaves(draws)[0])
    # A remainder would compile the function twice.
    sizes = (size for size in range(1, draw_count + 1) if draw_count % size == 0)
    batch_size = max(size for size in sizes if size == 1 or size * value_count < _BATCH_VALUE_COUNT)
    return lax.map(function, draws, batch_size=batch_size if batch_size > 1 else None)


@partial(jax.jit, static_argnames="delay_count")
def simulate_changes(
    draws: Draw,
    constants: Constants,
    baseline: Baseline,
    perturbations: Perturbations,
    times: Float[Array, " time"] | None = None,
    delay_count: int = 0,
) -> Float[Array, "draw time gene perturbation"]:
    """Without ``times``, the one time is the steady state, and ``baseline`` has one time."""

    def simulate(draw: Draw) -> Array:
        if times is None:
            return solve_steady_state(draw, constants, baseline, perturbations)[None]
        return solve_time_course(draw, constants, baseline, perturbations, times, delay_count)[0]

    return map_draws(simulate, draws, draws.links.sources.shape[1] * perturbations.genes.shape[1])
