"""A link's partial residuals: the target's response, less all fitted terms but this link's.

    partial residual = f(x) + residual,    f = the link's fitted function, x = its regressor

The coefficients are means over the draws that have the link, so that a look-alike which replaces
it in other draws does not absorb its effect. ``build_equation`` alone depends on the model's kind.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from grn_jax.data.time_course import TIME_COURSE
from grn_jax.posterior.containers import (
    InferenceData,
    datasets,
    get_draws,
    get_kinetic_group,
    get_point_kinds,
    group,
)
from grn_jax.posterior.dense import find_genes
from grn_jax.posterior.kinetic import KineticPosterior
from grn_jax.posterior.responses import by_function, get_regressors, stored_basis

type Values = NDArray[np.float64]

CURVE_POINT_COUNT = 16
_MAX_DRAWS = 400
_BAND_QUANTILES = (0.05, 0.95)
_MIN_INPUT_PROBABILITY = 0.5


class Equation(NamedTuple):
    """A model's regression of each target on its regulators, in standard deviations."""

    regressors: Values
    """(point, gene): the argument of each gene's basis functions."""
    compute_residuals: Callable[[int, Values, NDArray[np.intp]], Values]
    """Return each point's residual or NaN, from a target's index, the sum of its fitted functions
    at each point, and the flat indices of the draws behind that sum."""
    response_name: str
    """What a link raises or lowers, as in "raises ... of the target"."""
    x_title: str
    y_title: str
    caption: str


class LinkFit(NamedTuple):
    x: Values
    """(point,): the regressor."""
    y: Values
    """(point,): the partial residual, or NaN."""
    curve: dict[str, Values] | None
    """The mean of f as ``y`` over ``x``, with ``low`` and ``high``; None if no draw has f."""


def build_equation(idata: InferenceData) -> Equation:
    """Return the equation of the result's kind of model."""
    if get_kinetic_group(idata) is None:
        return _build_one_step_equation(idata)
    posterior = KineticPosterior(idata, get_draws(idata))
    is_timed = get_point_kinds(group(idata, "constant_data")) == TIME_COURSE
    level = "the level towards which the target moved over one step"
    if not is_timed.all():
        over_time = f" (in a time course, {level})" if is_timed.any() else ""
        level = f"the target's level in one sample{over_time}"
    return Equation(
        get_regressors(idata),
        lambda target_index, _, draws: posterior.compute_drive_residuals(target_index, draws),
        response_name="the resting level",
        x_title="Regulator's modelled protein (s.d.)" if is_timed.any() else "Regulator (s.d.)",
        y_title="Partial residual (s.d.)",
        caption=f"Each point is {level}, less what its other terms in the model explain.",
    )


def _build_one_step_equation(idata: InferenceData) -> Equation:
    constant, latent = group(idata, "constant_data"), datasets(idata).get("latent")
    values = (constant["standardised"] if latent is None else latent["path"]).to_numpy()
    values, steps = values.astype(float), constant["step"].to_numpy()
    is_usable = (steps > 0)[:, None] & np.roll(constant["measured"].to_numpy() > 0, -1, axis=0)
    build_covariates = None if latent is None else _prepare_latent_covariates(constant, latent)

    def compute_residuals(target_index: int, fitted: Values, _draws: NDArray[np.intp]) -> Values:
        # x[t+Δt] = x[t] + δ (m - x[t]) + √δ ε, solved for the one-step mean m.
        path, rows = values[:, target_index], np.flatnonzero(is_usable[:, target_index])
        response = path[rows] + (path[rows + 1] - path[rows]) / steps[rows]
        covariates = np.ones((len(rows), 1))
        if build_covariates:
            covariates = np.hstack([covariates, build_covariates(target_index)[rows]])
        weights = np.sqrt(steps[rows])
        remainder = response - fitted[rows]
        coefficients = np.linalg.lstsq(weights[:, None] * covariates, weights * remainder)[0]
        residuals = np.full(len(path), np.nan)
        residuals[rows] = remainder - covariates @ coefficients
        return residuals

    source = "" if latent is None else " Both are the model's denoised values."
    return Equation(
        values,
        compute_residuals,
        response_name="the next value",
        x_title="Regulator (s.d.)",
        y_title="Partial residual (s.d.)",
        caption="Each point is the target's next value, less what its other terms in the model "
        f"explain, against the regulator's level one step earlier.{source}",
    )


