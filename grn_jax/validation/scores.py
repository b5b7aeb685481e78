"""The errors and the coverage of forecasts, in the units of the user's table."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

from grn_jax.errors import InputError
from grn_jax.validation.held_out import Forecast, HeldOut

LAST_VALUE, OWN_DYNAMICS = BASELINES = "last value", "own dynamics"
WITHOUT_LINKS = "\0without links"
"""The suffix of a model's label for the forecasts of its draws with their links removed."""
_SIGNIFICANCE_SIGMAS = 2.0
# Where no link is likely, the gain and its error are both tiny, and their ratio is unstable.
_MIN_GAIN = 0.01
_MIN_SERIES_CLUSTER_COUNT = 5


def tabulate_errors(
    forecasts: Mapping[str, tuple[HeldOut, Forecast]], is_scored: NDArray[np.bool_], level: float
) -> pd.DataFrame:
    """Return one row for each value of ``is_scored`` that every method forecasts.

    ``is_scored`` is (point, gene) of the baselines. For each method, the columns are its
    ``error``, and whether its interval of probability ``level`` ``covers`` the measurement.
    """
    reference = forecasts[OWN_DYNAMICS][0]
    points, genes = np.nonzero(is_scored)
    measured = (reference.measured / reference.depth)[is_scored]
    columns: dict[tuple[str, str], NDArray] = {}
    for name, (held_out, forecast) in forecasts.items():
        margin = ndtri((1 + level) / 2) * np.sqrt(forecast.variance)
        indices = held_out.genes.get_indexer(reference.genes)[genes]
        low, median, high = (
            (held_out.invert_transform(forecast.mean + shift) / reference.depth)[points, indices]
            for shift in (-margin, 0, margin)
        )
        columns["error", name] = np.where(indices >= 0, median - measured, np.nan)
        columns["covers", name] = (low <= measured) & (measured <= high)
    labels = reference.series[points], reference.times[points], reference.genes[genes]
    index = pd.MultiIndex.from_arrays(labels, names=["series", "time", "gene"])
    return pd.DataFrame(columns, index).dropna()


def summarize_errors(folds: Sequence[pd.DataFrame], deviations: pd.Series) -> pd.DataFrame:
    """Return one row for each method. Errors are divided by each gene's entry of ``deviations``."""
    table = pd.concat(folds)
    if table.empty:
        raise InputError("No held-out value follows an earlier value of its gene in its series.")
    errors = table["error"].div(deviations[table.index.get_level_values("gene")].to_numpy(), axis=0)
    squares, rows = errors**2, []
    mse = squares.mean()
    for name in (name for name in squares if not name.endswith(WITHOUT_LINKS)):
        # A model's trends and own terms can beat the baselines, which is no gain from its links.
        reference = mse.filter([*BASELINES, name + WITHOUT_LINKS]).idxmin()
        ratio = mse[name] / mse[reference]
        # These are the terms of the delta method for a ratio of means.
        influence = (ratio * squares[reference] - squares[name]) / squares[reference].sum()
        gain_error = _estimate_clustered_error(influence)
        min_gain = max(_SIGNIFICANCE_SIGMAS * gain_error, _MIN_GAIN)
        verdict = "gain" if 1 - ratio > min_gain else "no gain"
        rows.append(
            {
                "model": name,
                "rmse": np.sqrt(mse[name]),
                "mae": errors[name].abs().mean(),
                "coverage": table["covers", name].mean(),
                "rmse_without_links": np.sqrt(mse.get(name + WITHOUT_LINKS, mse[name])),
                "gain": 1 - ratio,
                "gain_se": gain_error,
                "verdict": "baseline" if name in BASELINES else verdict,
                "value_count": len(table),
            }
        )
    return pd.DataFrame(rows)


def _estimate_clustered_error(influence: pd.Series) -> float:
    """Return the standard error of the sum, clustered both by gene and by series or time."""
    series_count = influence.index.get_level_values("series").nunique()
    rows = ["series"] if series_count >= _MIN_SERIES_CLUSTER_COUNT else ["series", "time"]
    by_gene, by_row, by_both = (
        len(sums := influence.groupby(level=levels).sum()) * sums.var()
        for levels in (["gene"], rows, [*rows, "gene"])
    )
    return float(np.sqrt(np.nanmax([by_gene + by_row - by_both, by_gene, by_row])))
