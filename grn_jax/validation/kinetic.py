"""Forecasts of test points under the kinetic model.

A link acts within a step, through the regulator's value at the forecast's own time. That value is
held out, so it is drawn from the regulator's own forecast.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.sparse import csr_array

from grn_jax.features.filters import Clock, apply_decay_filter, apply_protein_filter
from grn_jax.posterior.containers import (
    KINETIC_GROUP,
    InferenceData,
    group,
    merge_chains,
    select_kinetic_draws,
)
from grn_jax.posterior.dense import find_genes
from grn_jax.posterior.forecasts import combine_columns
from grn_jax.posterior.kinetic import KineticPosterior, build_stored_clock
from grn_jax.posterior.responses import by_function, stored_basis
from grn_jax.validation.baselines import get_noise_factors, mix_forecasts
from grn_jax.validation.held_out import Forecast, HeldOut, Values
from grn_jax.validation.kalman import (
    PathParameters,
    PathRegression,
    apply_regression,
    fit_regression,
    predict_columns,
)

_LEVEL_FIELDS = PathParameters._fields[:4]
_ACTIVITY_RIDGE = 0.1


class _TestInputs(NamedTuple):
    """The fit's inputs at the test points, as (input, point). The unknown ones are variances."""

    drive: Values
    """The declared inputs, which pass through the decay filter."""
    trend: Values
    trend_variance: Values
    """Of a trend's change over each step that ends after the last training time."""
    drive_variance: Values
    """The mean square of a pulse over the training points: (input, 1)."""
    noise_variance: Values
    """That of the samples' offset: (input, 1)."""


def forecast_kinetic(
    idata: InferenceData, held_out: HeldOut, own_forecast: Forecast, draws: xr.Dataset
) -> Forecast:
    """``own_forecast`` is each gene's forecast without links, on the scale of ``held_out``."""
    kinetic = select_kinetic_draws(idata, draws)
    clock = held_out.build_clock(kinetic.attrs["median_step"])
    evaluate_bases = _build_basis_function(idata, held_out, clock)
    measured_columns = evaluate_bases(held_out.fill_forward())
    inputs, deviation = _build_test_inputs(idata, held_out, clock), np.sqrt(own_forecast.variance)
    input_coefficients = _densify_inputs(kinetic)
    pulse_variance = (input_coefficients**2 @ inputs.drive_variance).mean(0)[:, 0]
    # The genes that a shift moves in a new series are partly those that it moved before.
    pulse_variance = (pulse_variance + pulse_variance.mean()) / 2
    links = (
        merge_chains(x) for x in (draws["parents"].to_numpy(), by_function(draws["coefficients"]))
    )
    moments, rng = [], np.random.default_rng(0)
    for parents, coefficients, effects, (level, regression) in zip(
        *links, input_coefficients, _fit_training_paths(idata, draws), strict=True
    ):
        # Antithetic draws leave the mean almost free of Monte Carlo error.
        error = deviation * rng.normal(size=deviation.shape)
        drive, *forecast_drives = (
            (combine_columns(parents, coefficients, columns) + effects @ inputs.drive).T
            for columns in (
                measured_columns,
                *map(evaluate_bases, own_forecast.mean + np.array([error, -error])),
            )
        )
        carried, end_weights = _split_decay_filter(drive, clock, level.decay_rate)
        carried += (effects @ inputs.trend).T
        columns = _stack_intercept(held_out.values - carried - end_weights * drive)
        scale = regression.noise_variance
        filtered = predict_columns(
            level._replace(drive_variance=level.drive_variance + pulse_variance / scale),
            clock.elapsed,
            columns,
            get_noise_factors(held_out)[:, None] + (effects**2 @ inputs.noise_variance).T / scale,
            (effects**2 @ inputs.trend_variance).T / scale,
        )
        mean, variance = apply_regression(regression, columns, *filtered)
        moments += [(mean + carried + end_weights * x, variance) for x in forecast_drives]
    means, variances = np.array(moments, np.float32).swapaxes(0, 1)
    return mix_forecasts(means, variances, 1 / len(moments))


def _stack_intercept(residuals: Values) -> Values:
    return np.stack([residuals, np.ones_like(residuals)], 1)


def _fit_training_paths(
    idata: InferenceData, draws: xr.Dataset
) -> list[tuple[PathParameters, PathRegression]]:
    """Return each draw's levels, with the intercepts and noise variances of its residuals."""
    constant, kinetic = group(idata, "constant_data"), select_kinetic_draws(idata, draws)
    clock = build_stored_clock(constant).select_course()
    posterior, points = KineticPosterior(idata, draws), slice(len(clock.elapsed))
    means = [posterior.compute_means(row)[:, points] for row in range(constant.sizes["target"])]
    constant, noise = constant.isel(point=points), kinetic["noise_factor"].to_numpy()[points, None]
    values = constant["standardised"].where(constant["measured"] > 0).to_numpy()
    fits = []
    for index, levels in enumerate(merge_chains(kinetic["level_index"].to_numpy())):
        level = PathParameters(*(kinetic[name].to_numpy()[levels] for name in _LEVEL_FIELDS))
        columns = _stack_intercept(values - np.transpose([mean[index] for mean in means]))
        filtered = predict_columns(level, clock.elapsed, columns, noise)
        fits.append((level, fit_regression(columns, *filtered)))
    return fits


