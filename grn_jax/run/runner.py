"""A run, one chunk at a time. Its course follows from its counters, never from the clock."""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any, Literal, NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from grn_jax.backend.sharding import fetch_to_host, run_beside_chains
from grn_jax.run import running_sums
from grn_jax.run.chains import Chains, init_chains
from grn_jax.run.chunk import make_program
from grn_jax.run.config import RunConfig
from grn_jax.run.running_sums import RunningSums
from grn_jax.run.trace import Trace, append_draws, concatenate_draws
from grn_jax.samplers.protocol import Partitioned, RunResult, Window

type StopReason = Literal["precision", "limit", "draws", "interrupt"]

_MIN_CHUNK_COUNT = 8
# Visits aim below the precision, since an error is itself an estimate.
_PRECISION_MARGIN = 0.8
# The share of the warm-up that the links' variances leave out.
_SETTLING_SHARE = 1 / 3


class RunState(NamedTuple):
    """All that a checkpoint holds."""

    window_count: int
    """The finished windows of the warm-up."""
    sweep_index: int
    """Of the next sweep."""
    dtype: str
    states: Partitioned
    parameters: Partitioned
    sums: RunningSums | None
    trace: Trace


def create_run_state(config: RunConfig, data: Partitioned) -> RunState:
    (states, parameters), dtype = init_chains(config, data), config.initial_dtype
    if reallocate := config.algorithm.reallocate:
        parameters = reallocate(
            parameters, np.zeros(config.layout.padded_target_count), config.layout
        )
    return RunState(0, -config.schedule.warmup, dtype, states, parameters, None, Trace(1, []))


