"""A target's mean and covariance in the draws of the kinetic model, and its conditionals.

    y ~ N(μ + m, C/λ),    m = the draw's links and inputs through its decay filter

C belongs to the draw's level, and has one block for each series. The intercept μ is flat, and
each kind of point has its own.
"""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from grn_jax.data.time_course import TIME_COURSE
from grn_jax.features.filters import Clock, apply_decay_filter, build_clock
from grn_jax.features.kinetic import filter_inputs
from grn_jax.features.whitening import Whitener, build_covariance
from grn_jax.models.kinetics import VARIANCE_NAMES
from grn_jax.posterior.containers import (
    InferenceData,
    get_point_kinds,
    group,
    merge_chains,
    select_kinetic_draws,
)
from grn_jax.posterior.forecasts import combine_columns
from grn_jax.posterior.responses import by_function, evaluate_regulator_bases

type Values = NDArray[np.float64]
type Indices = NDArray[np.intp]

_MAX_CACHED_VALUE_COUNT = 20_000_000


def build_stored_clock(constant: xr.Dataset) -> Clock:
    series, times = (constant[name].to_numpy() for name in ("series", "time"))
    return build_clock(series, times, get_point_kinds(constant))


class _Conditioner(NamedTuple):
    """One level's covariance at λ = 1, given which points are measured."""

    whitening: Values
    """(series, time, time): the inverse Cholesky factor of C at those points, and 0 elsewhere."""
    intercept: Values
    """(kind, point): the whitened constants, which are orthogonal."""
    intercept_variance: Values
    """(kind,), and 0 where nothing is measured."""
    gain: Values
    """(series, time, time): the covariance of the noise-free path with the whitened points."""
    path_variance: Values
    """(point,), with the intercept's uncertainty."""
    noise_variance: Values


