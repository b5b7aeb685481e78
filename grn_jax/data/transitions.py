"""The points in time at which the models see each series, and the steps between them."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from grn_jax.data.limits import MIN_TIME_COUNT
from grn_jax.data.time_course import TimeCourse
from grn_jax.errors import InputError, quote_some

# The margin admits a doubled step whose times were rounded, such as thirds of an hour.
_MAX_STEP = 2.002
# A response divides by √δ, so a shorter step would magnify the measurement noise too much.
# Latent paths separate that noise from the dynamics, and so bear shorter steps.
_MIN_STEPS = {"cut": 0.25, "bridge": 0.1}
_MAX_CUT_FRACTION = 2 / 3
_MAX_BRIDGE_STEP_COUNT = 12
_MAX_JITTER = 0.1

type GapPolicy = Literal["cut", "bridge", "keep"]


class Timeline(NamedTuple):
    series: NDArray[np.str_]
    times: NDArray[np.float64]
    """Of each point, sorted within its series."""
    starts: NDArray[np.intp]
    steps: NDArray[np.float64]


def merge_jittered_times(data: TimeCourse, notes: list[str]) -> NDArray[np.float64]:
    """Give one time to replicates that were sampled a small part of a step apart."""
    times = data.times.astype(float)
    design = pd.DataFrame({"series": data.series, "replicate": data.replicates, "time": times})
    for _, series in design.sort_values("time").groupby("series"):
        steps = series["time"].diff()
        tolerance = _MAX_JITTER * series.groupby("replicate")["time"].diff().median()
        if not steps.between(0, tolerance, inclusive="neither").any():
            continue
        for _, cluster in series.groupby((~(steps < tolerance)).cumsum()):
            if not cluster["replicate"].duplicated().any() and np.ptp(cluster["time"]) < tolerance:
                times[cluster.index] = cluster["time"].median()
    if merged_count := int((times != data.times).sum()):
        notes.append(f"{merged_count} sample(s) joined replicates of almost the same time.")
    return times


def build_timeline(
    series: NDArray[np.str_],
    times: NDArray[np.float64],
    gaps: GapPolicy,
    notes: list[str],
    adjusts_steps: bool = True,
) -> Timeline:
    """From the measured points, sorted by series and time. Steps are in median steps.

    Without ``adjusts_steps``, no series has a unit of its own, and steps have no minimum.
    """
    max_length = np.unique(series, return_counts=True)[1].max(initial=0)
    if max_length < MIN_TIME_COUNT:
        raise InputError(
            f"The data have fewer than {MIN_TIME_COUNT} times: the longest series has {max_length}."
        )
    starts, durations = _find_steps(series, times)
    if gaps == "keep":
        return Timeline(series, times, starts, durations / np.median(durations))
    units = _choose_units(series[starts], durations, gaps)
    if not adjusts_steps:
        units[:] = np.median(durations)
    if gaps == "bridge":
        steps = durations / units[series[starts]].to_numpy()
        is_bridged = (steps > _MAX_STEP) & (steps <= _MAX_STEP * _MAX_BRIDGE_STEP_COUNT)
        points = list(zip(series, times, strict=True))
        for start, step in zip(starts[is_bridged], steps[is_bridged], strict=True):
            count = 1 + min(round(step), _MAX_BRIDGE_STEP_COUNT)
            points += [
                (series[start], t) for t in np.linspace(times[start], times[start + 1], count)[1:-1]
            ]
        series, times = (np.array(column) for column in zip(*sorted(points), strict=True))
        starts, durations = _find_steps(series, times)
    steps = durations / units[series[starts]].to_numpy()
    if (is_cut := steps > _MAX_STEP).any():
        cuts = [f"{times[i]:g} to {times[i + 1]:g} in series {series[i]}" for i in starts[is_cut]]
        notes.append(f"Cut at gaps of over twice the median step: {quote_some(cuts, 4)}.")
    min_step = _MIN_STEPS[gaps] if adjusts_steps else 0
    return Timeline(series, times, starts[~is_cut], steps[~is_cut].clip(min_step))


def _find_steps(
    series: NDArray[np.str_], times: NDArray[np.float64]
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    starts = np.flatnonzero(series[1:] == series[:-1])
    return starts, np.diff(times)[starts]


def _choose_units(
    series: NDArray[np.str_], durations: NDArray[np.float64], gaps: GapPolicy
) -> pd.Series:
    """Each series' unit: the median step of all, or its own if that would cut most of its steps."""
    unit = float(np.median(durations))
    max_duration = unit * _MAX_STEP * (_MAX_BRIDGE_STEP_COUNT if gaps == "bridge" else 1)

    def choose_unit(own: pd.Series) -> float:
        is_slow = len(own) > 1 and (own > max_duration).mean() >= _MAX_CUT_FRACTION
        return float(own.median()) if is_slow else unit

    return pd.Series(durations).groupby(series).agg(choose_unit)
