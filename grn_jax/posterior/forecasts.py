"""Forecasts one step ahead, under exact observation."""

from collections.abc import Iterable, Iterator

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from scipy.sparse import csr_array

from grn_jax.posterior.dense import find_genes
from grn_jax.posterior.responses import by_function, stored_basis


def thin_draws(posterior: xr.Dataset, draws: int) -> xr.Dataset:
    return posterior.isel(draw=slice(None, None, max(1, posterior["n_links"].size // draws)))


def forecast_targets(
    posterior: xr.Dataset, constant: xr.Dataset, rows: Iterable[int]
) -> Iterator[tuple[NDArray[np.float64], NDArray[np.float64]]]:
    """Each target's mean and variance at the end of each transition: (chain, draw, transition)."""
    steps = constant["step"].to_numpy()
    values, steps = constant["standardised"].to_numpy()[steps > 0], steps[steps > 0]
    basis = stored_basis(constant)
    # Beyond its knots, which only held-out values can reach, a cubic spline would diverge.
    is_cubic = not basis.smooth and basis.weights.shape[2] > 2
    functions = basis(values.clip(*basis.bounds.T) if is_cubic else values).transpose(1, 2, 0)
    regulators = find_genes(posterior["target"], constant["regulator"].to_numpy())
    columns = functions[regulators].reshape(-1, len(steps))
    for row in rows:
        target = posterior.isel(target=row)
        change = _compute_one_step_means(target, columns, functions[row]) - values[:, row]
        variance = steps / target["noise_precision"].to_numpy()[..., None]
        yield values[:, row] + steps * change, variance


def combine_columns(parents: NDArray, coefficients: NDArray, columns: NDArray) -> NDArray:
    """Return each draw's sum of its slots' terms, as (..., point).

    ``parents`` is (..., slot), ``coefficients`` is (..., slot, function), and ``columns`` is
    (parent × function, point).
    """
    slots, function_count = parents.reshape(-1, parents.shape[-1]), coefficients.shape[-1]
    is_filled = slots >= 0
    indices = slots[is_filled, None].astype(int) * function_count + np.arange(function_count)
    row_starts = function_count * np.append(0, is_filled.sum(1).cumsum())
    entries = coefficients[parents >= 0].ravel(), indices.ravel(), row_starts
    sums = csr_array(entries, (len(slots), len(columns))) @ columns
    return np.asarray(sums).reshape(*parents.shape[:-1], -1)


def _compute_one_step_means(
    target: xr.Dataset, columns: NDArray, own: NDArray
) -> NDArray[np.float64]:
    """(chain, draw, transition), from the basis functions of the regulators and of the target."""
    parents, coefficients = target["parents"].to_numpy(), by_function(target["coefficients"])
    means = combine_columns(parents, coefficients, columns)
    means += target["intercept"].to_numpy()[..., None]
    if "self_coefficient" in target:
        means += by_function(target["self_coefficient"]) @ own
    return means
