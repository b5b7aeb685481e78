"""Forecasts that use no other gene."""

from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax

from grn_jax.features.filters import Clock, build_clock
from grn_jax.features.sample_effects import estimate_noise_factors
from grn_jax.models import Kinetics, Shifts
from grn_jax.validation.held_out import Forecast, HeldOut, Values
from grn_jax.validation.kalman import (
    PathParameters,
    apply_regression,
    fit_regression,
    predict_columns,
)

# Unrelated genes of one period forecast each other, unless a gene's own dynamics can oscillate.
_PERIODS, _RHYTHM_VARIANCES, _RHYTHM_TIME_SCALE = np.geomspace(4, 40, 12), (3, 30, 300), 30.0
_LEVELS = [
    *(PathParameters(*x) for x in product(Kinetics.decay_rates, *Kinetics().variance_grids)),
    *(
        PathParameters(20.0, 0.0, variance, 0.0, _RHYTHM_TIME_SCALE, 2 * np.pi / period)
        for period, variance in product(_PERIODS, _RHYTHM_VARIANCES)
    ),
]
_WHITE_NOISE = PathParameters(1.0, 0.0, 0.0, 0.0)
_MAX_LAG_COUNT, _MIN_ROWS_PER_LAG = 8, 20
_COVARIATE_RIDGE = 2.0
_EM_ITERATION_COUNT, _LEVEL_PSEUDOCOUNT = 20, 0.1


def forecast_last_value(held_out: HeldOut) -> Forecast:
    """The variance is the mean squared change of the gene over the training transitions."""
    training = held_out.training
    changes = np.diff(np.where(training.observed, training.values, np.nan), axis=0)
    variance = pd.DataFrame(changes[training.starts] ** 2).mean().fillna(1).to_numpy()
    mean = np.roll(held_out.fill_forward(), 1, 0)
    return Forecast(mean, np.broadcast_to(variance, mean.shape))


def forecast_own_dynamics(held_out: HeldOut) -> Forecast:
    """Average each gene's forecasts over a grid of covariances, by their posterior weights.

    The covariates are the declared inputs, and the gene's mean over the other training series.
    """
    training = held_out.training
    clock = build_clock(training.series, training.times)
    test_clock, count = held_out.build_clock(clock.median_step), len(training.times)
    responses = np.where(training.observed & ~training.knocked_out, training.values, np.nan)
    shared = np.vstack([training.inputs.to_numpy(float), held_out.inputs])
    profiles = _compute_profiles(held_out, clock, test_clock)
    # The mean of a few series is noisy. Its leading components are the model's shared trends.
    loadings = np.linalg.svd(profiles[:count], full_matrices=False)[2][: Shifts.components]
    covariates = 1.0, profiles, profiles @ loadings.T @ loadings, *shared.T[..., None]
    parts = np.vstack([responses, held_out.values]), *covariates
    columns = np.stack(np.broadcast_arrays(*parts), 1).astype(np.float32)
    elapsed = np.append(clock.elapsed, test_clock.elapsed)
    noise = np.append(estimate_noise_factors(training, clock, True), get_noise_factors(held_out))

    def fit_level(level: PathParameters, columns: NDArray, noise: NDArray) -> tuple[NDArray, ...]:
        filtered = columns, *predict_columns(level, elapsed, columns, noise[:, None])
        columns, predicted, variance = (x[:count] for x in filtered)
        regression = fit_regression(columns, predicted, variance, _COVARIATE_RIDGE)
        moments = apply_regression(regression, *(x[count:] for x in filtered))
        return regression.log_evidence, *np.array(moments, np.float32)

    fits = [fit_level(level, columns, noise) for level in _LEVELS]
    values = np.vstack([training.values, held_out.fill_forward()])
    predicted, variance = _fit_pooled_autoregression(values, elapsed, count)
    columns[:, 0] -= predicted
    log_evidence, mean, variance = fit_level(_WHITE_NOISE, columns, variance)
    fits.append((log_evidence, mean + predicted[count:], variance))
    log_evidence, means, variances = map(np.array, zip(*fits, strict=True))
    return mix_forecasts(means, variances, _estimate_level_probabilities(log_evidence)[:, None])


def get_noise_factors(held_out: HeldOut) -> Values:
    """Return the test points' noise variances, relative to a typical training point's."""
    return np.median(np.bincount(held_out.training.sample_points)) / held_out.replicate_counts


def mix_forecasts(means: NDArray, variances: NDArray, weights: NDArray | float) -> Forecast:
    """Return the moments of a mixture, whose components lie along the first axis."""
    mean = (weights * means).sum(0, float)
    return Forecast(mean, (weights * (variances + (means - mean) ** 2)).sum(0, float))


def _compute_profiles(held_out: HeldOut, clock: Clock, test_clock: Clock) -> Values:
    """Return each gene's mean over the other training series, at the training and test points."""
    training = held_out.training
    labels = np.append(training.series, held_out.series)
    times, time_indices = np.unique(
        np.append(clock.elapsed, test_clock.elapsed), return_inverse=True
    )
    totals, own = (
        np.zeros((len(times), len(training.genes))),
        np.zeros((len(labels), len(training.genes))),
    )
    for part in clock.series:
        elapsed, is_own = clock.elapsed[part], labels == training.series[part.start]
        weights = [np.interp(times, elapsed, unit) for unit in np.eye(len(elapsed))]
        profile = np.transpose(weights) @ training.values[part]
        totals += profile
        own[is_own] = profile[time_indices[is_own]]
    other_counts = len(clock.series) - np.isin(labels, training.series)
    return (totals[time_indices] - own) / np.maximum(other_counts, 1)[:, None]


def _fit_pooled_autoregression(
    values: Values, elapsed: Values, training_count: int
) -> tuple[Values, Values]:
    """Return each point's forecast and its variance, from coefficients that all genes share.

    The order is the number of earlier points in the series, up to ``_MAX_LAG_COUNT``.
    """
    ranks = pd.Series(elapsed).groupby(np.cumsum(elapsed == 0)).cumcount().to_numpy()
    predicted, variance = np.zeros_like(values), np.ones(len(values))
    for order in range(1, _MAX_LAG_COUNT + 1):
        points = np.flatnonzero(ranks >= order)
        training = points[points < training_count]
        if len(training) * values.shape[1] < _MIN_ROWS_PER_LAG * order:
            break
        lagged = np.stack([values[points - lag] for lag in range(1, order + 1)], 2)
        design = lagged[: len(training)].reshape(-1, order)
        predicted[points] = lagged @ np.linalg.lstsq(design, values[training].ravel())[0]
        variance[points] = np.mean((values - predicted)[training] ** 2) + 1e-6
    return predicted, variance


def _estimate_level_probabilities(log_evidence: Values) -> Values:
    """Return the (level, gene) posterior, under a prior that EM fits across the genes."""
    probabilities = softmax(log_evidence, 0)
    for _ in range(_EM_ITERATION_COUNT):
        prior = probabilities.sum(1, keepdims=True) + _LEVEL_PSEUDOCOUNT
        probabilities = softmax(log_evidence + np.log(prior), 0)
    return np.asarray(probabilities)
