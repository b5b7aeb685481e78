"""Keeping the genes that change most over time."""

from collections.abc import Callable, Collection
from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from grn_jax.data.depth import estimate_depth, varies_in_depth
from grn_jax.data.time_course import TimeCourse
from grn_jax.data.transforms import apply_transform, is_signed, replace_negatives
from grn_jax.errors import InputError

_MAX_LOGGED_VALUE = 30.0
_MIN_LOGGED_GENE_COUNT = 200


def select_dynamic_genes(
    data: TimeCourse,
    keep: int | None,
    required: Collection[str] = (),
    score_genes: Callable[[TimeCourse], NDArray[np.float64]] | None = None,
) -> NDArray[np.bool_]:
    """The ``required`` genes, and up to ``keep`` in all of those that vary most beyond noise."""
    if keep is None:
        return np.ones(len(data.genes), bool)
    if not isinstance(keep, Integral) or keep < 2:
        raise InputError(f"keep must be a whole number of at least 2, not {keep!r}.")
    genes = np.array(data.genes)
    is_required = np.isin(genes, list(required))
    # Names settle ties, so that the order of the genes does not matter.
    ranks = np.lexsort((genes, -(score_genes or _score_genes)(data), ~is_required)).argsort()
    return is_required | (ranks < keep)


def _score_genes(data: TimeCourse) -> NDArray[np.float64]:
    """A score that a gene's units do not change: in a logged table, they are an offset."""
    values, is_relative = data.values, False
    if not _is_logged(values):
        is_relative = is_signed(values)
        if not is_relative:
            values = replace_negatives(values)
            if varies_in_depth(data, values):
                values = values / estimate_depth(values)[:, None]
            values = apply_transform(values, "log")
    return score_variation(data, values, is_relative)


def score_variation(
    data: TimeCourse, values: NDArray[np.float64], is_relative: bool
) -> NDArray[np.float64]:
    """Each gene's variance over time less its noise, or that as a fraction of the variance."""
    points = pd.DataFrame(values).groupby([data.series, data.times])
    series = points.mean().groupby(level=0)
    variance = series.var().mean()
    # Noise is the replicates' scatter or, without any, half the mean squared step.
    noise = (points.var().mean() / points.count().mean()).fillna((series.diff() ** 2).mean() / 2)
    score = (variance - noise) / (variance if is_relative else 1)
    return score.where(variance > 0).fillna(-np.inf).to_numpy()


def _is_logged(values: NDArray[np.float64]) -> bool:
    """Only a large table shows it: unlogged, some of so many genes would be abundant."""
    maxima = np.nan_to_num(np.fmax.reduce(np.abs(values)))
    is_bounded = np.quantile(maxima, 0.99) <= _MAX_LOGGED_VALUE
    return len(maxima) >= _MIN_LOGGED_GENE_COUNT and bool(is_bounded)