class Runner:
    def __init__(
        self, config: RunConfig, pool: Executor, restore: Callable[[RunState], RunState] | None
    ) -> None:
        """``restore`` turns the initial state into a stored one."""
        self._config = config
        data = config.algorithm.prepare_data(config.get_inputs(config.initial_dtype))
        state = create_run_state(config, data)
        # It follows the initial buffer, so that a resumed run cuts the same chunks.
        program = make_program(config.algorithm, state.states, config.layout)
        state = restore(state) if restore else state
        self._window_count, self.sweep_index = state.window_count, state.sweep_index
        self._sums, self.trace = state.sums, state.trace
        self.chains = Chains(
            config, data, (state.states, state.parameters, state.dtype), program, pool
        )
        self.error = float(self._measure_errors()[0].max())
        """The largest standard error of a link probability."""

    @property
    def is_warming_up(self) -> bool:
        return self._window_count < self._config.schedule.window_count

    def find_stop_reason(self) -> StopReason | None:
        schedule, open_ended = self._config.schedule, self._config.settings.draws is None
        if self.is_warming_up:
            return None
        if (
            open_ended
            and self.sweep_index >= schedule.min_draws
            and self.error <= schedule.precision
        ):
            return "precision"
        if self.sweep_index >= schedule.max_draws:
            return "limit" if open_ended else "draws"
        return None

    def advance(self) -> None:
        (self._run_window if self.is_warming_up else self._run_chunk)()

    def fetch_state(self) -> RunState:
        chains, sums = self.chains, fetch_to_host(self._sums)
        states = chains.fetch_states()
        return RunState(
            self._window_count,
            self.sweep_index,
            chains.dtype,
            states,
            chains.parameters,
            sums,
            self.trace,
        )

    def collect_result(self) -> RunResult:
        """It takes the draws out of the trace."""
        assert self._sums is not None
        target_count = len(self._config.trajectories.genes)
        variances = fetch_to_host(self._compute(running_sums.compute_variances, self._sums))
        sums = fetch_to_host(self._sums._replace(scatter=None))
        probability = np.concatenate([x[:, :target_count] for x in sums.by_chain])
        probability /= sums.weight[:target_count].astype(np.float32)
        means = running_sums.scale_targets(sums.pooled, 1 / sums.weight)
        means = means._replace(shared=jax.tree.map(lambda x: x / self.sweep_index, means.shared))
        return RunResult(
            draws=concatenate_draws(self.trace),
            means=_flatten(means, target_count),
            parameters=_flatten(self.chains.parameters, target_count),
            probability=np.minimum(probability, 1, out=probability),
            mcse=np.sqrt(variances[:target_count]),
        )

    def _run_window(self) -> None:
        schedule, statistics = self._config.schedule, []
        if sweep_count := schedule.window_ends[self._window_count] - self.sweep_index:
            chunks = self.chains.advance(self.sweep_index, sweep_count, sweep_count)
            statistics = [chunk.info.statistics for chunk in chunks]
            # Only targets that are visited one at a time can get different numbers of visits.
            has_settled = self._window_count >= _SETTLING_SHARE * schedule.window_count
            if has_settled and self._config.layout.is_sequential:
                self._add(statistics, sweep_count)
        self._window_count += 1
        self.sweep_index += sweep_count

        def fetch_means() -> dict[str, NDArray] | None:
            if not statistics:
                return None
            pooled = fetch_to_host(self._compute(running_sums.pool_chains, statistics))
            return _flatten(jax.tree.map(lambda total: total / sweep_count, pooled))

        variance = None
        if not self.is_warming_up:
            variance, self._sums = np.nan_to_num(self._measure_errors()[1]), None
        window = Window(self._window_count, schedule.window_count, fetch_means, variance)
        parameters = self._config.algorithm.adapt(
            self.chains.parameters, window, self.chains.host_data
        )
        if parameters is not self.chains.parameters:
            self.chains.set_parameters(parameters)

    def _run_chunk(self) -> None:
        config, done, thinning = self._config, self.sweep_index, self.trace.thinning
        sweep_count = min(
            # Chunks grow with the run: short ones let it stop early, long ones cost less.
            max(1, max(done, config.schedule.min_draws) // _MIN_CHUNK_COUNT),
            config.schedule.chunk_length,
            (self.chains.program.draw_capacity - 1) * thinning,
            config.schedule.max_draws - done,
        )
        chunks = self.chains.advance(done, sweep_count, thinning)
        self.sweep_index += sweep_count
        self._add([chunk.info.statistics for chunk in chunks], sweep_count)
        self.trace = append_draws(
            self.trace,
            fetch_to_host([chunk.draws for chunk in chunks]),
            draw_count=self.sweep_index // thinning - done // thinning,
            target_count=len(config.trajectories.genes),
            open_ended=config.settings.draws is None,
        )
        errors, schedule = self._measure_errors()[0], config.schedule
        self.error = float(errors.max())
        if config.algorithm.reallocate:
            assert self._sums
            sweeps_left = max(
                schedule.min_draws - self.sweep_index, self.sweep_index // _MIN_CHUNK_COUNT, 1
            )
            needed = self._sums.weight[:, 0] * (
                (errors / (_PRECISION_MARGIN * schedule.precision)) ** 2 - 1
            )
            self.chains.set_parameters(
                config.algorithm.reallocate(
                    self.chains.parameters, needed / sweeps_left, config.layout
                )
            )

    def _add(self, statistics: list[Partitioned], sweep_count: int) -> None:
        sums = self._sums or running_sums.create_sums(
            statistics, len(self._config.candidates.regulators)
        )
        weight = np.ones(sums.weight.shape, np.float32)
        if self._config.algorithm.reallocate:
            weight[:, 0] = np.maximum(self.chains.parameters.per_target["visit_count"], 1)
        self._sums = self._compute(
            running_sums.add_chunk, sums, statistics, np.int32(sweep_count), weight
        )

    def _measure_errors(self) -> tuple[NDArray, NDArray]:
        """Each target's largest standard error, and its summed variance."""
        if self._sums is None:
            ones = np.ones(self._config.layout.padded_target_count)
            return np.nan * ones, ones
        errors, variances = fetch_to_host(
            self._compute(running_sums.summarize_variances, self._sums)
        )
        return errors, variances

    def _compute(self, function: Callable, *arguments: Any) -> Any:
        with jax.enable_x64(False):
            return run_beside_chains(self._config.layout, function, *arguments)


def _flatten(tree: Partitioned, target_count: int | None = None) -> dict[str, NDArray]:
    return jax.tree.map(lambda leaf: leaf[:target_count], tree.per_target) | tree.shared
