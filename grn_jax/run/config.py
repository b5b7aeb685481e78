"""From a user's settings and a sampler's cost to the layout and the length of a run."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from grn_jax.backend.hardware import count_cores, find_devices, get_device_memory, get_host_memory
from grn_jax.backend.layout import (
    SCHEDULED_VISIT_COUNT,
    DeviceLayout,
    choose_layout,
    is_vectorized_on,
)
from grn_jax.backend.padding import round_up
from grn_jax.data.candidates import Candidates
from grn_jax.data.time_course import TimeCourse
from grn_jax.data.trajectories import Trajectories
from grn_jax.errors import InputError
from grn_jax.run.settings import Settings
from grn_jax.samplers.protocol import CostEstimate, ProblemShape, SamplerInputs, SamplingAlgorithm

# Chains × pairs, beyond which there are fewer chains: to save time on a CPU, and to save memory.
_MAX_CPU_CHAIN_PAIRS, _MAX_CHAIN_PAIRS = 30_000_000, 125_000_000
_ACCELERATOR_CHAIN_FACTOR, _ACCELERATOR_CHUNK_FACTOR = 8, 16
_MAX_WINDOW_COUNT = 24
_RUN_LENGTHS = "warmup", "min_draws", "max_draws"
# Fitted to the measured peaks of whole commands.
_BASE_BYTES = 1e9
_TRACE_BYTES_PER_TARGET, _MAX_TRACE_BYTES = 4e5, 1.5e9
_BYTES_PER_PAIR, _DEVICE_BYTES_PER_PAIR, _BYTES_PER_CHAIN_PAIR = 60, 24, 20


class RunSchedule(NamedTuple):
    """In sweeps."""

    warmup: int
    window_count: int
    min_draws: int
    max_draws: int
    chunk_length: int
    precision: float

    @property
    def window_ends(self) -> list[int]:
        """The sweep index at which each window of the warm-up ends. The last is 0."""
        ends = np.linspace(0, self.warmup, self.window_count + 1).astype(int)
        return list(map(int, ends[1:] - self.warmup))


class RunConfig(NamedTuple):
    algorithm: SamplingAlgorithm
    model_name: str
    model_definition: dict[str, Any]
    data: TimeCourse
    trajectories: Trajectories
    candidates: Candidates
    settings: Settings
    layout: DeviceLayout
    schedule: RunSchedule

    def get_inputs(self, dtype: str) -> SamplerInputs:
        return SamplerInputs(
            self.trajectories, self.candidates, self.layout, self.schedule.warmup, dtype
        )

    @property
    def initial_dtype(self) -> str:
        return "float32" if self.settings.dtype == "auto" else self.settings.dtype


def configure_run(
    algorithm: SamplingAlgorithm,
    model_name: str,
    model_definition: dict[str, Any],
    data: TimeCourse,
    trajectories: Trajectories,
    candidates: Candidates,
    settings: Settings,
) -> RunConfig:
    equation_count = len(trajectories.steps) + np.count_nonzero(trajectories.kinds)
    shape = ProblemShape(*candidates.factors.shape, equation_count, candidates.fold_count)  # type: ignore[call-arg]
    cost, devices = algorithm.estimate_cost(shape), find_devices(settings.devices)
    chain_count = settings.chains or _choose_chain_count(cost, candidates.factors.size, devices)
    _check_memory(cost, shape, chain_count, devices)
    layout = choose_layout(
        devices,
        get_device_memory(devices),
        chain_count,
        shape.target_count,
        cost.cpu_block_size,
        cost.bytes_per_chain_target,
        cost.max_block_bytes,
    )
    if layout.vectorized and algorithm.reallocate:
        lengths = {name: getattr(cost, name) // SCHEDULED_VISIT_COUNT for name in _RUN_LENGTHS}
        cost = cost._replace(**lengths)
    schedule = _make_schedule(cost, settings, on_cpu=devices[0].platform == "cpu")
    settings = replace(settings, precision=schedule.precision)
    return RunConfig(
        algorithm,
        model_name,
        model_definition,
        data,
        trajectories,
        candidates,
        settings,
        layout,
        schedule,
    )


def _count_windows(warmup: int, chunk_length: int, min_count: int) -> int:
    return max(min_count, min(-(-warmup // chunk_length), _MAX_WINDOW_COUNT))


def _make_schedule(cost: CostEstimate, settings: Settings, on_cpu: bool) -> RunSchedule:
    warmup = cost.warmup if settings.warmup is None else settings.warmup
    max_draws = settings.draws or settings.max_draws or cost.max_draws
    chunk_length = cost.chunk_length * (1 if on_cpu else _ACCELERATOR_CHUNK_FACTOR)
    return RunSchedule(
        warmup=warmup,
        window_count=_count_windows(warmup, chunk_length, cost.min_window_count),
        min_draws=settings.draws or min(cost.min_draws, max_draws),
        max_draws=max_draws,
        chunk_length=chunk_length,
        precision=settings.precision or cost.precision,
    )


def _choose_chain_count(cost: CostEstimate, pair_count: int, devices: tuple[Any, ...]) -> int:
    """Many chains: their spread is the measure of precision, and it exposes a stuck one."""
    count = cost.chain_count
    if devices[0].platform != "cpu":
        count *= _ACCELERATOR_CHAIN_FACTOR
    elif len(devices) == 1:
        count = round_up(min(count, max(_MAX_CPU_CHAIN_PAIRS // pair_count, 1)), count_cores())
    return max(4, min(count, _MAX_CHAIN_PAIRS // pair_count))


def _check_memory(
    cost: CostEstimate, shape: ProblemShape, chain_count: int, devices: tuple[Any, ...]
) -> None:
    pair_count = shape.target_count * shape.regulator_count
    on_host = _BASE_BYTES + min(shape.target_count * _TRACE_BYTES_PER_TARGET, _MAX_TRACE_BYTES)
    data_bytes = cost.vectorized_data_bytes if is_vectorized_on(devices) else cost.data_bytes
    on_host += data_bytes + pair_count * (_BYTES_PER_PAIR + chain_count * _BYTES_PER_CHAIN_PAIR)
    if devices[0].platform == "cpu":
        on_host += pair_count * cost.bytes_per_chain_pair * min(chain_count, count_cores())
    per_pair = _DEVICE_BYTES_PER_PAIR + chain_count * max(
        _BYTES_PER_CHAIN_PAIR, cost.bytes_per_chain_pair
    )
    on_device = data_bytes + pair_count * per_pair / len(devices)
    for location, required, available in (
        ("this machine", on_host, get_host_memory()),
        ("each device", on_device, get_device_memory(devices)),
    ):
        if available and required > available:
            raise InputError(
                f"chains={chain_count} on {pair_count:,} pairs needs about "
                f"{required / 1e9:.1f} GB, "
                f"and {location} has {available / 1e9:.1f} GB. Use fewer chains, a shorter list "
                "of regulators (--regulators), or fewer genes (--keep)."
            )
