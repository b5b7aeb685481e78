"""Predictions that are conditioned on the measured single knockouts of the perturbed genes.

A knockout's measurement shows each gene's total response, also along paths that the links miss:

    measured[k] = simulated[k] + error[k] + noise,    error ~ a mixture of normals

Each gene's draws are resampled by that likelihood, and the errors are added to the simulation of
the whole perturbation. How knockouts interact is left to the links.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int, PRNGKeyArray
from numpy.typing import NDArray

from grn_jax.arrays import Array
from grn_jax.data.time_course import KNOCKOUT_PANEL
from grn_jax.posterior.containers import get_point_kinds
from grn_jax.prediction.baselines import (
    MEDIAN_ERROR_FACTOR,
    estimate_baseline,
    estimate_noise,
    estimate_spread,
)
from grn_jax.prediction.dynamics import Draw, Perturbations, simulate_changes
from grn_jax.prediction.equations import Equations
from grn_jax.prediction.perturbations import build_knockouts
from grn_jax.prediction.units import Values

_NOISE_PRIOR_COUNT = 5.0
# Noise has longer tails than a robust spread shows.
_NOISE_VARIANCE_FACTOR = 1.3
_ERROR_PROBABILITIES = 0.97, 0.03
_ERROR_DEVIATIONS, _RELATIVE_ERROR_DEVIATIONS = (0.0, 4.0), (0.1, 0.5)
_UNMEASURED_VARIANCE = 1e8


class MeasuredKnockouts(NamedTuple):
    genes: NDArray[np.intp]
    changes: Values
    """(knockout, gene): the mean of its samples less the median of the panel's other samples."""
    variances: Values
    """(knockout, gene): of the noise, which is huge where nothing was measured."""


def list_measured_knockouts(equations: Equations, genes: NDArray[np.intp]) -> MeasuredKnockouts:
    """Return those of ``genes`` that a panel knocks out singly."""
    constant = equations.constant
    is_panel = get_point_kinds(constant) == KNOCKOUT_PANEL
    values, knocked_out, measured = (
        constant[name].to_numpy()[is_panel] for name in ("standardised", "knocked_out", "measured")
    )
    is_single = (knocked_out[:, genes] > 0) & (knocked_out.sum(1) == 1)[:, None]
    is_usable = is_single.any(0) & ~is_single.all(0)
    changes, variances = np.zeros((2, is_usable.sum(), len(equations.genes)))
    prior_variance = estimate_noise(equations) ** 2
    for index, is_own in enumerate(is_single.T[is_usable]):
        controls, counts = values[~is_own], measured[is_own].sum(0)
        variance = (len(controls) - 1) * estimate_spread(controls) ** 2
        variance += _NOISE_PRIOR_COUNT * prior_variance
        variance /= len(controls) - 1 + _NOISE_PRIOR_COUNT
        means = (values * measured)[is_own].sum(0) / np.maximum(counts, 1)
        changes[index] = np.where(counts > 0, means - np.median(controls, 0), 0)
        variance *= 1 / np.maximum(counts, 1) + MEDIAN_ERROR_FACTOR**2 / len(controls)
        variances[index] = np.where(
            counts > 0, _NOISE_VARIANCE_FACTOR * variance, _UNMEASURED_VARIANCE
        )
    return MeasuredKnockouts(genes[is_usable], changes, variances)


@jax.jit
def sample_errors(
    key: PRNGKeyArray, simulated: Float[Array, "draw gene knockout"], measured: MeasuredKnockouts
) -> tuple[Int[Array, "draw gene"], Float[Array, "draw gene knockout"]]:
    """Resample each gene's draws given the measurements. Return their indices, and their errors."""
    for_draws, for_components, for_errors = jax.random.split(key, 3)
    residuals, noise = (measured.changes.T - simulated)[..., None], measured.variances.T[..., None]
    variances = jnp.array(_ERROR_DEVIATIONS) ** 2
    variances += (jnp.array(_RELATIVE_ERROR_DEVIATIONS) * simulated[..., None]) ** 2
    log_weights = jnp.log(jnp.array(_ERROR_PROBABILITIES))
    log_weights += jax.scipy.stats.norm.logpdf(residuals, 0, jnp.sqrt(variances + noise))

    cumulative = jax.nn.softmax(jax.nn.logsumexp(log_weights, 3).sum(2), 0).cumsum(0)
    positions = (jnp.arange(len(simulated)) + jax.random.uniform(for_draws)) / len(simulated)
    indices = jax.vmap(jnp.searchsorted, (1, None), 1)(cumulative, positions)
    indices = jnp.minimum(indices, len(simulated) - 1)
    residuals, variances, log_weights = (
        jnp.take_along_axis(x, indices[..., None, None], 0)
        for x in (residuals, variances, log_weights)
    )
    shrinkage = variances / (variances + noise)
    normals = jax.random.normal(for_errors, residuals.shape)
    errors = shrinkage * residuals + jnp.sqrt(shrinkage * noise) * normals
    components = jax.random.categorical(for_components, log_weights)
    return indices, jnp.take_along_axis(errors, components[..., None], 3)[..., 0]


def condition_on_panel(
    equations: Equations,
    draws: Draw,
    perturbation: Perturbations,
    steps: Values | None,
    changes: Values,
    rng: np.random.Generator,
) -> Values:
    """Return ``changes`` of (draw, time, gene), given the panel's samples of the lowered genes."""
    wild_type, held = estimate_baseline(equations).values, perturbation.genes[:, 0]
    measured = list_measured_knockouts(equations, np.flatnonzero(held < wild_type.genes[0]))
    if not len(measured.genes):
        return changes
    singles = build_knockouts(equations, wild_type, measured.genes)
    simulated = simulate_changes(draws, equations.constants, wild_type, singles)[:, 0]
    indices, errors = map(
        np.asarray, sample_errors(jax.random.key(rng.integers(2**31)), simulated, measured)
    )
    # A knock-down gets its fraction of the knockout's error.
    start = wild_type.genes[0, measured.genes]
    fractions = (held[measured.genes] - start) / (np.nanmin(singles.genes, 0) - start)
    errors = (errors @ fractions.clip(0, 1))[:, None]
    if steps is not None:
        rates = np.take_along_axis(draws.decay_rates, indices, 0)[:, None]
        errors = errors * -np.expm1(-rates * steps[:, None])
    return np.asarray(np.take_along_axis(changes, indices[:, None], 0) + errors)


def is_within_panel(equations: Equations, perturbation: Perturbations) -> bool:
    """Whether a panel has each part of the perturbation, so that the data show the genes' range."""
    held, inputs = perturbation.genes[:, 0], perturbation.sources[len(equations.regulators) :]
    lowered = np.flatnonzero(held < estimate_baseline(equations).values.genes[0])
    measured_count = len(list_measured_knockouts(equations, lowered).genes)
    return bool(measured_count == np.isfinite(held).sum() and np.isnan(inputs).all())