def _prepare_latent_covariates(constant: xr.Dataset, latent: xr.Dataset) -> Callable[[int], Values]:
    """Return a function that gives a target's momentum and probable inputs as (point, column).

    A result does not store the momentum's coefficient, so these columns are fitted anew.
    """
    paths, steps = latent["path"].to_numpy(), np.roll(constant["step"].to_numpy(), 1)[:, None]
    momentum = np.where(steps > 0, (paths - np.roll(paths, 1, axis=0)) / steps, 0)
    if "input_probability" not in latent:
        return lambda target_index: momentum[:, [target_index]]
    series, times = (constant[name].to_numpy()[:, None] for name in ("series", "time"))
    inputs = (series == latent["input_series"].to_numpy()) & (times < latent["input_time"].data)
    inputs = inputs.astype(float)
    if (is_component := latent["input_kind"].to_numpy() == "component").any():
        components = np.linalg.svd(constant["standardised"].to_numpy(), full_matrices=False).U
        inputs[:, is_component] = components[:, : is_component.sum()]
    is_probable = latent["input_probability"].to_numpy() >= _MIN_INPUT_PROBABILITY
    return lambda index: np.hstack([momentum[:, [index]], inputs[:, is_probable[index]]])


def prepare_link_fits(idata: InferenceData, equation: Equation) -> Callable[[int, int], LinkFit]:
    """Return a function from the gene indices of a regulator and a target to their ``LinkFit``."""
    draws, constant = get_draws(idata), group(idata, "constant_data")
    basis, regressors = stored_basis(constant), equation.regressors
    regulator_genes = find_genes(constant["target"], constant["regulator"].to_numpy())
    parents, coefficients = draws["parents"].to_numpy(), by_function(draws["coefficients"])
    has_self_term = "self_coefficient" in draws
    self_coefficients = by_function(draws["self_coefficient"]) if has_self_term else np.empty(0)

    @cache
    def evaluate_basis(gene: int) -> tuple[Values, Values, Values]:
        """Return a grid, and the gene's centred functions at its regressors and on that grid."""
        x = regressors[:, gene]
        grid = np.linspace(x.min(), x.max(), CURVE_POINT_COUNT)
        functions = basis.of([gene])(np.append(x, grid)[:, None])[:, 0]
        functions -= functions[: len(x)].mean(0)
        return grid, functions[: len(x)], functions[len(x) :]

    def fit_link(regulator: int, target: int) -> LinkFit:
        slots = parents[:, :, target]
        parent_genes = np.where(slots >= 0, regulator_genes[slots], -1)
        has_link = (parent_genes == regulator).any(2)
        indices = np.argwhere(has_link | ~has_link.any())
        chain, draw = indices[:: -(-len(indices) // _MAX_DRAWS)].T
        parent_genes, weights = parent_genes[chain, draw], coefficients[chain, draw, target]
        filled = parent_genes >= 0
        genes, inverse = np.unique(parent_genes[filled], return_inverse=True)
        sums = np.zeros((len(genes), weights.shape[-1]))
        np.add.at(sums, inverse, weights[filled])
        means: dict[int, NDArray[np.floating]] = dict(
            zip(genes.tolist(), sums / len(draw), strict=True)
        )
        if has_self_term:
            means[target] = self_coefficients[chain, draw, target].mean(0)
        terms = {gene: evaluate_basis(gene)[1] @ mean for gene, mean in means.items()}
        fitted = sum(terms.values(), np.zeros(len(regressors)))
        flat_draws = chain * parents.shape[1] + draw
        partial = equation.compute_residuals(target, fitted, flat_draws) + terms.get(regulator, 0)
        if regulator not in terms:
            return LinkFit(regressors[:, regulator], partial, None)
        grid, _, grid_functions = evaluate_basis(regulator)
        curves = weights[parent_genes == regulator] @ grid_functions.T
        low, high = np.quantile(curves, _BAND_QUANTILES, axis=0)
        curve = {"x": grid, "y": curves.mean(0), "low": low, "high": high}
        return LinkFit(regressors[:, regulator], partial, curve)

    return fit_link
