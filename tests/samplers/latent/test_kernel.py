"""Prior against posterior: a draw from the prior is a draw from its own data's posterior.

So sweeps must leave the joint law of parameters, paths and data as it was, while they move each.
"""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import jax
import numpy as np
import pandas as pd
import pytest

from grn_jax.backend.routines import CPU_OPTIONS, enable_routines
from grn_jax.models import PRESETS, Replicates, Shifts
from grn_jax.preparation import prepare_run
from grn_jax.samplers.latent.grid import make_grid
from grn_jax.samplers.latent.kernel import step
from grn_jax.samplers.latent.structures import GammaPriors
from grn_jax.samplers.protocol import Partitioned
from tests.examples import thorough
from tests.samplers.latent.prior import sample_world

GENES, REGULATORS, SWEEPS = 5, 3, 10


def make_problem():
    """Every feature at once, under priors narrow enough that no path explodes."""
    rng = np.random.default_rng(0)
    times = [0, 1, 2, 2.3, 4, 5, 0, 1, 2, 5]
    frame = pd.DataFrame(rng.normal(size=(20, GENES + 1)), columns=[*"abcde", "light"])
    frame = frame.assign(time=times * 2, series=[*"xxxxxxyyyy"] * 2, replicate=np.arange(20) // 10)
    frame.loc[[2, 12, 7], "b"] = np.nan
    model = replace(
        PRESETS["latent"],
        observation=Replicates(student=True, sample_effects=True),
        shifts=Shifts(components=1),
    )
    config = prepare_run(
        frame[:-1],
        model,
        regulators=[*"abd"],
        force_on=[("a", "e")],
        prior_odds={("b", "c"): 5},
        inputs="light",
        knockouts={"y": "d"},
        chains=1,
    )
    genes, design = data = config.algorithm.prepare_data(config.get_inputs("float32"))
    state, _ = config.algorithm.init(rng, data)
    means = np.array([8, 60, 90, 4, 6, 2, 10, 20, 10, 70, 90, 0.1, 0.2])
    design = design._replace(
        scale_priors=GammaPriors(np.full(13, 4.0), 4 / means, means / 2, means * 1.8),
        own_mean_precision=np.array([20.0, 50, 20, 200, 200]),
        noise_shapes=np.array([4.0, 3.0]),
        timing=design.timing._replace(spectra=design.timing.spectra**0.5),
    )
    genes = genes._replace(anchor=1.0 - np.roll(genes.active, 1, -1))
    points = make_grid(config.trajectories, model).point_indices
    return SimpleNamespace(data=Partitioned(genes, design), state=state, points=points)


def compute_statistics(states, measured, problem):
    """Bounded or light-tailed functions of each world, as {name: (world, ...)}."""
    genes, shared = jax.tree.map(lambda leaf: leaf[:, :GENES], states.per_target), states.shared
    (parents, coefficients, _), data, effects = (
        genes.slots,
        problem.data.per_target,
        shared.sample_effects,
    )
    present = (parents[..., None] == np.arange(data.link_log_odds.shape[1])).any(2)
    is_link = parents[..., None] < REGULATORS
    offsets = genes.measurement.loading[..., None, None] * effects.offset[:, None]
    errors = (measured - genes.path[:, :, None] - offsets) * data.measured[:GENES]
    precision = genes.measurement.precision[..., None, None] * genes.weights
    path, spectrum = np.tanh(genes.path[..., problem.points]), genes.noise_spectrum_index
    return {
        "links": present[..., :REGULATORS],
        "inputs": present[..., REGULATORS:].sum(1),
        "hub rates": shared.log_odds,
        "links by hub rate": present[..., :REGULATORS].sum(1) * shared.log_odds,
        "input rates": shared.input_log_odds,
        "coefficients": (np.abs(coefficients) * is_link).sum(2),
        "input coefficients": (np.abs(coefficients) * ~is_link)[..., 0].sum(2),
        "own terms": genes.own_coefficients,
        "own squares": genes.own_coefficients**2,
        "own means": shared.own_mean**2,
        "scales": np.concatenate(shared.scales, 1),
        "process noise": np.log(genes.noise_precision),
        "spectra": np.stack([spectrum, spectrum == 0], 1),
        "spectrum weights": np.take_along_axis(shared.spectrum_weights, spectrum, 1),
        "paths": path**2,
        "steps": np.abs(np.diff(path)).mean(2),
        "measurement": np.log(np.abs(genes.measurement)).swapaxes(0, 1),
        "weights": np.log(genes.weights).mean((2, 3)),
        "samples": np.log(np.abs(effects)).mean((2, 3)).T,
        "errors": np.abs(errors).mean((2, 3)),
        "scaled errors": (precision * effects.quality[:, None] * errors**2).mean((2, 3)),
    }


@pytest.mark.device
@pytest.mark.parametrize("world_count", [600, thorough(2000)])
def test_sweeps_keep_the_joint_distribution(world_count):
    problem, rng = make_problem(), np.random.default_rng(1)
    worlds = [sample_world(rng, problem, GENES) for _ in range(world_count)]
    before, measured = jax.tree.map(lambda *leaves: np.stack(leaves), *worlds)

    @jax.jit
    def run(data, worlds):
        def run_world(world):
            key, state, values = world
            genes = data.per_target._replace(values=data.per_target.values.at[:GENES].set(values))

            def sweep(state, index):
                own_key = jax.random.fold_in(key, index)
                state, info = step(own_key, state, None, Partitioned(genes, data.shared), index)
                return state, info.statistics.per_target["probability"]

            return jax.lax.scan(sweep, state, np.arange(SWEEPS))

        return jax.lax.map(run_world, worlds)

    keys = jax.random.split(jax.random.key(0, impl="philox4x32"), world_count)
    arguments, on_cpu = (problem.data, (keys, before, measured)), jax.default_backend() == "cpu"
    with enable_routines() if on_cpu else nullcontext():
        program = run.lower(*arguments).compile(CPU_OPTIONS if on_cpu else {})
    after, probabilities = jax.device_get(program(*arguments))
    old, new = (compute_statistics(states, measured, problem) for states in (before, after))
    old["probabilities"], new["probabilities"] = (
        old["links"],
        probabilities[:, :, :GENES, :REGULATORS].mean(1),
    )
    for name in old:
        change = 1.0 * new[name] - old[name]
        # Each entry alone, and their sum, which shows a small bias that all share.
        change = np.column_stack([flat := change.reshape(world_count, -1), flat.sum(1)])
        z = change.mean(0) * np.sqrt(world_count) / (change.std(0) + 1e-4)
        assert np.abs(z).max() < 4.2, name
        assert flat.std(0).mean() > 0.15 * old[name].std(0).mean(), f"{name} hardly moved"


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="Routines are for a CPU.")
@pytest.mark.thorough
def test_routines_give_the_sweep_of_the_gpu_layout():
    """Loops over the targets and the links, against ``vmap`` and matrix products."""
    problem = make_problem()
    state, problem.data.per_target.values[:GENES] = sample_world(
        np.random.default_rng(3), problem, GENES
    )
    assert (state.per_target.slots.parents >= 0).sum() > 2

    @jax.jit
    def sweep(state, data):
        return step(jax.random.key(0, impl="philox4x32"), state, None, data, np.int32(0))

    vectorized = sweep(state, problem.data)
    with enable_routines():
        lowered = sweep.lower(state, problem.data)
    assert "xla_cpu_small_call" in lowered.as_text()
    native = lowered.compile(CPU_OPTIONS)(state, problem.data)
    assert (vectorized[0].per_target.path != state.per_target.path).any()
    jax.tree.map(partial(np.testing.assert_allclose, rtol=2e-3, atol=2e-4), native, vectorized)
