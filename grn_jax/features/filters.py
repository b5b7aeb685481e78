"""First-order decay as a linear filter along each series."""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Clock(NamedTuple):
    """Where points lie in time. They are sorted by series, and then by time."""

    elapsed: NDArray[np.float64]
    """Since the start of the point's series, in median steps."""
    series: list[slice]
    median_step: float
    """In the data's own unit."""
    kinds: NDArray[np.int8]
    """Of each point: 0 in a time course. The others are steady states, each a series of its own."""

    @property
    def intercepts(self) -> NDArray[np.float64]:
        """(point, intercept): each kind of point has its own."""
        return 1.0 * (self.kinds[:, None] == np.unique(self.kinds))

    def select_course(self) -> "Clock":
        """Without the steady states, which are the last points."""
        is_course = self.kinds == 0
        series = [part for part in self.series if is_course[part.start]]
        return Clock(self.elapsed[is_course], series, self.median_step, self.kinds[is_course])

    def centre(self, values: NDArray) -> NDArray[np.float64]:
        """Subtract each kind's mean from values of (..., point, column)."""
        intercepts = self.intercepts
        return np.asarray(values - intercepts / intercepts.sum(0) @ (intercepts.T @ values))


def build_clock(series: NDArray, times: NDArray[np.float64], kinds: NDArray | None = None) -> Clock:
    continues = series[1:] == series[:-1]
    bounds = [0, *(np.flatnonzero(~continues) + 1), len(times)]
    step = float(np.median(np.diff(times)[continues])) if continues.any() else 1.0
    starts = np.repeat(times[bounds[:-1]], np.diff(bounds))
    kinds = np.zeros(len(times), np.int8) if kinds is None else kinds
    return Clock((times - starts) / step, [slice(*pair) for pair in pairwise(bounds)], step, kinds)


def apply_decay_filter(values: NDArray, clock: Clock, rate: float | NDArray) -> NDArray[np.float64]:
    """Solve ``x' = rate (v - x)`` for v of (point, ...), which is linear between the points.

        x[t+Δt] = φ x[t] + (1 - φ - w) v[t] + w v[t+Δt],    φ = exp(-h),  w = 1 - (1 - φ)/h

    with ``h = rate Δt``. Each series starts at rest. ``rate`` may differ between the columns.
    """
    filtered = np.array(values, float)
    for point in np.flatnonzero(clock.elapsed > 0):
        exponent = rate * (clock.elapsed[point] - clock.elapsed[point - 1])
        gain = -np.expm1(-exponent)
        weight = 1 - gain / exponent
        before = (1 - gain) * filtered[point - 1] + (gain - weight) * values[point - 1]
        filtered[point] = before + weight * values[point]
    return filtered


def apply_protein_filter(
    values: NDArray, clock: Clock, time_constant: float, delay: float
) -> NDArray[np.float64]:
    """Delay the (point, gene) values within each series, which starts at rest, and filter them."""
    delayed = np.array(values, float)
    for series in clock.series if delay else ():
        times = clock.elapsed[series]
        interpolate = partial(np.interp, times - delay, times)
        delayed[series] = np.apply_along_axis(interpolate, 0, values[series])
    return apply_decay_filter(delayed, clock, 1 / time_constant)


def compute_pulse_responses(clock: Clock, end_points: NDArray[np.intp], rate: float) -> NDArray:
    """(point, pulse): the response to a unit drive from the start of a series to an end point."""
    series = np.cumsum(clock.elapsed == 0)
    time, end = clock.elapsed[:, None], clock.elapsed[end_points]
    rise, fall = -np.expm1(-rate * np.minimum(time, end)), np.exp(-rate * np.maximum(time - end, 0))
    return np.asarray(rise * fall * (series[:, None] == series[end_points]))