def _build_basis_function(
    idata: InferenceData, held_out: HeldOut, clock: Clock
) -> Callable[[Values], Values]:
    """Return a function from all genes' values at each point to the regulators' basis functions.

    Earlier points keep their measured values. The result is (regulator × function, point).
    """
    constant, kinetic = group(idata, "constant_data"), group(idata, KINETIC_GROUP)
    regulators = find_genes(constant["target"], constant["regulator"].to_numpy())
    earlier, weights = _split_protein_filter(held_out.fill_forward()[:, regulators], clock, kinetic)
    weights = np.tile(weights, len(regulators))
    loadings = np.zeros((constant.sizes["target"], len(regulators)))
    loadings[regulators, np.arange(len(regulators))] = 1
    # An activity is linear in its known targets. The result has no weights, so they are refitted.
    values = constant["standardised"].to_numpy()
    for index in np.flatnonzero(kinetic.get("has_activity", [])):
        is_known = constant["known"].to_numpy()[:, index] > 0
        design, activity = values[:, is_known], kinetic["protein"].to_numpy()[:, regulators[index]]
        gram = design.T @ design + _ACTIVITY_RIDGE * np.eye(design.shape[1])
        loadings[:, index], earlier[:, index], weights[:, index] = 0, 0, 1
        loadings[is_known, index] = np.linalg.solve(gram, activity @ design)
    basis, sparse = stored_basis(constant).of(regulators), csr_array(loadings)
    return lambda current: basis(earlier + weights * (current @ sparse)).reshape(len(current), -1).T


def _split_protein_filter(
    values: Values, clock: Clock, kinetic: xr.Dataset
) -> tuple[Values, Values]:
    """Return the earlier points' part of each protein, and the weight of the current point."""
    earlier, weights = np.empty_like(values), np.empty((len(values), 1))
    lag = kinetic.attrs["protein_lag"], kinetic.attrs["protein_delay"]
    for part in clock.series:
        elapsed = clock.elapsed[part]
        own_clock = clock._replace(elapsed=elapsed, series=[slice(None)])
        operator = apply_protein_filter(np.eye(len(elapsed)), own_clock, *lag)
        earlier[part], weights[part, 0] = np.tril(operator, -1) @ values[part], operator.diagonal()
    return earlier, weights


def _split_decay_filter(drive: Values, clock: Clock, rates: Values) -> tuple[Values, Values]:
    """Return the earlier points' part of the filtered drive, and the current point's weight."""
    continues = clock.elapsed[:, None] > 0
    exponents = np.where(continues, np.diff(clock.elapsed, prepend=0)[:, None] * rates, 1)
    weights = 1 + continues * np.expm1(-exponents) / exponents
    return apply_decay_filter(drive, clock, rates) - weights * drive, weights


def _densify_inputs(kinetic: xr.Dataset) -> Values:
    """Return the inputs' coefficients as (draw, target, input)."""
    parents = merge_chains(kinetic["input_parents"].to_numpy())
    coefficients = merge_chains(by_function(kinetic["input_coefficients"]))
    if not (input_count := kinetic.sizes["input"]):
        return coefficients[..., :0, 0]
    return combine_columns(parents, coefficients, np.eye(input_count, dtype=np.float32))


def _build_test_inputs(idata: InferenceData, held_out: HeldOut, clock: Clock) -> _TestInputs:
    training, kinetic = held_out.training, group(idata, KINETIC_GROUP)
    elapsed = build_stored_clock(group(idata, "constant_data")).select_course().elapsed
    values = kinetic["input_values"].to_numpy()[: len(elapsed)].T
    kinds = kinetic["input_kind"].to_numpy() if len(values) else np.array([], str)
    drive, trend, trend_variance = np.zeros((3, len(values), len(clock.elapsed)))
    drive[kinds == "declared"] = held_out.inputs.T
    steps_beyond = np.minimum(np.diff(clock.elapsed, prepend=0), clock.elapsed - elapsed.max())
    for index in np.flatnonzero(kinds == "component"):
        profile = pd.Series(values[index]).groupby(elapsed.round(6)).mean()
        trend[index] = np.interp(clock.elapsed, profile.index, profile)
        diffusion = (np.diff(profile) ** 2).sum() / elapsed.max()
        trend_variance[index] = diffusion * steps_beyond.clip(0)
    # A step's values mark the point at which its pulse ends.
    pulse_lengths = values @ pd.Series(elapsed).groupby(training.series).cumcount().to_numpy()
    drive_variance = (kinds == "step") * pulse_lengths / len(elapsed)
    return _TestInputs(
        drive, trend, trend_variance, drive_variance[:, None], 1.0 * (kinds == "offset")[:, None]
    )
