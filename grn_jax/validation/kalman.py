"""One-step prediction of a gene's unexplained path, by a Kalman filter over all genes at once.

With φ = exp(-α Δt), the state is the path x, its drive d, and a trend b:

    x[t+Δt] = φ x[t] + (1 - φ - w) d[t] + w d[t+Δt] + N(0, r (1 - φ²))
    d is stationary, with the covariance q exp(-Δt/τ) cos(ω Δt)
    b is a random walk from 0,        y = x + b + N(0, noise)

At ω = 0 and b = 0, y has the covariance K of the kinetic model (``features/whitening.py``).
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Bool, Float
from numpy.typing import NDArray

from grn_jax.arrays import Array
from grn_jax.backend.padding import pad_axis, round_up
from grn_jax.models.kinetics import DRIVE_TIME_SCALE

_POINT_PADDING = 32
_STATE_SIZE = 4


class PathParameters(NamedTuple):
    """Each is a scalar, or has one value for each gene. Times are in median steps."""

    decay_rate: Array
    process_variance: Array
    drive_variance: Array
    transient_variance: Array
    drive_time_scale: Array = DRIVE_TIME_SCALE
    angular_frequency: Array = 0.0


def predict_columns(
    parameters: PathParameters,
    elapsed: NDArray,
    columns: NDArray,
    noise: NDArray,
    trend_variance: NDArray | float = 0.0,
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return each column's prediction from the earlier points of its series, and the variance.

    ``columns`` is (point, column, gene). A point is skipped where its first column is NaN, and
    every column has the same gain, so the predictions are linear in them. ``noise`` and the
    ``trend_variance`` of each step broadcast to (point, gene). A series starts at ``elapsed == 0``.
    """
    point_count, _, gene_count = columns.shape
    steps = np.where(elapsed > 0, np.diff(elapsed, prepend=0), 0)
    variances = (np.broadcast_to(x, (point_count, gene_count)) for x in (noise, trend_variance))
    arrays = steps, np.nan_to_num(columns), ~np.isnan(columns[:, 0]), *variances
    size = round_up(point_count, _POINT_PADDING)
    padded = [pad_axis(array.astype(np.float32), 0, 1, size) for array in arrays]
    by_gene = PathParameters(*(np.full(gene_count, value, np.float32) for value in parameters))
    predicted, variance = _run_filter(by_gene, *padded)
    return np.asarray(predicted)[:point_count], np.asarray(variance)[:point_count]


def _multiply(left: Array, right: Array) -> Array:
    """The matrix product over the leading axes. As a sum it fuses, and avoids a GPU's TF32."""
    return sum(left[:, index, None] * right[index] for index in range(len(right)))


def _build_transition(
    parameters: PathParameters, step: Float[Array, ""], trend_variance: Float[Array, " gene"]
) -> tuple[Float[Array, "4 4 gene"], Float[Array, "4 4 gene"]]:
    """Return the transition matrix and its noise covariance. A ``step`` of 0 starts a series."""
    rate, process, drive, transient, time_scale, frequency = parameters
    continues = (step > 0) * jnp.ones_like(rate)
    exponent, zero = rate * jnp.where(step > 0, step, 1), jnp.zeros_like(rate)
    decay, damping = continues * jnp.exp(-exponent), continues * jnp.exp(-step / time_scale)
    end_weight = 1 + continues * jnp.expm1(-exponent) / exponent
    cosine, sine = damping * jnp.cos(frequency * step), damping * jnp.sin(frequency * step)
    transition = [
        [decay, 1 - decay - end_weight + end_weight * cosine, end_weight * sine, zero],
        [zero, cosine, sine, zero],
        [zero, -sine, cosine, zero],
        [zero, zero, zero, continues],
    ]
    drive = drive * (1 - damping**2)
    path = process * (1 - decay**2) + end_weight**2 * drive + (1 - continues) * transient
    covariance = [
        [path, end_weight * drive, zero, zero],
        [end_weight * drive, drive, zero, zero],
        [zero, zero, drive, zero],
        [zero, zero, zero, trend_variance],
    ]
    return jnp.array(transition), jnp.array(covariance)


