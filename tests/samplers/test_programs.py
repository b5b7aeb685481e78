"""What every sampler must satisfy: its traced program, and its log density."""

from functools import partial

import jax
import numpy as np
import pytest
from scipy.special import softmax

import grn_jax as grn
from grn_jax.backend.layout import Partitioned
from grn_jax.models import GammaNoise, GroupLassoSlab, InDegreeCap, Replicates
from grn_jax.preparation import prepare_run
from grn_jax.run.chains import init_chains
from grn_jax.run.chunk import ChunkSchedule, make_program, run_chunk
from tests.examples import autoregression, lower_for_cuda, thorough


def prepare_small_run(model, missing=True):
    frame = autoregression(0)
    frame.loc[[5] * missing, "g2"] = np.nan
    config = prepare_run(frame, model, chains=4)
    data = config.algorithm.prepare_data(config.get_inputs("float32"))
    return config, *init_chains(config, data), data


@pytest.mark.parametrize(
    ("model", "x64"),
    [
        *((model, False) for model in ("linear", "pspline", "latent", "kinetic")),
        *(thorough(model, False) for model in ("lasso", "group-lasso", "group-lasso-flat")),
        thorough("linear-student", False),
        *(thorough(model, True) for model in ("linear", "pspline", "latent")),
    ],
)
@pytest.mark.usefixtures("vectorized_layout")
def test_the_chunk_lowers_for_cuda_at_full_precision_and_uses_no_key_twice(model, x64):
    config, states, parameters, data = prepare_small_run(model)
    schedule = ChunkSchedule(*np.int32([0, 1, 1]))
    arguments = np.zeros((4, 2), np.uint32), states, parameters, data, schedule
    function = partial(run_chunk, make_program(config.algorithm, states, config.layout))
    with jax.enable_x64(x64), jax.debug_key_reuse(True):
        module = lower_for_cuda(function, *jax.device_put(arguments))
    products = [line for line in module.splitlines() if "stablehlo.dot_general" in line]
    assert products or model == "linear"
    assert all("precision = [HIGHEST, HIGHEST]" in line for line in products)
    assert "callback" not in module


def test_the_check_sees_a_key_that_is_used_twice():
    with jax.debug_key_reuse(True), pytest.raises(jax.errors.KeyReuseError):
        lower_for_cuda(lambda key: [jax.random.uniform(key) for _ in "12"], jax.random.key(0))


def compute_log_densities(model, parents, coefficients):
    """Of target g3 with each of these single links, against none. Also return the state."""
    config, states, parameters, data = prepare_small_run(model, missing=False)
    state = jax.tree.map(lambda leaf: leaf[0], states)

    def compute(parent, coefficient):
        slots = jax.tree.map(jax.numpy.asarray, state.per_target.slots)
        slots = slots._replace(
            parents=slots.parents.at[3, 0].set(parent),
            coefficients=slots.coefficients.at[3, 0].set(coefficient),
        )
        changed = Partitioned(state.per_target._replace(slots=slots), state.shared)
        return config.algorithm.log_density(*jax.device_put((changed, parameters, data)))[3]

    densities = jax.jit(jax.vmap(compute))(np.int32([*parents, -1]), np.append(coefficients, 0))
    return densities[:-1] - densities[-1], state, config.trajectories.values


def test_the_linear_log_density_is_the_gaussian_evidence():
    found, state, values = compute_log_densities("linear", [0, 1, 2], [0, 0, 0])

    def compute_evidence(parents):
        columns = np.column_stack([np.ones(24), values[:-1, [3, *parents]]])
        covariance = 4 * columns @ columns.T + np.eye(24) / state.per_target.noise_precision[3]
        return (
            -(
                np.linalg.slogdet(covariance)[1]
                + values[1:, 3] @ np.linalg.solve(covariance, values[1:, 3])
            )
            / 2
        )

    expected = [compute_evidence([j]) - compute_evidence([]) + state.shared for j in range(3)]
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-2)


@pytest.mark.parametrize("latent", [False, True])
def test_a_log_density_gives_the_conditional_mean_of_a_coefficient(latent):
    model = grn.Model(slab=GroupLassoSlab(), links=InDegreeCap(), self_term=False)
    model = grn.Model(noise=GammaNoise(), observation=Replicates()) if latent else model
    grid = np.linspace(-3, 3, 601)
    densities, state, values = compute_log_densities(model, np.zeros(601, np.int32), grid)
    noise = state.per_target.noise_precision[3]
    if latent:
        column, response, slab = state.per_target.path[0, :-1], state.per_target.path[3, 1:], 0.25
    else:
        column, response, slab = values[:-1, 0] - values[:-1, 0].mean(), values[1:, 3], noise
    expected = noise * column @ response / (noise * column @ column + slab)
    np.testing.assert_allclose(softmax(np.asarray(densities)) @ grid, expected, atol=2e-3)
