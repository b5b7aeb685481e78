"""What a run of the kinetic model stores, beside the links."""

from itertools import product

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from grn_jax.features.filters import build_clock
from grn_jax.features.kinetic import build_kinetic_inputs, compute_proteins
from grn_jax.features.sample_effects import estimate_noise_factors
from grn_jax.models import Kinetics, Model
from grn_jax.models.kinetics import VARIANCE_NAMES, ProteinLag
from grn_jax.samplers.common.datasets import PAIR, TRACE, build_common_datasets, build_input_dataset
from grn_jax.samplers.kinetic.fitting import compute_fit_variance, compute_hub_rates
from grn_jax.samplers.protocol import EMPTY, RunResult, SamplerInputs

_LEVEL_FIELDS = "decay_rate", *VARIANCE_NAMES
_FITTED = (
    "protein_lag",
    "protein_delay",
    "likelihood_power",
    "slab_mean",
    "noise_rate",
    "hub_weight",
)


def build_datasets(model: Model, result: RunResult, inputs: SamplerInputs) -> dict[str, xr.Dataset]:
    kinetics, trajectories, parameters = model.observation, inputs.trajectories, result.parameters
    assert isinstance(kinetics, Kinetics)
    clock = build_clock(trajectories.series, trajectories.times, trajectories.kinds)
    regulator_count = result.mcse.shape[1]
    lag = ProteinLag(float(parameters["protein_lag"]), float(parameters["protein_delay"]))
    proteins, basis, activities = compute_proteins(
        trajectories, inputs.candidates, clock, model, lag
    )
    labels, input_values = build_kinetic_inputs(
        trajectories, inputs.candidates.regulators, clock, model
    )
    grid = np.array(list(product(kinetics.decay_rates, *kinetics.variance_grids)))

    parents, coefficients = result.draws.pop("parents"), result.draws.pop("coefficients")
    is_input = parents >= regulator_count
    input_draws = _select_slots(is_input, parents - regulator_count, coefficients[..., 0])
    links = _select_slots((parents != EMPTY) & ~is_input, parents, coefficients)
    result.draws["parents"], result.draws["coefficients"] = links
    del parents, coefficients
    if activities is not None:
        # The sampler saw each first function with its expected sign.
        links[1][..., 0] *= activities.orientation.astype(np.int8)[links[0]]
        result.means["effect"][:, :regulator_count] *= activities.orientation

    datasets = build_common_datasets(model, result, basis)
    half_lives = (np.log(2) * clock.median_step / grid[:, 0]).astype(np.float32)
    if not clock.kinds.all():
        datasets["posterior"]["half_life"] = TRACE, half_lives[result.draws["level"]]
    variance = result.mcse**2 + compute_fit_variance(parameters, result.means["probability"])
    datasets["links"]["mcse"] = PAIR, np.sqrt(variance, dtype=np.float32)
    own = build_input_dataset(labels, result.means, regulator_count).assign(
        protein=(("point", "target"), proteins.astype(np.float32)),
        noise_factor=(
            "point",
            estimate_noise_factors(trajectories, clock, kinetics.sample_effects),
        ),
        input_values=(("point", "input"), input_values.astype(np.float32)),
        level_index=(TRACE, result.draws["level"].astype(np.int16)),
        input_parents=((*TRACE, "input_slot"), input_draws[0]),
        input_coefficients=((*TRACE, "input_slot"), input_draws[1]),
        level_weight=("level", parameters["level_weights"]),
        slab_precision=("function", parameters["slab_precision"]),
        hub_rate=("regulator", compute_hub_rates(parameters, inputs.candidates.free)),
    )
    own.update({name: ("level", x) for name, x in zip(_LEVEL_FIELDS, grid.T, strict=False)})
    if activities is not None:
        own["has_activity"] = "regulator", activities.is_used.astype(np.int8)
        own["activity_sd"] = "regulator", np.where(activities.is_used, activities.deviation, np.nan)
        own["prior_support"] = "regulator", activities.support
    own.attrs = {name: float(parameters[name]) for name in _FITTED} | {
        "median_step": clock.median_step
    }
    return datasets | {"kinetic": own}


def _select_slots(
    mask: NDArray, parents: NDArray, coefficients: NDArray
) -> tuple[NDArray, NDArray]:
    """The marked slots of each draw, first in as few slots as hold them."""
    shape = *mask.shape[:3], max(mask.sum(3).max(), 1)
    selected = np.full(shape, EMPTY, parents.dtype)
    values = np.zeros(shape + coefficients.shape[4:], coefficients.dtype)
    is_filled = np.arange(shape[3]) < mask.sum(3, keepdims=True)
    selected[is_filled], values[is_filled] = parents[mask], coefficients[mask]
    return selected, values