@jax.jit
def _run_filter(
    parameters: PathParameters,
    steps: Float[Array, " point"],
    columns: Float[Array, "point column gene"],
    is_observed: Bool[Array, "point gene"],
    noise: Float[Array, "point gene"],
    trend_variance: Float[Array, "point gene"],
) -> tuple[Float[Array, "point column gene"], Float[Array, "point gene"]]:
    def advance(state: tuple[Array, Array], point: tuple) -> tuple[tuple, tuple]:
        step, values, is_observed, noise, trend_variance = point
        transition, innovation = _build_transition(parameters, step, trend_variance)
        mean = _multiply(transition, state[0])
        covariance = _multiply(transition, _multiply(transition, state[1]).swapaxes(0, 1))
        covariance += innovation
        cross = covariance[0] + covariance[-1]
        predicted, variance = mean[0] + mean[-1], cross[0] + cross[-1] + noise
        gain = (is_observed * cross / variance)[:, None]
        return (mean + gain * (values - predicted), covariance - gain * cross), (
            predicted,
            variance,
        )

    mean = jnp.zeros((_STATE_SIZE, *columns.shape[1:]), columns.dtype)
    covariance = jnp.zeros((_STATE_SIZE, _STATE_SIZE, columns.shape[2]), columns.dtype)
    points = steps, columns, is_observed, noise, trend_variance
    return jax.lax.scan(advance, (mean, covariance), points)[1]


class PathRegression(NamedTuple):
    """The generalised least-squares fit of each gene's first column on its other columns."""

    coefficients: Float[Array, "gene covariate"]
    covariance: Float[Array, "gene covariate covariate"]
    """Like the filter's variances, it is relative to ``noise_variance``."""
    noise_variance: Float[Array, " gene"]
    log_evidence: Float[Array, " gene"]


def fit_regression(
    columns: NDArray, predicted: NDArray, variance: NDArray, ridge: float = 0.0
) -> PathRegression:
    """Fit the results of ``predict_columns``. The second column is the flat intercept's."""
    is_observed = ~np.isnan(columns[:, 0])
    whitened = np.nan_to_num(columns - predicted) * (is_observed / np.sqrt(variance))[:, None]
    whitened = whitened.transpose(2, 0, 1).astype(float)
    gram = whitened.mT @ whitened
    # The ridge is relative to the response's innovations, so that it is the same at every level.
    degrees = np.maximum(is_observed.sum(0) - 1, 1)
    penalty = ridge * gram[:, 0, :1] / degrees[:, None] + 1e-12
    penalty = penalty * (np.arange(gram.shape[1] - 1) > 0)
    precision = gram[:, 1:, 1:] + penalty[:, None] * np.eye(penalty.shape[1])
    covariance = np.linalg.inv(precision)
    coefficients = (covariance @ gram[:, 1:, :1])[..., 0]
    rss = np.maximum(gram[:, 0, 0] - (coefficients * gram[:, 0, 1:]).sum(1), 1e-9)
    log_determinant = np.log(variance).sum(0, where=is_observed) + np.linalg.slogdet(precision)[1]
    log_determinant -= np.log(penalty[:, 1:]).sum(1)
    log_evidence = -(log_determinant + degrees * np.log(rss)) / 2
    return PathRegression(coefficients, covariance, rss / degrees, log_evidence)


def apply_regression(
    regression: PathRegression, columns: NDArray, predicted: NDArray, variance: NDArray
) -> tuple[NDArray, NDArray]:
    """Return the first column's predictive mean and variance. Its own values are not read."""
    covariates = (columns[:, 1:] - predicted[:, 1:]).transpose(2, 0, 1)
    mean = predicted[:, 0] + (covariates @ regression.coefficients[..., None])[..., 0].T
    leverage = ((covariates @ regression.covariance) * covariates).sum(2).T
    return mean, (variance + leverage) * regression.noise_variance
