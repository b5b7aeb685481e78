"""The sampler of the kinetic model."""

import math
from functools import partial

import numpy as np

from grn_jax.features.bases import count_functions
from grn_jax.models import Kinetics, Model
from grn_jax.samplers.common.link_prior import FORCED_LOG_ODDS
from grn_jax.samplers.common.visits import reallocate_visits
from grn_jax.samplers.kinetic import fitting, kernel
from grn_jax.samplers.kinetic.data import MAX_CPU_GRAM_SIZE, prepare_data
from grn_jax.samplers.kinetic.datasets import build_datasets
from grn_jax.samplers.protocol import (
    EMPTY,
    CostEstimate,
    Partitioned,
    ProblemShape,
    SamplingAlgorithm,
    Slots,
)

INITIAL_SLOT_COUNT = 16
_MAX_INPUT_COUNT = 210
# A target gets at most two visits for each block, and a smaller block would wait for its launches.
_MAX_BLOCK_BYTES = 2e9


def build_algorithm(model: Model) -> SamplingAlgorithm:
    return SamplingAlgorithm(
        estimate_cost=partial(_estimate_cost, model),
        prepare_data=partial(prepare_data, model),
        init=partial(_init_chain, model),
        step=kernel.step,
        adapt=partial(fitting.adapt, model),
        extract_draw=kernel.extract_draw,
        build_datasets=partial(build_datasets, model),
        log_density=kernel.compute_log_density,
        reallocate=reallocate_visits,
    )


def _estimate_cost(model: Model, shape: ProblemShape) -> CostEstimate:
    assert isinstance(model.observation, Kinetics)
    target_count, regulator_count, point_count, fold_count = shape
    input_count, level_count = (
        min(point_count, _MAX_INPUT_COUNT),
        math.prod(model.observation.grid_shape),
    )
    column_count = count_functions(model) * regulator_count + input_count
    gram_size = fold_count * level_count * column_count**2
    feature_size = fold_count * level_count * point_count * column_count
    dual_size = level_count * point_count * target_count + feature_size
    # A rough fit to the microseconds of one chain's sweep.
    sweep_work = target_count * (20 + column_count * (0.08 + point_count / 10_000))
    # Few targets leave time for longer runs, and their fit needs more draws.
    scale = float(np.clip(8000 / sweep_work, 1, 4))
    return CostEstimate(
        warmup=fitting.WINDOW_COUNT * round(6 * scale),
        min_draws=round(96 * scale),
        max_draws=round(1000 * scale),
        chunk_length=int(max(1e6 / sweep_work, 8)),
        precision=0.035,
        # The fit pools targets as well as chains, so thousands of targets need fewer chains.
        chain_count=8 if sweep_work < 3e5 else 4,
        min_window_count=fitting.WINDOW_COUNT,
        bytes_per_chain_target=4
        * (80 * (regulator_count + input_count) + 200 * point_count + 8000),
        max_block_bytes=_MAX_BLOCK_BYTES,
        bytes_per_chain_pair=20,
        data_bytes=8 * (dual_size + gram_size * (gram_size <= MAX_CPU_GRAM_SIZE)),
        # The copies of the features for the tiles of a batch are about as large as their duals.
        vectorized_data_bytes=4 * (dual_size + feature_size),
    )


def _init_chain(
    model: Model, rng: np.random.Generator, data: Partitioned
) -> tuple[Partitioned, Partitioned]:
    """No links, and a random level."""
    (targets, design), target_count = data, len(data.per_target.is_real)
    forced_count = (targets.link_log_odds >= FORCED_LOG_ODDS).sum(1).max()
    shape = target_count, INITIAL_SLOT_COUNT + forced_count
    state = kernel.KineticState(
        Slots(np.full(shape, EMPTY, np.int32), np.zeros((*shape, count_functions(model)))),
        rng.integers(len(design.neighbours), size=target_count, dtype=np.int32),
        np.full(target_count, 3.0),
        np.zeros(targets.missing.shape),
    )
    return Partitioned(state, {}), fitting.init_parameters(model, data)
