"""The predictive distribution of the measurements, with one function for each observation model."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from scipy import stats

from grn_jax.errors import InputError
from grn_jax.posterior.containers import InferenceData, get_model_definition, group
from grn_jax.posterior.dense import find_genes
from grn_jax.posterior.forecasts import forecast_targets
from grn_jax.posterior.kinetic import KineticPosterior
from grn_jax.posterior.measurements import Measurements
from grn_jax.posterior.responses import by_function

_MIN_REPLICATE_VARIANCE = 1e-12


class PredictorInputs(NamedTuple):
    idata: InferenceData
    draws: xr.Dataset
    """The thinned posterior, with its ``parents`` and ``coefficients``."""
    measurements: Measurements
    targets: NDArray[np.intp]
    rng: np.random.Generator


class TargetPrediction(NamedTuple):
    """One target's observations, on the standardised scale. Each is one or more samples."""

    samples: NDArray[np.intp]
    observations: NDArray[np.intp]
    """The observation that each of ``samples`` belongs to, numbered from 0."""
    log_likelihood: NDArray[np.float64]
    """(chain, draw, observation): the joint density of an observation's samples."""
    predicted: NDArray[np.float64]
    """(chain, draw, observation): draws of the mean of an observation's samples."""


class _Forecast(NamedTuple):
    """One target's moments as (chain, draw, transition), as if its observation were exact."""

    target: int
    starts: NDArray[np.intp]
    mean: NDArray[np.float64]
    variance: NDArray[np.float64]


def predict_exact(inputs: PredictorInputs) -> Iterator[TargetPrediction]:
    """Predict a target at the end of each transition, given all genes at its start."""
    constant = group(inputs.idata, "constant_data")
    ends = 1 + np.flatnonzero(constant["step"].to_numpy() > 0)
    forecasts = forecast_targets(inputs.draws, constant, inputs.targets)
    for target, (mean, variance) in zip(inputs.targets, forecasts, strict=True):
        kept = constant["measured"].to_numpy()[ends, target] > 0
        distribution = stats.norm(mean[..., kept], np.sqrt(variance[..., kept]))
        yield predict_replicates(inputs, target, ends[kept], distribution)


def predict_latent(inputs: PredictorInputs) -> Iterator[TargetPrediction]:
    """As ``predict_exact``, from the measured values, since a result has no draws of the paths."""
    constant = group(inputs.idata, "constant_data")
    starts = np.flatnonzero(constant["step"].to_numpy() > 0)
    measured = constant["measured"].to_numpy() > 0
    is_predicted = measured[starts + 1] & measured[starts].any(1, keepdims=True)
    if "knocked_out" in constant:
        is_predicted &= constant["knocked_out"].to_numpy()[starts + 1] == 0
    has_unstored_terms = {"dynamics", "shifts"} & get_model_definition(inputs.idata).keys()
    complete = _refit_unstored_terms if has_unstored_terms else _add_measurement_errors
    forecasts = forecast_targets(inputs.draws, constant, inputs.targets)
    for target, moments in zip(inputs.targets, forecasts, strict=True):
        kept = is_predicted[:, target]
        mean, variance = (moment[..., kept] for moment in moments)
        distribution = complete(inputs, constant, _Forecast(target, starts[kept], mean, variance))
        yield predict_replicates(inputs, target, starts[kept] + 1, distribution)


def predict_kinetic(inputs: PredictorInputs) -> Iterator[TargetPrediction]:
    """Predict a target at the end of each transition, given its own past and its regulators."""
    posterior = KineticPosterior(inputs.idata, inputs.draws)
    constant, shape = group(inputs.idata, "constant_data"), inputs.draws["n_links"].shape
    ends = 1 + np.flatnonzero(constant["step"].to_numpy() > 0)
    for target in inputs.targets:
        points = ends[constant["measured"].to_numpy()[ends, target] > 0]
        mean, variance = (
            moment[:, points].reshape(*shape, -1)
            for moment in posterior.forecast_points(target, inputs.rng)
        )
        yield predict_replicates(inputs, target, points, stats.norm(mean, np.sqrt(variance)))


def predict_replicates(
    inputs: PredictorInputs, target: int, points: NDArray[np.intp], distribution: Any
) -> TargetPrediction:
    """Return one observation for each of ``points``, from the ``distribution`` of its mean.

    Means of differently transformed replicates are different data, so the density also covers the
    deviations from the mean. They are normal, with the gene's pooled variance.
    """
    values, sample_points = inputs.measurements.values[:, target], inputs.measurements.points
    samples = np.flatnonzero(np.isin(sample_points, points) & ~np.isnan(values))
    observations = np.searchsorted(points, sample_points[samples])
    counts = np.bincount(observations)
    means = np.bincount(observations, values[samples]) / counts
    squares = np.bincount(observations, (values[samples] - means[observations]) ** 2)
    pooled = max(squares.sum() / max(len(samples) - len(counts), 1), _MIN_REPLICATE_VARIANCE)
    deviance = (counts - 1) * np.log(2 * np.pi * pooled) + np.log(counts) + squares / pooled
    log_likelihood = distribution.logpdf(means) - deviance / 2
    predicted = distribution.rvs(log_likelihood.shape, inputs.rng)
    return TargetPrediction(samples, observations, log_likelihood, predicted)


