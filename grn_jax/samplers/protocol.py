"""All that the driver knows of a model.

State, data, parameters, statistics and draws are ``Partitioned`` pytrees. What must be known at
compile time lies in the data, as a node without leaves, so equal problems share a program.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from jaxtyping import Bool, Float, PRNGKeyArray
from numpy.typing import NDArray

from grn_jax.arrays import Array
from grn_jax.backend.layout import DeviceLayout, Partitioned
from grn_jax.data.candidates import Candidates
from grn_jax.data.trajectories import Trajectories
from grn_jax.moves.slots import EMPTY, Slots

__all__ = [
    "EMPTY",
    "CostEstimate",
    "Partitioned",
    "ProblemShape",
    "RunResult",
    "SamplerInputs",
    "SamplingAlgorithm",
    "Slots",
    "StepInfo",
    "Window",
]


class ProblemShape(NamedTuple):
    target_count: int
    regulator_count: int
    transition_count: int
    """With the steady states, each of which is one equation too."""
    fold_count: int = 1
    """The copies of the features that cross-fitted activities need."""


class CostEstimate(NamedTuple):
    """Defaults for a CPU, from the estimated work and never the clock, so a seed fixes a result."""

    warmup: int
    min_draws: int
    max_draws: int
    chunk_length: int
    """The most sweeps between two checks."""
    precision: float
    chain_count: int
    min_window_count: int = 6
    """The warm-up calls ``adapt`` at least this often."""
    cpu_block_size: int = 1
    """With 1, a CPU runs the whole chunk as one routine."""
    bytes_per_chain_target: int = 1
    """The temporaries of a vectorised block."""
    max_block_bytes: float = math.inf
    """A bound on those of a whole block, for a sampler that gains from having many blocks."""
    bytes_per_chain_pair: int = 0
    """The temporaries of a running chain, beside its sums."""
    data_bytes: int = 0
    """Of the tables on a CPU, where they outgrow the pairs."""
    vectorized_data_bytes: int = 0


class SamplerInputs(NamedTuple):
    trajectories: Trajectories
    candidates: Candidates
    layout: DeviceLayout
    warmup: int
    dtype: str
    """Of the run. Large tables can be built in it at once."""


class StepInfo(NamedTuple):
    statistics: Partitioned
    """Dicts of arrays, which the driver sums. ``per_target["probability"]`` decides the
    stop, through the regulators, which are its first columns."""
    overflowed: Bool[Array, ""]
    """If set, the driver grows the state's ``Slots`` and runs the chunk again."""
    cancellation: Float[Array, ""]
    """By how much rounding errors were magnified. If large, the chunk is run again in float64."""


class Window(NamedTuple):
    """A part of the warm-up."""

    number: int
    """From 1 to ``total``."""
    total: int
    fetch_means: Callable[[], dict[str, NDArray] | None]
    """The statistics' means over its sweeps and all chains, or None if it has no sweep."""
    link_variance: NDArray[np.float64] | None
    """After the last window: each target's summed variance of its link probabilities."""


class RunResult(NamedTuple):
    """Host arrays, without the padded targets."""

    draws: dict[str, NDArray]
    """(chain, draw, ...)"""
    means: dict[str, NDArray]
    parameters: dict[str, NDArray]
    probability: NDArray[np.float32]
    """(chain, target, regulator)"""
    mcse: NDArray[np.float64]


class SamplingAlgorithm(NamedTuple):
    """``step`` and ``extract_draw`` are traced, and must be the same objects in every run."""

    estimate_cost: Callable[[ProblemShape], CostEstimate]
    prepare_data: Callable[[SamplerInputs], Partitioned]
    """Host arrays, which the driver casts and puts on the devices."""
    init: Callable[[np.random.Generator, Any], tuple[Partitioned, Partitioned]]
    """``(generator, data) ->`` one chain's state, and the parameters as dicts of host arrays."""
    step: Callable[[PRNGKeyArray, Any, Any, Any, Array], tuple[Partitioned, StepInfo]]
    """``(key, state, parameters, data, step_index)``: a sweep. Warm-up has negative indices."""
    adapt: Callable[[Any, Window, Any], Partitioned]
    """``(parameters, window, data) -> parameters``, for all chains: EM and visit counts."""
    extract_draw: Callable[[Any, Any], Partitioned]
    """``(state, data) ->`` dicts of arrays. ``parents`` and ``coefficients`` run over slots."""
    build_datasets: Callable[[RunResult, SamplerInputs], dict[str, xr.Dataset]]
    """The model's own variables in each group of the InferenceData."""
    log_density: Callable[[Any, Any, Any], Array]
    """``(state, parameters, data)``: each target's, of its links given the rest. For tests."""
    reallocate: Callable[[Any, NDArray, DeviceLayout], Partitioned] | None = None
    """``(parameters, visits, layout) -> parameters`` after each chunk of draws, from the visits a
    sweep that would bring each target to the precision. ``visit_count`` then weights its sweeps."""
