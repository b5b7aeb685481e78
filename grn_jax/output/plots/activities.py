"""The regulators' activities over time."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from numpy.typing import NDArray

from grn_jax.errors import InputError
from grn_jax.output.plots.canvas import Panels, Result, axes, label, panels, run_of
from grn_jax.output.plots.fits import draw_band, draw_series_legend, select_series
from grn_jax.posterior.activities import activity_table
from grn_jax.posterior.containers import group, list_activity_regulators
from grn_jax.posterior.dense import find_genes
from grn_jax.posterior.edges import link_probabilities

_DEFAULT_REGULATOR_COUNT = 6


def activities(
    result: Result,
    regulators: str | Iterable[str] | None = None,
    series: str | Iterable[str] | None = None,
    *,
    ax: Panels = None,
) -> Axes | NDArray[Any]:
    """Activities with their bands: an array of axes, or one for a single name.

    By default it shows the six regulators with the most targets, in the first three series.
    """
    run = run_of(result)
    table, constant = activity_table(run), group(run, "constant_data")
    names = list_activity_regulators(run)
    if regulators is None:
        degrees = link_probabilities(run).sum(0)[find_genes(constant["regulator"], names)]
        count = _DEFAULT_REGULATOR_COUNT if ax is None else np.size(np.array(ax, dtype=object))
        names = names[np.argsort(-degrees, kind="stable")[:count]]
    else:
        names = names[
            find_genes(xr.DataArray(names, name="regulator with an activity"), regulators)
        ]
    shown, series_count = select_series(constant, series)
    if not (len(names) and len(shown)):
        raise InputError("There is no activity over time to plot.")
    grid = panels(ax, len(names))
    for panel, name in zip(grid, names, strict=True):
        axes(panel, title=label(name), xlabel="Time", ylabel="Activity (s.d.)")
        for index, series_name in enumerate(shown):
            path = table[(table["regulator"] == name) & (table["series"] == series_name)]
            draw_band(panel, path["time"], path["activity"], path, f"C{index}")
            panel.plot(path["time"], path["activity"], ".", label=f" {label(series_name)}")
    draw_series_legend(grid[0], len(shown), series_count)
    return grid[0] if isinstance(regulators, str) or isinstance(ax, Axes) else grid
