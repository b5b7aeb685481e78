"""Each gene's half-life, from the kinetic model's draws on its grid of decay rates."""

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from grn_jax.errors import InputError
from grn_jax.posterior.containers import (
    InferenceData,
    as_inference_data,
    get_draws,
    get_kinetic_group,
    group,
    has_time_course,
)
from grn_jax.posterior.findings import check_level

# At a shorter half-life, under 1/16 of a deviation remains at the next sample.
_MIN_HALF_LIFE_IN_STEPS = 0.25
_RESOLUTIONS = np.array(["resolved", "upper bound", "lower bound", "unresolved"], object)


def half_life_table(idata: InferenceData, *, level: float = 0.9) -> pd.DataFrame:
    """Each ``gene``'s median ``half_life``, from ``low`` to ``high``, in the data's time unit.

    An end beyond what the sampling resolves is 0 or infinite, and ``resolution`` is then
    ``upper bound``, ``lower bound`` or, for both ends, ``unresolved``. Otherwise: ``resolved``.
    ``driven_probability`` is the probability that the gene has a regulator or an input. Without
    one, its half-life rests on the smoothness of its path alone.
    """
    check_level(level)
    idata = as_inference_data(idata)
    if (kinetic := get_kinetic_group(idata)) is None:
        model = group(idata, "posterior").attrs["model"]
        raise InputError(f"The model {model} has no half-lives. Use the model kinetic.")
    if not has_half_lives(idata):
        raise InputError("Half-lives need a time course, and this result has only steady states.")
    grid, cells = np.unique(compute_level_half_lives(kinetic), return_inverse=True)
    levels = kinetic["level_index"].transpose("target", ...).to_numpy()
    counts = np.array([np.bincount(cells[own].ravel(), minlength=len(grid)) for own in levels])
    edges = _compute_cell_edges(grid)
    median, low, high = (
        _interpolate_quantile(counts, edges, probability)
        for probability in (0.5, (1 - level) / 2, (1 + level) / 2)
    )
    slots = get_draws(idata)["parents"].to_numpy(), kinetic["input_parents"].to_numpy()
    shortest, longest = compute_resolved_range(idata)
    is_too_short, is_too_long = low <= shortest, high >= longest
    return pd.DataFrame(
        {
            "gene": kinetic["target"].to_numpy(),
            "half_life": median,
            "low": np.where(is_too_short, 0, np.minimum(low, longest)),
            "high": np.where(is_too_long, np.inf, np.maximum(high, shortest)),
            "resolution": _RESOLUTIONS[is_too_short + 2 * is_too_long],
            "driven_probability": np.maximum(*(own.max(-1) >= 0 for own in slots)).mean((0, 1)),
        }
    )


def has_half_lives(idata: InferenceData) -> bool:
    return get_kinetic_group(idata) is not None and has_time_course(idata)


def compute_level_half_lives(kinetic: xr.Dataset) -> NDArray[np.float64]:
    """Return each level's half-life in the data's time unit."""
    return np.asarray(np.log(2) * kinetic.attrs["median_step"] / kinetic["decay_rate"].to_numpy())


def compute_resolved_range(idata: InferenceData) -> tuple[float, float]:
    """Return the shortest and the longest half-life that the sampling and the grid resolve.

    The grid's first and last cells also stand for all half-lives beyond them.
    """
    kinetic, constant = get_kinetic_group(idata), group(idata, "constant_data")
    assert kinetic is not None
    edges = _compute_cell_edges(np.unique(compute_level_half_lives(kinetic)))
    times = pd.Series(constant["time"].to_numpy()).groupby(constant["series"].to_numpy())
    shortest = _MIN_HALF_LIFE_IN_STEPS * kinetic.attrs["median_step"]
    return float(max(shortest, edges[1])), float(min((times.max() - times.min()).max(), edges[-2]))


def _compute_cell_edges(grid: NDArray[np.float64]) -> NDArray[np.float64]:
    """Cells meet at the geometric means of their values, and the outer ones are symmetric."""
    extended = np.pad(np.log(grid), 1, "reflect", reflect_type="odd")
    return np.exp((extended[1:] + extended[:-1]) / 2)


def _interpolate_quantile(counts: NDArray, edges: NDArray, probability: float) -> NDArray:
    """From ``counts`` as (gene, cell), with a log-uniform density within each cell."""
    cumulative, genes = counts.cumsum(1), np.arange(len(counts))
    rank = probability * cumulative[:, -1]
    cell = (cumulative < rank[:, None]).sum(1)
    fraction = 1 - (cumulative[genes, cell] - rank) / counts[genes, cell]
    return np.asarray(edges[cell] * (edges[cell + 1] / edges[cell]) ** fraction)
