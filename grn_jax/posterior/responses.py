"""A link's response curve, with a credible band."""

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from grn_jax.errors import InputError
from grn_jax.features.bases import Basis
from grn_jax.posterior.containers import (
    InferenceData,
    as_inference_data,
    get_draws,
    get_kinetic_group,
    group,
    list_activity_regulators,
)
from grn_jax.posterior.dense import find_genes


def response_curve(
    idata: InferenceData, regulator: str, target: str, *, level: float = 0.9, points: int = 50
) -> pd.DataFrame:
    """What the regulator adds to the target, given that the link is present.

    Under ``kinetic`` that is the target's resting level against the regulator's protein level, or
    against its activity in standard deviations where it has one.
    Under the other models it is the target's next value against the regulator's expression.

    The columns are the regulator's ``expression`` over its observed range, and the ``response``
    with the ``low`` and ``high`` ends of a pointwise band, all in the genes' own units. The curve
    is relative to its mean over the data. ``attrs["draws"]`` counts the draws behind it. With
    ``regulator == target`` it is the self term's.
    """
    if not (0 < level < 1 and points >= 2):
        raise InputError("A curve needs a level between 0 and 1, and at least 2 points.")
    idata = as_inference_data(idata)
    posterior, constant = get_draws(idata), group(idata, "constant_data")
    (row,), (source,) = (find_genes(posterior["target"], str(gene)) for gene in (target, regulator))
    draws = posterior.isel(target=row)
    if source == row and "self_coefficient" in draws:
        coefficients = by_function(draws["self_coefficient"])
    else:
        (column,) = find_genes(constant["regulator"], str(regulator))
        coefficients = by_function(draws["coefficients"])[draws["parents"].to_numpy() == column]
    coefficients = coefficients.reshape(-1, coefficients.shape[-1])
    if not len(coefficients):
        raise InputError(
            f"No stored draw has the link {regulator!r} -> {target!r}, so it has no curve."
        )

    basis = stored_basis(constant).of([source])
    values = get_regressors(idata)[:, [source]]
    grid = np.linspace(values.min(), values.max(), points)
    functions = basis(grid[:, None])[:, 0] - basis(values)[:, 0].mean(0)
    centre, scale = constant["centre"].to_numpy(), constant["scale"].to_numpy()
    curves = scale[row] * (coefficients @ functions.T)
    low, high = np.quantile(curves, [(1 - level) / 2, (1 + level) / 2], axis=0)
    is_activity = str(regulator) in list_activity_regulators(idata)
    expression = grid if is_activity else centre[source] + scale[source] * grid
    table = pd.DataFrame(
        {"expression": expression, "response": curves.mean(0), "low": low, "high": high}
    )
    table.attrs["draws"] = len(curves)
    return table


def get_regressors(idata: InferenceData) -> NDArray[np.float64]:
    """Return the standardised argument of each gene's basis functions, as (point, gene)."""
    if (kinetic := get_kinetic_group(idata)) is not None:
        return kinetic["protein"].to_numpy().astype(float)
    return group(idata, "constant_data")["standardised"].to_numpy()


def evaluate_regulator_bases(idata: InferenceData) -> tuple[NDArray, NDArray]:
    """Return the regressors as (point, regulator), and the functions of them along a last axis."""
    constant = group(idata, "constant_data")
    genes = find_genes(constant["target"], constant["regulator"].to_numpy())
    values = get_regressors(idata)[:, genes]
    return values, stored_basis(constant).of(genes)(values)


def stored_basis(constant: xr.Dataset) -> Basis:
    smooth = constant.attrs["basis"] == "smooth"
    return Basis(constant["basis_bounds"].to_numpy(), constant["basis_weights"].to_numpy(), smooth)


def by_function(coefficients: xr.DataArray) -> NDArray[np.float32]:
    """With a last axis of basis functions, which a linear model does not store."""
    values = coefficients.to_numpy()
    return values if "function" in coefficients.dims else values[..., None]
