"""Splitting a time course into training and test samples, by series or by time."""

from dataclasses import replace
from numbers import Integral
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from grn_jax.data.subsets import select_samples
from grn_jax.data.time_course import TimeCourse
from grn_jax.data.transitions import merge_jittered_times
from grn_jax.errors import InputError, quote_some

HOLD_OUT_MODES = ("auto", "series", "times")
_DEFAULT_FOLD_COUNTS = {"series": 5, "times": 3}
_MIN_AUTO_SERIES_COUNT = 3
_MIN_TRAINING_TIME_COUNT = 6
_TRAINING_TIME_FRACTION = 0.6


class Fold(NamedTuple):
    training: TimeCourse
    test: TimeCourse
    """The held-out samples, and the earlier samples of their series."""
    is_held_out: NDArray[np.bool_]
    """For each sample of ``test``."""


def resolve_mode(data: TimeCourse, hold_out: str) -> str:
    if hold_out not in HOLD_OUT_MODES:
        raise InputError(
            f"Unknown hold_out {hold_out!r}. Choose from {quote_some(HOLD_OUT_MODES)}."
        )
    if hold_out != "auto":
        return hold_out
    return "series" if len(np.unique(data.series)) >= _MIN_AUTO_SERIES_COUNT else "times"


def split_folds(data: TimeCourse, mode: str, fold_count: int | None) -> list[Fold]:
    """Return at most ``fold_count`` folds. The split depends on the design alone."""
    fold_count = _DEFAULT_FOLD_COUNTS[mode] if fold_count is None else fold_count
    min_count = 2 if mode == "series" else 1
    if not isinstance(fold_count, Integral) or fold_count < min_count:
        raise InputError(
            f"folds must be an integer of at least {min_count} to hold out {mode}, "
            f"not {fold_count!r}."
        )
    data = replace(data, times=merge_jittered_times(data, []))
    assign = _assign_series if mode == "series" else _assign_times
    indices = assign(pd.Series(data.times).groupby(data.series), fold_count)
    # A control that starts several series is copied into each of them.
    digests = pd.util.hash_pandas_object(pd.DataFrame(data.values), index=False).to_numpy()
    folds = []
    for index in np.unique(indices[indices >= 0]):
        is_held_out = indices == index
        is_training = ~is_held_out if mode == "series" else indices < index
        is_test = is_held_out if mode == "series" else indices <= index
        is_held_out = is_held_out & ~np.isin(digests, digests[is_training])
        training, test = select_samples(data, is_training), select_samples(data, is_test)
        folds.append(Fold(training, test, is_held_out[is_test]))
    return folds


def _assign_series(times: pd.api.typing.SeriesGroupBy, fold_count: int) -> NDArray[np.intp]:
    """Return each sample's fold. Equal numbers of times let the fits share a compiled program."""
    lengths = times.nunique().to_numpy()
    if len(lengths) < 2:
        raise InputError("hold_out='series' needs at least 2 series. Use hold_out='times'.")
    totals, indices = np.zeros(min(fold_count, len(lengths))), np.zeros(len(lengths), np.intp)
    for series in np.argsort(-lengths, kind="stable"):
        indices[series] = totals.argmin()
        totals[indices[series]] += lengths[series]
    return np.asarray(indices[times.ngroup()])


def _assign_times(times: pd.api.typing.SeriesGroupBy, fold_count: int) -> NDArray[np.intp]:
    """Return each sample's fold in the order of time, and -1 for the start of each series."""
    ranks, lengths = times.rank("dense").to_numpy() - 1, times.transform("nunique").to_numpy()
    starts = np.maximum(np.ceil(_TRAINING_TIME_FRACTION * lengths), _MIN_TRAINING_TIME_COUNT)
    if not (is_late := ranks >= starts).any():
        raise InputError(
            f"Holding out times needs a series of over {_MIN_TRAINING_TIME_COUNT} times, and the "
            f"longest has {lengths.max()}. With several series, use hold_out='series'."
        )
    fold_count = min(fold_count, int((lengths - starts).max()))
    indices = (ranks - starts) * fold_count // np.maximum(lengths - starts, 1)
    return np.where(is_late, indices, -1).astype(np.intp)
