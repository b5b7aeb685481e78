"""What the model fitted: a link's response, and the genes' paths."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from numpy.typing import NDArray

from grn_jax.data.time_course import TIME_COURSE
from grn_jax.errors import InputError
from grn_jax.output.palette import ACTIVATION, INK
from grn_jax.output.plots.canvas import Panels, Result, axes, label, panels, run_of
from grn_jax.output.views import measurements
from grn_jax.posterior.containers import (
    get_kinetic_group,
    get_point_kinds,
    group,
    list_activity_regulators,
)
from grn_jax.posterior.dense import find_genes
from grn_jax.posterior.edges import link_probabilities
from grn_jax.posterior.findings import path_table
from grn_jax.posterior.responses import get_regressors, response_curve

_DEFAULT_GENES = 6
_DEFAULT_SERIES = 3


def response(
    result: Result, regulator: str, target: str, *, level: float = 0.9, ax: Axes | None = None
) -> Axes:
    """A link's response curve with its band. The ticks mark the regulator's levels in the data."""
    run = run_of(result)
    curve = response_curve(run, regulator, target, level=level)
    constant = group(run, "constant_data")
    rows = find_genes(constant["target"], str(regulator))
    if get_kinetic_group(run) is None:
        x_name, y_name, seen = "Expression", "next value", measurements(run, rows)[:, 0]
    else:
        x_name, y_name = "Protein level", "resting level"
        centre, scale = (constant[name].to_numpy()[rows] for name in ("centre", "scale"))
        seen = get_regressors(run)[:, rows[0]]
        if str(regulator) in list_activity_regulators(run):
            x_name = "Activity"
        else:
            seen = centre + scale * seen
    ax = axes(
        ax,
        xlabel=f"{x_name} of {label(regulator)}",
        ylabel=f"Effect on the {y_name} of {label(target)}",
    )
    ax.axhline(0, color=INK, linewidth=0.5)
    draw_band(ax, curve["expression"], curve["response"], curve, ACTIVATION)
    ax.plot(seen, np.full(len(seen), 0.02), "|", color=INK, transform=ax.get_xaxis_transform())
    return ax


def trajectories(
    result: Result,
    genes: str | Iterable[str] | None = None,
    series: str | Iterable[str] | None = None,
    *,
    ax: Panels = None,
) -> Axes | NDArray[Any]:
    """Fitted paths with their bands, over the data: an array of axes, or one for a single name.

    By default it shows the six genes with the most certain regulators, in the first three series.
    """
    run = run_of(result)
    constant = group(run, "constant_data")
    if genes is None:
        count = _DEFAULT_GENES if ax is None else np.size(np.array(ax, dtype=object))
        rows = np.argsort(-link_probabilities(run).max(1), kind="stable")[:count]
    else:
        rows = find_genes(constant["target"], genes)
    labels, (shown, series_count) = constant["series"].to_numpy(), select_series(constant, series)
    if not (len(rows) and len(shown)):
        raise InputError("Name at least one gene and one series.")
    names, times = constant["target"].to_numpy()[rows], constant["time"].to_numpy()
    paths, grid = path_table(run, list(names)), panels(ax, len(rows))
    for panel, gene, values in zip(grid, names, measurements(run, rows).T, strict=True):
        axes(panel, title=label(gene), xlabel="Time", ylabel="Expression")
        for index, name in enumerate(shown):
            path, points = (
                paths[(paths["gene"] == gene) & (paths["series"] == name)],
                labels == name,
            )
            draw_band(panel, path["time"], path["expression"], path, f"C{index}")
            panel.plot(
                times[points], values[points], ".", color=f"C{index}", label=f" {label(name)}"
            )
    draw_series_legend(grid[0], len(shown), series_count)
    return grid[0] if isinstance(genes, str) or isinstance(ax, Axes) else grid


def select_series(constant: xr.Dataset, names: str | Iterable[str] | None) -> tuple[NDArray, int]:
    """The named time series or the first few, and how many there are."""
    labels = constant["series"][get_point_kinds(constant) == TIME_COURSE]
    if not len(labels):
        raise InputError("This plot needs a time course, and the result has only steady states.")
    every = labels[~pd.Index(labels.to_numpy()).duplicated()]
    shown = every.to_numpy()[find_genes(every, names)]
    return shown[:_DEFAULT_SERIES] if names is None else shown, len(every)


def draw_series_legend(ax: Axes, shown_count: int, series_count: int) -> None:
    if series_count > 1:
        share = f" ({shown_count} of {series_count})" if shown_count < series_count else ""
        ax.legend(title=f"Series{share}", fontsize=7, title_fontsize=7, ncols=3)


def draw_band(ax: Axes, x: pd.Series, y: pd.Series, band: pd.DataFrame, colour: str) -> None:
    ax.fill_between(x, band["low"], band["high"], color=colour, alpha=0.16, linewidth=0)
    ax.plot(x, y, color=colour, linewidth=1.4)