class KineticPosterior:
    """The equations of a kinetic result. ``draws`` is its posterior, which may be thinned."""

    def __init__(self, idata: InferenceData, draws: xr.Dataset) -> None:
        self._idata, constant = idata, group(idata, "constant_data")
        self._kinetic = kinetic = select_kinetic_draws(idata, draws)
        self._clock = build_stored_clock(constant)
        self._constants = self._clock.intercepts.T
        self._values = constant["standardised"].to_numpy()
        self._measured = constant["measured"].to_numpy() > 0
        self._knocked_out = constant["knocked_out"].to_numpy() > 0
        self._rates, self._rate_indices = np.unique(kinetic["decay_rate"], return_inverse=True)

        self._levels = merge_chains(kinetic["level_index"].to_numpy())
        self._precisions = merge_chains(draws["noise_precision"].to_numpy())
        self._links = (
            merge_chains(draws["parents"].data),
            merge_chains(by_function(draws["coefficients"])),
        )
        self._inputs = (
            merge_chains(kinetic["input_parents"].to_numpy()),
            merge_chains(by_function(kinetic["input_coefficients"])),
        )

        lengths = np.array([part.stop - part.start for part in self._clock.series])
        self._is_point = np.arange(lengths.max()) < lengths[:, None]
        covariance_size = self._is_point.size * int(lengths.max())
        cache = lru_cache(max(_MAX_CACHED_VALUE_COUNT // covariance_size, 1))
        self._get_covariance = cache(self._compute_covariance)
        self._get_conditioner = cache(self._build_conditioner)

    def compute_means(self, target: int, draws: Indices | slice = slice(None)) -> Values:
        """Return m as (draw, point). The draws of all chains are numbered consecutively."""
        rates = self._rate_indices[self._levels[draws, target], None]
        means = np.zeros((len(rates), len(self._values)))
        for (parents, coefficients), columns in zip(
            (self._links, self._inputs), self._columns, strict=True
        ):
            slots = parents[draws, target]
            stacked = np.where(slots >= 0, slots + rates * columns.shape[1], -1)
            means += combine_columns(
                stacked, coefficients[draws, target], columns.reshape(-1, means.shape[1])
            )
        return means

    def compute_path(self, target: int) -> tuple[Values, Values]:
        """Return the noise-free path's mean and variance given all its points: (draw, point).

        A knocked-out gene has no equation, so its path there is its measurement.
        """
        means = self.compute_means(target)
        variances, is_knocked_out = np.empty_like(means), self._knocked_out[:, target]
        for draws, level, intercept, whitened in self._whiten_residuals(target, means):
            means[draws] += intercept @ self._constants + self._multiply(level.gain, whitened)
            variances[draws] = np.where(is_knocked_out, level.noise_variance, level.path_variance)
        means[:, is_knocked_out] = self._values[is_knocked_out, target]
        return means, variances / self._precisions[:, [target]]

    def forecast_points(self, target: int, rng: np.random.Generator) -> tuple[Values, Values]:
        """Return each measured point's mean and variance given the earlier ones: (draw, point).

        Each draw gets an intercept from its conditional. Points without a measurement are NaN.
        """
        means = self.compute_means(target)
        variances = np.empty_like(means)
        for draws, level, _, whitened in self._whiten_residuals(target, means):
            precision = self._precisions[draws, target, None]
            deviation = np.sqrt(level.intercept_variance / precision)
            whitened -= rng.normal(0, deviation) @ level.intercept
            diagonal = np.einsum("stt->st", level.whitening)[self._is_point]
            diagonal = np.where(self._measured[:, target], diagonal, np.nan)
            means[draws] = self._values[:, target] - whitened / diagonal
            variances[draws] = 1 / (precision * diagonal**2)
        return means, variances

    def compute_drive_residuals(self, target: int, draws: Indices) -> Values:
        """Return the unexplained part of the resting level, over the step that ends at each point.

        With e = y - m and φ = exp(-α Δt), that is the draws' mean of (e[t] - φ e[t-Δt]) / (1 - φ),
        less the intercept. It is NaN unless both ends of the step are measured. At a steady
        state it is e itself.
        """
        measured, elapsed = self._measured[:, target], self._clock.elapsed
        ends = 1 + np.flatnonzero(measured[1:] & measured[:-1] & (elapsed[1:] > 0))
        residuals = np.full(len(elapsed), np.nan)
        errors = self._values[:, target] - self.compute_means(target, draws)
        for kind in set(self._clock.kinds[measured]) - {TIME_COURSE}:
            own = errors[:, (is_own := measured & (self._clock.kinds == kind))].mean(0)
            residuals[is_own] = own - own.mean()
        if len(ends):
            gains = -np.expm1(-np.outer(self._rates, elapsed[ends] - elapsed[ends - 1]))
            gains = gains[self._rate_indices[self._levels[draws, target]]]
            drive = (errors[:, ends - 1] + np.diff(errors)[:, ends - 1] / gains).mean(0)
            residuals[ends] = drive - np.average(drive, weights=gains.mean(0))
        return residuals

    @cached_property
    def _columns(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The links' (rate, regulator, function, point) and the inputs' (rate, input, point)."""
        functions, kinetic = evaluate_regulator_bases(self._idata)[1], self._kinetic
        values = kinetic["input_values"].to_numpy()
        kinds = kinetic["input_kind"].to_numpy() if values.size else np.array([], str)
        links = np.empty((len(self._rates), *functions.shape[1:], len(values)), np.float32)
        inputs = np.empty((len(self._rates), *values.T.shape), np.float32)
        for index, rate in enumerate(self._rates):
            links[index] = np.moveaxis(apply_decay_filter(functions, self._clock, rate), 0, -1)
            inputs[index] = filter_inputs(kinds, values, self._clock, rate).T
        return links, inputs

    def _whiten_residuals(
        self, target: int, means: Values
    ) -> Iterator[tuple[Indices, _Conditioner, Values, Values]]:
        """For each level: its draws, their intercepts' estimates and their whitened residuals."""
        for index in np.unique(self._levels[:, target]):
            draws = np.flatnonzero(self._levels[:, target] == index)
            level = self._get_conditioner(int(index), self._measured[:, target].tobytes())
            whitened = self._multiply(level.whitening, self._values[:, target] - means[draws])
            intercept = whitened @ level.intercept.T * level.intercept_variance
            yield draws, level, intercept, whitened - intercept @ level.intercept

    def _compute_covariance(self, level: int) -> tuple[Values, Values]:
        """Return C as (series, time, time), and the measurement noise's part of its diagonal."""
        kinetic = self._kinetic
        noise, rate = kinetic["noise_factor"].to_numpy(), kinetic["decay_rate"].to_numpy()[level]
        variances = np.array([kinetic[x].to_numpy()[level] for x in VARIANCE_NAMES if x in kinetic])
        scale = Whitener(self._clock, noise, rate, variances[:, None].tolist()).scale[0]
        covariance = np.tile(np.eye(self._is_point.shape[1]), (len(self._is_point), 1, 1))
        for block, series in zip(covariance, self._clock.series, strict=True):
            own = build_covariance(self._clock, series, noise, rate, variances[None])[0]
            block[: len(own), : len(own)] = own / scale**2
        return covariance, noise / scale**2

    def _build_conditioner(self, level: int, measured_mask: bytes) -> _Conditioner:
        covariance, noise = self._get_covariance(level)
        measured = self._split_series(np.frombuffer(measured_mask, bool))
        both, identity = measured[:, None] & measured[..., None], np.eye(measured.shape[1])
        whitening = both * np.linalg.inv(np.linalg.cholesky(np.where(both, covariance, identity)))
        path_covariance = covariance - identity * self._split_series(noise)[:, None]
        gain, whitened = path_covariance @ whitening.mT, whitening.sum(2)[self._is_point]
        intercept = self._constants * whitened
        precision = (intercept**2).sum(1)
        intercept_variance = (precision > 0) / np.where(precision > 0, precision, 1)
        variance = (np.einsum("stt->st", path_covariance) - (gain**2).sum(2))[self._is_point]
        variance += intercept_variance @ (self._constants - self._multiply(gain, intercept)) ** 2
        return _Conditioner(whitening, intercept, intercept_variance, gain, variance, noise)

    def _split_series(self, values: NDArray) -> NDArray:
        """From (point, ...) to (series, time, ...), with zeros after the end of a series."""
        padded = np.zeros(self._is_point.shape + values.shape[1:], values.dtype)
        padded[self._is_point] = values
        return padded

    def _multiply(self, blocks: Values, rows: Values) -> Values:
        """Apply a block diagonal matrix to each row of (draw, point)."""
        return np.asarray((blocks @ self._split_series(rows.T))[self._is_point].T)
