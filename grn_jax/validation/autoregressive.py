"""Forecasts of test points under the models that predict the next sample."""

import numpy as np
import xarray as xr

from grn_jax.posterior.containers import InferenceData, get_model_definition, group
from grn_jax.posterior.forecasts import forecast_targets
from grn_jax.posterior.predictors import build_own_terms
from grn_jax.validation.baselines import mix_forecasts
from grn_jax.validation.held_out import Forecast, HeldOut, Values


def forecast_autoregressive(idata: InferenceData, held_out: HeldOut, draws: xr.Dataset) -> Forecast:
    constant, values = group(idata, "constant_data"), held_out.fill_forward()
    steps = _compute_steps(held_out)
    test = constant[["basis_bounds", "basis_weights"]].assign(
        standardised=(("point", "target"), values), step=("point", steps)
    )
    test = test.assign_coords(regulator=constant["regulator"])
    forecast = _forecast_transitions(draws, test)
    if get_model_definition(idata)["observation"]["type"] == "Exact":
        return forecast
    return _correct_latent_forecast(
        forecast, _forecast_transitions(draws, constant), held_out, steps
    )


def _compute_steps(held_out: HeldOut) -> Values:
    """Return δ of the transition that starts at each test point, and NaN at the end of a series.

    These models have no equation for a gap beyond the fitted steps. They forecast it as one step.
    """
    training = held_out.training
    unit = np.median(np.diff(training.times)[training.starts] / training.steps)
    steps = np.maximum(np.diff(held_out.times) / unit, training.steps.min())
    steps[steps > 1.001 * training.steps.max()] = 1
    return np.append(np.where(held_out.series[1:] == held_out.series[:-1], steps, np.nan), np.nan)


def _forecast_transitions(draws: xr.Dataset, constant: xr.Dataset) -> Forecast:
    """Return the forecast of each point that ends a transition, and NaN for the other points."""
    ends = 1 + np.flatnonzero(constant["step"].to_numpy() > 0)
    moments = np.full((2, *constant["standardised"].shape), np.nan)
    for row, by_draw in enumerate(forecast_targets(draws, constant, range(moments.shape[2]))):
        means, variances = (moment.reshape(-1, len(ends)) for moment in by_draw)
        moments[:, ends, row] = mix_forecasts(means, variances, 1 / len(means))
    return Forecast(*moments)


def _correct_latent_forecast(
    forecast: Forecast, fitted: Forecast, held_out: HeldOut, steps: Values
) -> Forecast:
    """A result has no draws of the paths, the momentum or the drift. A regression replaces them.

    It fits the training errors to each target's own terms, and its residuals give the variance.
    """
    training, values = held_out.training, held_out.fill_forward()
    training_steps, starts = np.zeros(len(training.times)), np.flatnonzero(steps > 0)
    training_steps[training.starts] = training.steps
    errors = (training.values - fitted.mean)[training.starts + 1]
    is_fitted = (training.observed & ~training.knocked_out)[training.starts + 1]
    test_errors, inputs = (values - forecast.mean)[starts + 1], training.inputs.to_numpy(float)
    for row, mask in enumerate(is_fitted.T):
        own = training.values[:, row], inputs, training_steps, training.starts, errors[:, row]
        design, response = build_own_terms(*own)[mask], errors[mask, row]
        inverse = np.linalg.pinv(design.T @ design)
        coefficients = inverse @ (response @ design)
        variance = ((response - design @ coefficients) ** 2).sum() / max(
            len(design) - len(inverse), 1
        )
        test = build_own_terms(values[:, row], held_out.inputs, steps, starts, test_errors[:, row])
        forecast.mean[starts + 1, row] += test @ coefficients
        forecast.variance[starts + 1, row] = variance * (1 + ((test @ inverse) * test).sum(1))
    return forecast
