"""Sequencing depth: whether the samples differ in it, and by how much."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

if TYPE_CHECKING:  # The single-cell reader, which TimeCourse calls, imports this module.
    from grn_jax.data.time_course import TimeCourse

MIN_GENE_COUNT = 10
_MIN_POSITIVE_FRACTION = 0.9
_MAX_LOGGED_VALUE = 50.0
# The standard deviation of log depth that counts, in abundances and in values that may be logged.
_MIN_SPREAD, _MIN_SPREAD_IF_SMALL = 0.02, 0.2
_MIN_SIGN_CORRELATION = 0.02
_SIGNIFICANCE_SIGMAS = 5.0
_PROPORTIONAL_VARIANCE_FRACTION = 0.8


def estimate_depth(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each sample's median ratio to the genes' geometric means. NaN if it has no positive value."""
    log_depth = _compute_log_ratios(values).median(axis=1)
    return np.exp(log_depth - log_depth.mean()).to_numpy()


def varies_in_depth(data: "TimeCourse", values: NDArray[np.float64]) -> bool:
    """Whether one factor a sample multiplies all genes, in a way that regulation does not.

    Whole numbers are no criterion: estimated counts are fractional, and intensities get rounded.
    """
    ratios = _compute_log_ratios(values)
    if ratios.shape[1] < MIN_GENE_COUNT:
        return False
    log_depth = ratios.median(axis=1)
    is_large = np.quantile(np.nanmax(values[:, ratios.columns], axis=0), 0.75) > _MAX_LOGGED_VALUE
    if not log_depth.std() > (_MIN_SPREAD if is_large else _MIN_SPREAD_IF_SMALL):
        return False
    unexplained = (ratios.sub(log_depth, axis=0).var() / ratios.var()).median()
    if is_large and unexplained < 1 - _PROPORTIONAL_VARIANCE_FRACTION:
        return True
    # A shared response is smooth in time and alike in replicates. Depth is neither.
    before, middle, after = select_triples(data, ratios.to_numpy())
    curvature = pd.DataFrame(before - 2 * middle + after)
    signs = np.sign(curvature - curvature.median()).fillna(0).to_numpy()
    gene_counts = np.abs(signs).sum(1)
    pair_count = (gene_counts * (gene_counts - 1)).sum()
    if not pair_count:
        return False
    correlation = (signs.sum(1) ** 2 - gene_counts).sum() / pair_count
    return bool(
        correlation > _MIN_SIGN_CORRELATION + _SIGNIFICANCE_SIGMAS * np.sqrt(2 / pair_count)
    )


def select_triples(data: "TimeCourse", values: NDArray[np.float64]) -> list[NDArray[np.float64]]:
    """The first, second and third of every three successive samples of a series."""
    order = np.lexsort((data.replicates, data.times, data.series))
    values, series = values[order], data.series[order]
    return [values[part][series[:-2] == series[2:]] for part in np.s_[:-2, 1:-1, 2:]]


def _compute_log_ratios(values: NDArray[np.float64]) -> pd.DataFrame:
    """(sample, gene), for the genes that are positive in nearly all samples, or in the most."""
    counts = (values > 0).sum(0)
    tenth_count = np.sort(counts)[-MIN_GENE_COUNT:][0]
    columns = np.flatnonzero(
        counts >= max(min(_MIN_POSITIVE_FRACTION * len(values), tenth_count), 2)
    )
    logs = pd.DataFrame(values[:, columns], columns=columns)
    logs = np.log(logs.where(logs > 0))
    return logs - logs.mean()