def _add_measurement_errors(
    inputs: PredictorInputs, constant: xr.Dataset, forecast: _Forecast
) -> Any:
    """To first order, the measurement errors at both ends of a transition add to its variance:

    δ/λ[i] + v[i] + Σ_j (∂x[i,t+1] / ∂x[j,t])² v[j],      v = 1 / (τ · replicate count)
    """
    target, starts, mean, variance = forecast
    own, steps = inputs.draws.isel(target=target), constant["step"].to_numpy()[starts]
    errors = 1 / inputs.draws["measurement_precision"].to_numpy()
    regulators = find_genes(constant["target"], constant["regulator"].to_numpy())
    parent_errors = np.take_along_axis(errors, regulators[own["parents"].to_numpy()], -1)
    # The first basis function is the line, and an empty slot has the coefficient 0.
    slopes = by_function(own["coefficients"])[..., 0]
    own_slope = 1 + steps * (by_function(own["self_coefficient"])[..., :1] - 1)
    start_error = own_slope**2 * errors[..., [target]]
    start_error += steps**2 * (slopes**2 * parent_errors).sum(-1, keepdims=True)
    replicate_counts = np.bincount(inputs.measurements.points)
    end_error = errors[..., [target]] / replicate_counts[starts + 1]
    variance = variance + start_error / replicate_counts[starts] + end_error
    if "degrees_of_freedom" not in own:
        return stats.norm(mean, np.sqrt(variance))
    # Satterthwaite's approximation, for the sum of a normal and a Student variable.
    degrees = own["degrees_of_freedom"].to_numpy()[..., None] * (variance / end_error) ** 2
    return stats.t(degrees, mean, np.sqrt(variance))


def _refit_unstored_terms(
    inputs: PredictorInputs, constant: xr.Dataset, forecast: _Forecast
) -> Any:
    """Stand in for the momentum, the drift and the inputs, of which a result has no draws.

    Each draw's forecast errors are regressed on what is known at a transition's start: the
    target's value, its last change, its last forecast error and the declared inputs. The
    coefficients and the variance are drawn from that regression's posterior, under a flat prior.
    """
    target, starts, mean, _ = forecast
    values = constant["standardised"].to_numpy()[:, target]
    step = constant["step"].to_numpy()
    errors = values[starts + 1] - mean
    mean_errors = errors.mean((0, 1)) - errors.mean()
    design = build_own_terms(values, inputs.measurements.inputs, step, starts, mean_errors)
    root_steps = np.sqrt(step[starts])
    design, errors = design * root_steps[:, None], errors / root_steps
    projection, degrees = design @ np.linalg.pinv(design), len(starts) - design.shape[1]
    if degrees < 1:
        raise InputError(
            f"Predictions under this model need over {design.shape[1]} transitions for each gene, "
            f"and {str(constant['target'].to_numpy()[target])!r} has {len(starts)}."
        )
    fitted = errors @ projection
    squares = ((errors - fitted) ** 2).sum(-1, keepdims=True)
    deviation = np.sqrt(squares / inputs.rng.chisquare(degrees, squares.shape))
    fitted += deviation * inputs.rng.normal(size=errors.shape) @ projection
    return stats.norm(mean + root_steps * fitted, root_steps * deviation)


def build_own_terms(
    values: NDArray, inputs: NDArray, step: NDArray, starts: NDArray[np.intp], errors: NDArray
) -> NDArray[np.float64]:
    """Return a constant, a target's value, its last change, its last error and the ``inputs``.

    There is one row for each transition of ``starts``, whose forecasts have the ``errors``.
    """
    last_errors = np.zeros(len(values))
    last_errors[starts + 1] = errors
    change = np.where(step[starts - 1] > 0, values[starts] - values[starts - 1], 0)
    columns = np.ones(len(starts)), values[starts], change, last_errors[starts]
    return np.column_stack([*columns, inputs[starts]])


PREDICTORS: dict[str, Callable[[PredictorInputs], Iterator[TargetPrediction]]] = {
    "Exact": predict_exact,
    "Replicates": predict_latent,
    "Kinetics": predict_kinetic,
}
"""By the ``type`` of the model's ``observation``."""
