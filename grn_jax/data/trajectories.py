"""A time course as the models see it: standardised values at points, joined by transitions."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from grn_jax.data.candidates import Links, find_linked_genes
from grn_jax.data.experiment import Columns, Knockouts, mark_knockouts, split_inputs
from grn_jax.data.gene_names import GeneIndex
from grn_jax.data.rules import CURRENT_RULES, PreparationRules
from grn_jax.data.time_course import TIME_COURSE, TimeCourse
from grn_jax.data.transitions import GapPolicy as GapPolicy
from grn_jax.data.transitions import Timeline
from grn_jax.errors import InputError, quote_some

_MIN_DEVIATING_SAMPLE_COUNT = 5


class Trajectories(NamedTuple):
    """The replicates' means, standardised, and the transitions between them."""

    genes: tuple[str, ...]
    values: NDArray[np.float64]
    """(point, gene), with missing values interpolated within their series."""
    observed: NDArray[np.bool_]
    centre: NDArray[np.float64]
    scale: NDArray[np.float64]
    """A gene's expression, after any transform, is ``centre + scale * value``."""
    series: NDArray[np.str_]
    times: NDArray[np.float64]
    starts: NDArray[np.intp]
    """The point at which each transition starts. It ends at the next."""
    steps: NDArray[np.float64]
    """δ: each transition's length, in units of the median length."""
    samples: NDArray[np.float64]
    """(sample, gene): every replicate, on the scale of ``values``."""
    sample_points: NDArray[np.intp]
    inputs: pd.DataFrame
    """The declared inputs, standardised, one point a row."""
    knocked_out: NDArray[np.bool_]
    """(point, gene)"""
    transform: str
    left_out: tuple[str, ...]
    notes: tuple[str, ...]
    kinds: NDArray[np.int8]
    """Of each point. Steady states and a panel's samples follow the time course's points."""
    rules_version: str | None = None

    def weighted(self, columns: NDArray[np.float64]) -> NDArray[np.float64]:
        """Columns of (point, ...) as regressors: √δ times their value at each start."""
        return (np.sqrt(self.steps) * columns[self.starts].T).T

    def responses(self) -> NDArray[np.float64]:
        """``(x[t+Δt] - (1 - δ) x[t]) / √δ`` as (transition, gene), and NaN where it is missing."""
        steps = self.steps[:, None]
        change = self.values[self.starts + 1] - (1 - steps) * self.values[self.starts]
        return np.where(
            (self.observed & ~self.knocked_out)[self.starts + 1], change / np.sqrt(steps), np.nan
        )


def prepare(
    data: TimeCourse,
    transform: str = "auto",
    *,
    stabilise: bool = False,
    gaps: GapPolicy = "cut",
    keep: int | None = None,
    inputs: Columns = (),
    knockouts: Knockouts | None = None,
    force_on: Links = (),
    rules: PreparationRules = CURRENT_RULES,
) -> Trajectories:
    """Leave out the genes that hardly vary, average the replicates and find the transitions.

    With ``stabilise``, the transform ``auto`` may be any. At a step of over twice the median,
    ``gaps`` cuts the series, bridges the step with unobserved times, or keeps it as it is.
    ``keep`` never drops a gene of the links in ``force_on``.
    """
    data, declared = split_inputs(data, inputs)
    notes: list[str] = []
    course = data.select_course()
    chosen = rules.choose_transform(course, transform, stabilise)
    values = rules.apply_transform(data.values, chosen)
    if chosen == "counts" and transform == "auto":
        notes.append(
            "The samples differ in depth, as raw counts do, so the values were divided by it and "
            "logged. The transform 'none' keeps them as they are."
        )
    if chosen != "none" and (negative_count := (data.values < 0).sum()):
        notes.append(f"{negative_count} negative value(s) were taken as 0 or as missing.")

    labels = [data.series, rules.merge_times(data, notes)]
    means = pd.DataFrame(values).groupby(labels).mean()
    (series, times, starts, steps), kinds = _list_points(data, means.index, gaps, rules, notes)
    has_equation = kinds != TIME_COURSE
    has_equation[starts + 1] = True
    points = pd.MultiIndex.from_arrays([series, times])
    means = means.reindex(points)
    knocked = mark_knockouts(knockouts or {}, series, data)

    # Scaling first keeps the variance of huge or tiny values finite.
    size = means.abs().max()
    means /= size
    # Each kind has its own intercept, so a difference between the files is no variation.
    deviations = means - means.groupby(kinds).transform("mean") if kinds.any() else means
    spread = deviations.std().to_numpy()
    usable = (
        _find_varying_genes(data.values)
        & (spread > 1e-12)
        & means[has_equation].notna().any().to_numpy()
    )
    genes = np.array(data.genes, dtype=object)
    # Depth and the transform come from all genes, so the choice changes no gene's values.
    index = GeneIndex(data.genes if keep else (), data.list_aliases())
    required = find_linked_genes(force_on, "force_on", index) if keep else ()
    kept = rules.select_genes(course if len(starts) else data, keep, required)
    if (flat := kept & ~usable).any():
        notes.append(f"Left out as constant or nearly constant: {quote_some(genes[flat])}.")
    usable &= kept
    if usable.sum() < 2:
        raise InputError(" ".join(["A network needs at least 2 genes that vary.", *notes[-1:]]))
    if (never := usable & knocked[has_equation].all(0)).any():
        raise InputError(f"{quote_some(genes[never])} is knocked out in every series: remove it.")

    standardised = ((means - means.mean()) / spread).to_numpy()[:, usable]
    centre, scale = (means.mean() * size).to_numpy()[usable], (spread * size).to_numpy()[usable]
    declared = ((declared - declared.mean()) / declared.std()).groupby(labels).mean()
    declared[:] = _interpolate(declared.to_numpy(), *_split_index(declared.index))
    return Trajectories(
        genes=tuple(genes[usable]),
        values=_fill_steady(_interpolate(standardised, series, times), standardised, kinds),
        observed=~np.isnan(standardised),
        centre=centre,
        scale=scale,
        series=series,
        times=times,
        starts=starts,
        steps=steps,
        samples=(values[:, usable] - centre) / scale,
        sample_points=points.get_indexer(pd.MultiIndex.from_arrays(labels)),
        inputs=declared.reindex(points).ffill(),
        knocked_out=knocked[:, usable],
        transform=chosen,
        left_out=tuple(genes[~usable]),
        notes=tuple(notes),
        kinds=kinds,
        rules_version=rules.version,
    )


