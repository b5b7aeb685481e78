"""A fold's test samples on the scale of a fit, whose constants come from its training samples."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from grn_jax.data.subsets import get_input_column
from grn_jax.data.time_course import TIME_COURSE
from grn_jax.data.trajectories import Trajectories
from grn_jax.data.transforms import compute_log_offsets
from grn_jax.features.filters import Clock, build_clock
from grn_jax.validation.folds import Fold

type Values = NDArray[np.float64]

_MIN_POSITIVE_FRACTION = 0.9


class Forecast(NamedTuple):
    """Each gene at each test point given the earlier points, as standardised (point, gene)."""

    mean: Values
    variance: Values


class HeldOut(NamedTuple):
    """One row for each series and time of the test samples, in that order."""

    genes: pd.Index
    series: NDArray[np.str_]
    times: Values
    values: Values
    """(point, gene): the replicates' standardised mean, and NaN where it is missing."""
    measured: Values
    """(point, gene): the replicates' mean in the units of the table."""
    depth: Values
    """(point, 1): relative to the training samples under ``counts``, and otherwise 1."""
    inputs: Values
    """(point, input): the declared inputs, standardised."""
    replicate_counts: Values
    is_held_out: NDArray[np.bool_]
    training: Trajectories
    """Without any steady states."""
    log_offsets: Values

    def fill_forward(self) -> Values:
        """Replace each missing value by the last one. Interpolation would use later values."""
        return pd.DataFrame(self.values).groupby(self.series).ffill().fillna(0).to_numpy()

    def build_clock(self, median_step: float) -> Clock:
        """Return the test points' clock, in the training samples' ``median_step``."""
        clock = build_clock(self.series, self.times)
        return clock._replace(
            elapsed=clock.elapsed * clock.median_step / median_step, median_step=median_step
        )

    def invert_transform(self, standardised: Values) -> Values:
        """Convert (point, gene) values to the units of the table."""
        values = self.training.centre + self.training.scale * standardised
        if self.training.transform == "none":
            return values
        if self.training.transform == "sqrt":
            return values.clip(0) ** 2
        return (np.exp(values) - self.log_offsets).clip(0) * self.depth


def standardize_test_samples(fold: Fold, training: Trajectories) -> HeldOut:
    """Apply the transform, the centre and the scale of ``training`` to ``fold.test``.

    ``fold.training`` must hold all samples of ``training``, with any steady states.
    """
    genes, names = pd.Index(training.genes), list(training.inputs)
    columns = pd.Index(fold.test.genes).get_indexer(genes)
    raw = fold.test.values[:, columns]
    depth, offsets = np.ones((len(raw), 1)), np.ones(len(genes))
    values = raw if training.transform == "none" else raw.clip(0)
    if training.transform == "sqrt":
        values = np.sqrt(values)
    elif training.transform == "log":
        offsets = compute_log_offsets(fold.training.values[:, columns])
        values = np.log(values + offsets)
    elif training.transform == "counts":
        depth = _estimate_relative_depth(fold)
        values = np.log1p(values / depth)

    def group_replicates(array: NDArray) -> pd.api.typing.DataFrameGroupBy:
        return pd.DataFrame(array).groupby([fold.test.series, fold.test.times])

    def average_replicates(array: NDArray) -> pd.DataFrame:
        return group_replicates(array).mean()

    means = average_replicates((values - training.centre) / training.scale)
    series, times = (means.index.get_level_values(level).to_numpy() for level in (0, 1))
    inputs = _standardize_inputs(fold, names)
    point_depth = average_replicates(depth).groupby(level=0).ffill().fillna(1).to_numpy()
    return HeldOut(
        genes=genes,
        series=series.astype(str),
        times=times.astype(float),
        values=means.to_numpy(),
        measured=average_replicates(raw / depth).to_numpy() * point_depth,
        depth=point_depth,
        inputs=average_replicates(inputs).groupby(level=0).ffill().fillna(0).to_numpy(),
        replicate_counts=group_replicates(depth).size().to_numpy(float),
        is_held_out=average_replicates(fold.is_held_out).to_numpy()[:, 0] == 1,
        training=_select_time_course(training),
        log_offsets=offsets,
    )


def _select_time_course(training: Trajectories) -> Trajectories:
    is_course = training.kinds == TIME_COURSE
    by_point = "values", "observed", "series", "times", "inputs", "knocked_out", "kinds"
    by_sample = "samples", "sample_points"
    masks = dict.fromkeys(by_point, is_course) | dict.fromkeys(
        by_sample, is_course[training.sample_points]
    )
    return training._replace(**{name: getattr(training, name)[x] for name, x in masks.items()})


def _standardize_inputs(fold: Fold, names: list[str]) -> Values:
    training, test = (
        pd.DataFrame({name: get_input_column(data, name) for name in names}, range(len(data.times)))
        for data in (fold.training, fold.test)
    )
    return np.asarray((test - training.mean()) / training.std(), float)


def _estimate_relative_depth(fold: Fold) -> Values:
    """As ``estimate_depth``, with the training samples' geometric means: (test sample, 1)."""
    positive_counts = (fold.training.values > 0).sum(0)
    columns = positive_counts >= _MIN_POSITIVE_FRACTION * positive_counts.max()
    training, test = (
        np.log(pd.DataFrame(data.values[:, columns]).where(lambda values: values > 0))
        for data in (fold.training, fold.test)
    )
    reference, log_depth = ((logs - training.mean()).median(axis=1) for logs in (training, test))
    return np.exp(log_depth - reference.mean()).to_numpy()[:, None]
