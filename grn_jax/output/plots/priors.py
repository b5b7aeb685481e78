"""Priors against posteriors."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from scipy import stats

from grn_jax.output.palette import ACTIVATION, REPRESSION
from grn_jax.output.plots.canvas import Panels, Result, axes, panels, remark, run_of
from grn_jax.posterior.containers import (
    InferenceData,
    get_draws,
    get_kinetic_group,
    get_model_definition,
)
from grn_jax.posterior.prior import sample_prior
from grn_jax.posterior.responses import by_function

_BINS = 60
_PRIOR_DRAWS = 400_000
_FUNCTIONS = "Slope", "Bend", "Saturation"
_WIDEST = 1e-4, 1e4


class Comparison(NamedTuple):
    """Draws of one quantity."""

    name: str
    prior: NDArray[np.floating]
    posterior: NDArray[np.floating]


def priors(result: Result, *, ax: Panels = None) -> NDArray[Any]:
    """An array of axes, one for each quantity whose prior is known here; as many as ``ax``."""
    run = run_of(result)
    if (kinetic := get_kinetic_group(run)) is None:
        found = list(_comparisons(get_draws(run), get_model_definition(run)))
    else:
        found = list(_compare_fitted_priors(run, kinetic))
    found = found if ax is None else found[: np.size(np.array(ax, dtype=object))]
    grid = panels(ax, max(len(found), 1))
    if not found:
        remark(axes(grid[0]), "No prior of this model can be drawn")
    for panel, (name, prior, posterior) in zip(grid, found, strict=False):
        positive = prior.min() >= 0
        bulk = np.quantile(prior, [0.02, 0.98])
        ends = np.append(
            np.quantile(posterior, [0.001, 0.999]), bulk.clip(*_WIDEST) if positive else bulk
        )
        spacing: Any = np.geomspace if positive else np.linspace
        bins = spacing(max(ends.min(), 1e-12) if positive else ends.min(), ends.max(), _BINS + 1)
        axes(
            panel, xlabel=name, ylabel="Probability per bin", xscale="log" if positive else "linear"
        )
        panel.tick_params("x", which="minor", labelbottom=False)
        before, after = (np.histogram(draws, bins)[0] / draws.size for draws in (prior, posterior))
        panel.stairs(after, bins, fill=True, color=ACTIVATION, alpha=0.7, label="posterior")
        panel.stairs(before, bins, baseline=None, color=REPRESSION, label="prior")
    if found:
        grid[0].legend(fontsize=8)
    return grid


def _compare_fitted_priors(run: InferenceData, kinetic: xr.Dataset) -> Iterator[Comparison]:
    """The kinetic model's priors, as warm-up fitted them."""
    posterior, rng = get_draws(run), np.random.default_rng(0)
    prior = sample_prior(run, -(-_PRIOR_DRAWS // max(posterior.sizes["target"], 10)), rng)
    for name, title in ("noise_precision", "Noise precision"), ("half_life", "Half-life"):
        if name in posterior:
            draws = prior[name].to_numpy(), posterior[name].to_numpy()
            yield Comparison(f"{title}, all genes", *draws)
    present, means = _get_present_coefficients(posterior), (kinetic.attrs["slab_mean"], 0, 0)
    deviations = kinetic["slab_precision"].to_numpy() ** -0.5 if len(present) else ()
    for name, mean, deviation, draws in zip(_FUNCTIONS, means, deviations, present.T, strict=False):
        yield Comparison(
            f"{name} of a present link", rng.normal(mean, deviation, _PRIOR_DRAWS), draws
        )


def _get_present_coefficients(posterior: xr.Dataset) -> NDArray[np.float32]:
    return by_function(posterior["coefficients"])[posterior["parents"].to_numpy() >= 0]


def _comparisons(posterior: xr.Dataset, model: dict[str, Any]) -> Iterator[Comparison]:
    links, noise, slab = model["links"], model["noise"], model["slab"]
    rng = np.random.default_rng(0)
    if links["type"] == "SharedRate":
        prior = rng.beta(links["a"], links["b"], _PRIOR_DRAWS)
        yield Comparison("Link rate ρ", prior, posterior["rho"].to_numpy())
    if not noise["learn"]:
        prior = rng.gamma(noise["shape"], 1 / noise["rate"], _PRIOR_DRAWS)
        precision = posterior["noise_precision"].to_numpy()
        yield Comparison("Noise precision, all genes", prior, precision)
    present = _get_present_coefficients(posterior)
    if not len(present):
        return
    normal = rng.normal(size=_PRIOR_DRAWS)
    if slab["type"] == "NormalSlab":
        name = "Slope" if present.shape[1] == 1 else "Coefficients"
        yield Comparison(f"{name} of a present link", slab["scale"] * normal, present)
    if slab["type"] == "LearnedSlab":
        limits = slab["largest"], np.inf, np.inf
        for name, decay, limit, draws in zip(
            _FUNCTIONS, slab["rates"], limits, present.T, strict=False
        ):
            precision = stats.truncexpon(limit * decay, scale=1 / decay).rvs(_PRIOR_DRAWS, rng)
            yield Comparison(f"{name} of a present link", normal / np.sqrt(precision), draws)
