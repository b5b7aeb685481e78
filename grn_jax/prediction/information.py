"""The mutual information between a link and its target's measurement after a knockout.

A few draws stand for the truth, and give the sources' paths. Those would be measured, so each
target is a problem of its own: all draws predict it from the same paths, and the predictions of the
draws with a link and of those without it are two normal distributions.
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Float, Int

from grn_jax.arrays import Array
from grn_jax.prediction.dynamics import (
    Baseline,
    Constants,
    Draw,
    Perturbations,
    compute_resting_changes,
    compute_sources,
    map_draws,
    solve_time_course,
)

SAMPLING_TIMES = (1.0, 2.0, 4.0, 8.0, 16.0, 32.0)
"""In median steps. The last stands for the steady state."""
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(7)


@partial(jax.jit, static_argnames="delay_count")
def simulate_sources(
    draws: Draw,
    constants: Constants,
    baseline: Baseline,
    knockouts: Perturbations,
    delay_count: int,
) -> Float[Array, "source time outcome knockout"]:
    """Each draw gives one outcome."""

    def simulate(draw: Draw) -> Array:
        times = jnp.array(SAMPLING_TIMES)
        proteins = solve_time_course(draw, constants, baseline, knockouts, times, delay_count)[1]
        return compute_sources(constants, baseline, knockouts, proteins)

    value_count = draws.links.sources.shape[1] * knockouts.genes.shape[1]
    return map_draws(simulate, draws, value_count).transpose(2, 1, 0, 3)


@jax.jit
def compute_link_information(
    draws: Draw,
    constants: Constants,
    baseline: Baseline,
    noise: Float[Array, " gene"],
    rivals: Int[Array, "gene rival"],
    knockouts: Int[Array, " knockout"],
    sources: Float[Array, "source time outcome knockout"],
) -> Float[Array, "gene link time knockout"]:
    """Return the bits about each gene's link from each of its ``rivals``, and from the knockout.

    ``rivals`` and ``knockouts`` are indices of sources, and -1 is none.
    """

    def predict(draw: Draw) -> tuple[Array, Array, Array]:
        links, flat = draw.links, sources.reshape(len(sources), -1)
        resting = compute_resting_changes(links, constants, baseline, flat)
        changes = _apply_decay(resting.reshape(-1, *sources.shape[1:]), draw.decay_rates)

        def mark_links(candidates: Array) -> Array:
            matches = (links.sources[:, None] == candidates) & links.coefficients.any(1)[:, None]
            return jnp.minimum(jax.ops.segment_sum(1.0 * matches, links.targets, len(noise)), 1)

        standardised = changes / noise[:, None, None, None]
        return standardised, mark_links(rivals[links.targets]), mark_links(knockouts)

    value_count = draws.links.sources.shape[1] * sources[0].size
    changes, has_rival, has_knockout = map_draws(predict, draws, value_count)
    einsum = partial(jnp.einsum, precision=lax.Precision.HIGHEST)
    changes -= changes.mean(0)

    def sum_with_link(values: Array) -> Array:
        own = (has_knockout[:, :, None, None] * values).sum(0)[:, None]
        return jnp.concatenate([einsum("dgr,dgtok->grtok", has_rival, values), own], 1)

    counts = jnp.concatenate(
        [jnp.repeat(has_rival.sum(0)[..., None], len(knockouts), 2), has_knockout.sum(0)[:, None]],
        1,
    )[:, :, None, None]
    total, squares = sum_with_link(changes), sum_with_link(changes**2)
    present = _fit_normal(counts, total, squares)
    absent = _fit_normal(len(changes) - counts, -total, (changes**2).sum(0)[:, None] - squares)
    return compute_mixture_information(counts / len(changes), present, absent).mean(3)


def compute_mixture_information(
    probability: Array, present: tuple[Array, Array], absent: tuple[Array, Array]
) -> Array:
    """I(γ; y) in bits, where P(γ = 1) = ``probability``, and y | γ is normal: (mean, deviation).

    I = -Σ_γ P(γ) E[log(P(γ) + P(not γ) p(y | not γ) / p(y | γ))], by Gauss-Hermite quadrature.
    """
    information = jnp.zeros(())
    for weight, (mean, deviation), (other_mean, other_deviation) in (
        (probability, present, absent),
        (1 - probability, absent, present),
    ):
        for node, node_weight in zip(_NODES, _WEIGHTS / _WEIGHTS.sum(), strict=True):
            distance = (mean + float(node) * deviation - other_mean) / other_deviation
            ratio = deviation / other_deviation * jnp.exp((float(node) ** 2 - distance**2) / 2)
            information -= float(node_weight) * jax.scipy.special.xlogy(
                weight, weight + (1 - weight) * ratio
            )
    return jnp.maximum(information / jnp.log(2), 0)


def _fit_normal(count: Array, total: Array, squares: Array) -> tuple[Array, Array]:
    """The mean and the deviation of a measurement, whose noise has the variance 1."""
    mean = total / jnp.maximum(count, 1)
    return mean, jnp.sqrt(1 + jnp.maximum(squares / jnp.maximum(count, 1) - mean**2, 0))


def _apply_decay(resting: Array, rates: Float[Array, " gene"]) -> Array:
    """Filter (gene, time, ...) as ``apply_decay_filter`` does, from 0 at time 0."""
    change = before = jnp.zeros_like(resting[:, 0])
    changes = []
    for index, step in enumerate(np.diff(SAMPLING_TIMES, prepend=0).tolist()):
        exponent = step * rates[:, None, None]
        gain = -jnp.expm1(-exponent)
        slope = (1 - gain / exponent) * (resting[:, index] - before)
        change, before = change + gain * (before - change) + slope, resting[:, index]
        changes.append(change)
    return jnp.stack(changes, 1)
