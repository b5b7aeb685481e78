"""Predicted responses, and ranked knockouts."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import NDArray

from grn_jax.errors import InputError, quote_some
from grn_jax.output.palette import ACTIVATION, INK, MUTED, REPRESSION, UNSIGNED
from grn_jax.output.plots.canvas import Panels, axes, label, panels
from grn_jax.output.plots.fits import draw_band
from grn_jax.prediction.perturbations import list_names
from grn_jax.prediction.responses import sort_by_response

_DEFAULT_ROW_COUNT, _DEFAULT_PANEL_COUNT = 20, 6
_MIN_DIRECTION_PROBABILITY = 0.9


def prediction(
    table: pd.DataFrame, genes: str | Iterable[str] | None = None, *, ax: Panels = None
) -> Axes | NDArray[Any]:
    """A table of ``predict_response``, by default for the genes with the surest responses.

    A steady state is one axes of changes with their intervals. A time course has a panel for each
    gene, with the baseline dashed, and gives an array of axes unless ``genes`` is one name.
    """
    _check_table(table, "probability_up", "predict_response")
    names = list_names(genes, "genes")
    if unknown := set(names) - set(table["gene"]):
        raise InputError(f"genes names {quote_some(sorted(unknown))}, which the table lacks.")
    ranked = list(sort_by_response(table)["gene"].unique())
    if "time" not in table:
        rows = table.set_index("gene").loc[names or ranked[:_DEFAULT_ROW_COUNT]]
        return _draw_changes(rows, None if ax is None else panels(ax, 1)[0])
    names = names or ranked[: _DEFAULT_PANEL_COUNT if ax is None else np.size(np.array(ax, object))]
    grid = panels(ax, len(names))
    for panel, name in zip(grid, names, strict=True):
        _draw_paths(table[table["gene"] == name], axes(panel, title=label(name)))
    if "series" in table:
        grid[0].legend(title="Series", fontsize=7, title_fontsize=7)
    return grid[0] if isinstance(genes, str) or isinstance(ax, Axes) else grid


def experiments(table: pd.DataFrame, *, most: int = 15, ax: Axes | None = None) -> Axes:
    """The first ``most`` rows of ``rank_experiments`` as bars, with the pairs they tell apart."""
    _check_table(table, "information", "rank_experiments")
    rows = table.head(most)
    ax = _create_rows(ax, map(label, rows["knockout"]), xlabel="Expected information (bits)")
    bars = ax.barh(range(len(rows)), rows["information"], color=ACTIVATION)
    pairs = (text.split("; ") for text in rows["tells_apart"].fillna(""))
    notes = [label(first) + f" and {len(rest)} more" * bool(rest) for first, *rest in pairs]
    ax.bar_label(bars, notes, padding=3, fontsize=7, color=INK)
    ax.set(ylabel="Knockout", xmargin=0.25 if any(notes) else 0.05)
    return ax


def _check_table(table: object, column: str, function: str) -> None:
    if not (isinstance(table, pd.DataFrame) and column in table and len(table)):
        raise InputError(f"This plot takes rows of the table that {function} returns.")


def _create_rows(ax: Axes | None, labels: Iterable[str], xlabel: str) -> Axes:
    names = list(labels)
    ax = axes(ax, (5.6, 1.2 + 0.22 * len(names)), xlabel=xlabel, ylim=(len(names) - 0.4, -0.6))
    ax.set_yticks(range(len(names)), names)
    return ax


def _draw_changes(rows: pd.DataFrame, ax: Axes | None) -> Axes:
    names = rows.index.map(label)
    if "series" in rows:
        names = names + " (" + rows["series"].map(label).to_numpy() + ")"
    ax = _create_rows(ax, names, xlabel="Predicted change")
    up, positions = rows["probability_up"], range(len(rows))
    is_sure = [up >= _MIN_DIRECTION_PROBABILITY, 1 - up >= _MIN_DIRECTION_PROBABILITY]
    colors = np.select(is_sure, [ACTIVATION, REPRESSION], UNSIGNED).tolist()
    ax.axvline(0, color=MUTED, linewidth=0.8)
    ax.hlines(positions, rows["low"] - rows["baseline"], rows["high"] - rows["baseline"], colors)
    ax.scatter(rows["change"], positions, 18, colors)
    return ax


def _draw_paths(rows: pd.DataFrame, ax: Axes) -> None:
    ax.set(xlabel="Time since the perturbation", ylabel="Expression")
    paths = rows.groupby("series", sort=False) if "series" in rows else [("", rows)]
    for index, (name, path) in enumerate(paths):
        draw_band(ax, path["time"], path["predicted"], path, f"C{index}")
        ax.lines[-1].set_label(f" {label(name)}")
        ax.plot(path["time"], path["baseline"], "--", color=f"C{index}", linewidth=0.8)