def _list_points(
    data: TimeCourse,
    measured: pd.MultiIndex,
    gaps: GapPolicy,
    rules: PreparationRules,
    notes: list[str],
) -> tuple[Timeline, NDArray[np.int8]]:
    """The time course's timeline, then one point for each other sample, and each point's kind."""
    kinds = data.get_kinds()
    steady_series, steady_kinds = data.series[kinds != TIME_COURSE], kinds[kinds != TIME_COURSE]
    series, times = _split_index(measured[~measured.isin(steady_series, level=0)])
    timeline = Timeline(series, times, np.arange(0), np.empty(0))
    if len(series) or not len(steady_series):
        timeline = rules.build_timeline(series, times, gaps, notes)
    return timeline._replace(
        series=np.append(timeline.series, steady_series),
        times=np.append(timeline.times, np.zeros(len(steady_series))),
    ), np.append(np.zeros(len(timeline.times), np.int8), steady_kinds)


def _split_index(points: pd.MultiIndex) -> tuple[NDArray[np.str_], NDArray[np.float64]]:
    return points.get_level_values(0).to_numpy(str), points.get_level_values(1).to_numpy(float)


def _find_varying_genes(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Whether each gene differs from its commonest value in enough samples."""
    needed = min(_MIN_DEVIATING_SAMPLE_COUNT, len(values) - 1)
    ordered = np.sort(values, axis=0)
    position = np.arange(len(values))[:, None]
    starts_run = np.diff(ordered, axis=0, prepend=np.nan) != 0
    commonest = (position - np.maximum.accumulate(position * starts_run) + 1).max(0)
    return np.asarray((~np.isnan(values)).sum(0) - commonest >= needed)


def _interpolate(
    values: NDArray[np.float64], series: NDArray[np.str_], times: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Fill gaps linearly and ends with the nearest value. An unmeasured series gets the mean."""
    filled = np.nan_to_num(values)
    for label in np.unique(series):
        points = np.flatnonzero(series == label)
        absent = np.isnan(values[points])
        for gene in np.flatnonzero(absent.any(0) & ~absent.all(0)):
            known = points[~absent[:, gene]]
            filled[points, gene] = np.interp(times[points], times[known], values[known, gene])
    return filled


def _fill_steady(
    filled: NDArray[np.float64], values: NDArray[np.float64], kinds: NDArray[np.int8]
) -> NDArray[np.float64]:
    """A missing steady state has no neighbours, so it gets the mean of its kind."""
    for kind in set(kinds) - {TIME_COURSE}:
        own = pd.DataFrame(values[kinds == kind])
        filled[kinds == kind] = own.fillna(own.mean().fillna(0))
    return filled
