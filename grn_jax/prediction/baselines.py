"""The unperturbed state from which a prediction starts, and its standard error."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from grn_jax.data.time_course import KNOCKOUT_PANEL, TIME_COURSE
from grn_jax.errors import InputError, quote_some
from grn_jax.posterior.containers import get_point_kinds
from grn_jax.prediction.dynamics import Baseline
from grn_jax.prediction.equations import Equations
from grn_jax.prediction.units import Values

MIN_PANEL_SIZE = 10
"""From this many samples, a panel's median stands for the wild type."""
MEDIAN_ERROR_FACTOR = np.sqrt(np.pi / 2)
_DEVIATION_PER_MAD = 1.4826
_MAX_AUTOCORRELATION = 0.9
_MIN_NOISE = 0.05


class EstimatedBaseline(NamedTuple):
    values: Baseline
    error: Values
    """(gene,): the standard error, on the standardised scale."""


def estimate_baseline(
    equations: Equations, series: str | None = None, as_path: bool = False
) -> EstimatedBaseline:
    """Return the median of a series or of the unperturbed samples, or a series' measured path."""
    constant = equations.constant
    points = _select_wild_type(equations) if series is None else _select_series(equations, series)
    genes, sources = constant["standardised"].to_numpy()[points], equations.sources[points]
    is_held = constant["knocked_out"].to_numpy()[points].all(0)
    if as_path and series is not None:
        times = constant["time"].to_numpy()[points]
        times, error = (times - times[0]) / equations.median_step, estimate_noise(equations)
    else:
        error = _estimate_median_error(genes, constant["series"].to_numpy()[points])
        times, genes, sources = np.zeros(1), np.median(genes, 0)[None], np.median(sources, 0)[None]
    values = Baseline(np.float32(times), np.float32(genes), np.float32(sources), is_held)
    return EstimatedBaseline(values, error)


def estimate_noise(equations: Equations) -> Values:
    """(gene,): the standard deviation of a point, from second differences along the series."""
    values, series = (equations.constant[name].to_numpy() for name in ("standardised", "series"))
    is_inner = series[:-2] == series[2:]
    if not is_inner.any():
        return estimate_spread(values)
    differences = np.diff(values, 2, axis=0)[is_inner]
    return np.asarray(np.sqrt((differences**2).mean(0) / 6).clip(_MIN_NOISE))


def estimate_spread(values: Values) -> Values:
    """Return a robust standard deviation of each column."""
    deviations = np.abs(values - np.median(values, 0))
    return np.asarray((_DEVIATION_PER_MAD * np.median(deviations, 0)).clip(_MIN_NOISE))


def _select_wild_type(equations: Equations) -> NDArray[np.bool_]:
    """A large panel; else the series without a knockout; else any points without one."""
    kinds = get_point_kinds(equations.constant)
    if (kinds == KNOCKOUT_PANEL).sum() >= MIN_PANEL_SIZE:
        return np.asarray(kinds == KNOCKOUT_PANEL)
    is_intact = ~equations.constant["knocked_out"].to_numpy().any(1)
    choices = is_intact & (kinds == TIME_COURSE), is_intact, np.ones_like(is_intact)
    return next(points for points in choices if points.any())


def _select_series(equations: Equations, series: str) -> NDArray[np.bool_]:
    labels = equations.constant["series"].to_numpy()
    is_time_course = get_point_kinds(equations.constant) == TIME_COURSE
    if not (points := (labels == series) & is_time_course).any():
        known = quote_some(dict.fromkeys(labels[is_time_course])) or "none"
        raise InputError(f"series={series!r} is not a series of this run, which has {known}.")
    return np.asarray(points)


def _estimate_median_error(values: Values, series: NDArray) -> Values:
    """Successive points of a series count as an autoregression of order 1."""
    centred, continues = values - values.mean(0), series[1:] == series[:-1]
    covariance = (centred[1:] * centred[:-1])[continues].sum(0)
    correlation = (covariance / ((centred**2).sum(0) + 1e-12)).clip(0, _MAX_AUTOCORRELATION)
    effective_count = np.maximum(len(values) * (1 - correlation) / (1 + correlation), 1)
    return np.asarray(MEDIAN_ERROR_FACTOR * estimate_spread(values) / np.sqrt(effective_count))
