"""The sampler of the models whose true expression is latent."""

from functools import partial

import numpy as np
import xarray as xr

from grn_jax.backend.padding import VECTOR_WIDTH, round_up
from grn_jax.features.bases import count_functions
from grn_jax.features.shifts import build_input_candidates
from grn_jax.models import Model, Replicates
from grn_jax.samplers.common.datasets import TRACE, build_common_datasets, build_input_dataset
from grn_jax.samplers.latent import kernel
from grn_jax.samplers.latent.data import build_basis, init_chain, prepare_data
from grn_jax.samplers.latent.grid import make_grid
from grn_jax.samplers.protocol import (
    CostEstimate,
    ProblemShape,
    RunResult,
    SamplerInputs,
    SamplingAlgorithm,
)

# In milliseconds of one core.
MAX_CHAIN_WORK, _CHUNK_WORK = 4600, 500


def build_algorithm(model: Model) -> SamplingAlgorithm:
    return SamplingAlgorithm(
        estimate_cost=partial(_estimate_cost, model),
        prepare_data=partial(prepare_data, model),
        init=partial(init_chain, model),
        step=kernel.step,
        adapt=lambda parameters, *_: parameters,
        extract_draw=kernel.extract_draw,
        build_datasets=partial(_build_datasets, model),
        log_density=kernel.compute_log_density,
    )


def _estimate_cost(model: Model, shape: ProblemShape) -> CostEstimate:
    """A rough fit to measured times."""
    target_count, regulator_count, transitions, _ = shape
    function_count, input_count = count_functions(model), transitions * bool(model.shifts)
    column_count = function_count * regulator_count + input_count
    target_work = 0.012 + transitions * (1.5e-4 + 4e-7 * column_count)
    sweep_work = 0.5 + target_count * (target_work + 2e-5 * (regulator_count + input_count))
    max_draws = int(np.clip(MAX_CHAIN_WORK / sweep_work, 480, 4000))
    candidate_count = round_up(regulator_count, VECTOR_WIDTH)
    return CostEstimate(
        warmup=min(max_draws // 3, 500),
        min_draws=400,
        max_draws=max_draws,
        chunk_length=int(max(_CHUNK_WORK / sweep_work, 4)),
        precision=0.025,
        chain_count=8,
        cpu_block_size=128,
        bytes_per_chain_target=16
        * (14 * candidate_count + function_count * (candidate_count + transitions)),
        bytes_per_chain_pair=20 * (1 + function_count),
    )


def _build_datasets(
    model: Model, result: RunResult, inputs: SamplerInputs
) -> dict[str, xr.Dataset]:
    assert isinstance(model.observation, Replicates)
    trajectories, means = inputs.trajectories, result.means
    grid = make_grid(trajectories, model)
    datasets = build_common_datasets(model, result, build_basis(model, trajectories))
    datasets["posterior"]["measurement_precision"] = TRACE, result.draws["measurement_precision"]
    # A knocked-out gene's measurements still tell its path.
    measured = trajectories.observed.astype(np.int8)
    datasets["constant_data"]["measured"] = ("point", "target"), measured

    latent = build_input_dataset(
        build_input_candidates(trajectories, model.shifts).labels, means, result.mcse.shape[1]
    )
    deviation = np.sqrt(np.maximum(means["path_square"] - means["path"] ** 2, 0))
    for name, values in ("path", means["path"]), ("path_sd", deviation):
        latent[name] = ("point", "target"), values.T[grid.point_indices].astype(np.float32)
    if model.observation.student:
        datasets["posterior"]["degrees_of_freedom"] = TRACE, result.draws["degrees_of_freedom"]
        weight = means["weight"].T[grid.sample_indices, grid.sample_ranks]
        weight = np.where(np.isnan(trajectories.samples), np.nan, weight)
        latent["weight"] = ("sample", "target"), weight.astype(np.float32)
    return datasets | {"latent": latent}
