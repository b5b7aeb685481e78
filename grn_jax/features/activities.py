"""Regulators' activities, from their known targets: a factor model with the prior's sparsity.

    y[t,i] = Σ_j w[i,j] a[t,j] + ε[t,i],    a ~ N(0, 1),    ε ~ N(0, v[i])

w[i,j] is 0 unless the link is known. All activities are fitted at once, so a shared target is
split between its regulators, and a wrong link gets a small weight and a large variance. Both steps
of the EM have closed forms.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from grn_jax.features.filters import Clock

type Values = NDArray[np.float64]

_ITERATION_COUNT = 6
_PRIOR_PRECISION = 0.5
_WEIGHT_MEAN, _WEIGHT_PRIOR_STRENGTH = 0.5, 0.5
_MIN_NOISE_VARIANCE = 0.1
_AUTOCORRELATION = 0.6


class ActivityFit(NamedTuple):
    mean: Values
    """(point, regulator), standardised, and 0 for a regulator without a known target."""
    deviation: Values
    """(regulator,): the posterior standard deviation of each point."""
    orientation: Values
    """(regulator,): -1 where most of the known targets fall as the activity rises, else 1."""


def fit_activities(
    values: Values, is_measured: NDArray, clock: Clock, known: NDArray, signs: NDArray
) -> ActivityFit:
    """``values`` are (point, target). ``known`` and its ``signs`` are (target, regulator)."""
    count = known.shape[1]
    fit = ActivityFit(np.zeros((len(values), count)), np.zeros(count), np.ones(count))
    rows, columns = np.flatnonzero(known.any(1)), np.flatnonzero(known.any(0))
    known, signs = known[np.ix_(rows, columns)], signs[np.ix_(rows, columns)]
    responses, is_measured, in_degrees = values[:, rows], is_measured[:, rows], known.sum(1)
    # A link without a sign starts with the commonest sign of its regulator.
    usual_signs = np.where(signs.sum(0) < 0, -1, 1)
    prior_weights = _WEIGHT_MEAN * known * np.where(signs, signs, usual_signs)
    prior_weights /= np.sqrt(in_degrees[:, None])
    weights, variances = prior_weights, np.full(len(rows), 0.5)
    for _ in range(_ITERATION_COUNT):
        scaled = weights / variances[:, None]
        covariance = _compute_covariance(weights, variances)
        activities = responses @ scaled @ covariance
        responses = np.where(is_measured, responses, activities @ weights.T)
        weights, variances = _update_weights(
            responses, activities, covariance, clock, prior_weights, signs, variances
        )
    scale = activities.std(0) + 1e-9
    fit.mean[:, columns] = (activities - activities.mean(0)) / scale
    # The variances so far are those of differences, and the band needs those of the values.
    squares = ((responses - activities @ weights.T) ** 2).mean(0)
    for _ in range(_ITERATION_COUNT):
        variances = squares + (weights @ covariance * weights).sum(1) + 1e-6
        covariance = _compute_covariance(weights, variances)
    fit.deviation[columns] = np.sqrt(covariance.diagonal()) / scale
    fit.orientation[columns] = np.where(weights.sum(0) < 0, -1, 1)
    return fit


def subtract_trend(values: Values, clock: Clock) -> Values:
    """Quasi-differences along each series, so that one slow trend is not counted many times."""
    continues = (clock.elapsed > 0)[:, None]
    differences = values - _AUTOCORRELATION * np.roll(values, 1, 0)
    return clock.centre(np.where(continues, differences, np.sqrt(1 - _AUTOCORRELATION**2) * values))


def _compute_covariance(weights: Values, variances: Values) -> Values:
    precision = weights.T @ (weights / variances[:, None])
    return np.asarray(np.linalg.inv(precision + _PRIOR_PRECISION * np.eye(len(precision))))


def _update_weights(
    responses: Values,
    activities: Values,
    covariance: Values,
    clock: Clock,
    prior_weights: Values,
    signs: NDArray,
    variances: Values,
) -> tuple[Values, Values]:
    """The M step: a ridge regression of each target, within the known signs."""
    design, responses = subtract_trend(activities, clock), subtract_trend(responses, clock)
    size = len(design) * (design**2).sum() / ((activities**2).sum() + 1e-12) + 1e-12
    gram, cross = design.T @ design / size + covariance, responses.T @ design / size
    weights, in_degrees = np.zeros_like(cross), np.count_nonzero(prior_weights, 1)
    for degree in np.unique(in_degrees):
        rows = np.flatnonzero(in_degrees == degree)[:, None]
        links = rows, np.nonzero(prior_weights[rows[:, 0]])[1].reshape(-1, degree)
        ridge = _WEIGHT_PRIOR_STRENGTH * variances[rows]
        matrix = gram[links[1][..., None], links[1][:, None]] + ridge[..., None] * np.eye(degree)
        right = cross[links] + ridge * prior_weights[links]
        weights[links] = np.linalg.solve(matrix, right[..., None])[..., 0]
    weights[weights * signs < 0] = 0
    residual = (responses**2).sum(0) / size + (weights * (weights @ gram - 2 * cross)).sum(1)
    return weights, np.maximum(residual, _MIN_NOISE_VARIANCE)
