"""The kinetic kernel against enumeration, at fixed shared parameters."""

from dataclasses import replace
from functools import cache
from itertools import product

import jax
import numpy as np
import pandas as pd
import pytest
from scipy.linalg import null_space
from scipy.special import softmax

from grn_jax.models import PRESETS, GammaNoise, Kinetics, Shifts
from grn_jax.preparation import prepare_run
from grn_jax.samplers import kinetic
from grn_jax.samplers.kinetic import data as kinetic_data
from grn_jax.samplers.kinetic import fitting
from tests.examples import probabilities, sample, thorough
from tests.samplers.kinetic.enumeration import (
    build_covariance,
    build_filter,
    build_link_group,
    enumerate_target,
)

KINETICS = Kinetics(
    (0.3, 1.0, 4.0), (1.0,), (0.0, 4.0), (0.0, 20.0), protein_lag=0.5, likelihood_power=0.6
)
NOISE_PRIOR, LOG_ODDS = (3.0, 0.5), -0.5
MODEL = replace(
    PRESETS["kinetic"],
    observation=KINETICS,
    shifts=Shifts(False, 0),
    noise=GammaNoise(*NOISE_PRIOR),
)
OPTIONS = {
    "regulators": [*"abc"],
    "inputs": "light",
    "knockouts": {"y": "d"},
    "force_on": [("c", "b")],
    "force_off": [("a", "b")],
    "prior_odds": {("b", "e"): 5},
}


def make_table():
    """Two paces, a long gap, replicates, missing values, and a knocked-out series of 36 times."""
    rng = np.random.default_rng(0)
    time = np.concatenate([np.arange(12.0), [30, 31], np.arange(36) / 2])
    values = rng.normal(size=(50, 6)).cumsum(0) * 0.3 + rng.normal(size=(50, 6))
    values[:, 1] += values[:, 0]
    values[1:, 3:5] += 0.3 * values[:-1, :2]
    frame = pd.DataFrame(values, columns=[*"abcde", "light"])
    frame = frame.assign(time=time, series=[*"x" * 14, *"y" * 36], replicate=1)
    frame.loc[[3, 4, 20], "e"] = np.nan
    return pd.concat([frame, frame[:3].assign(replicate=2)])


@pytest.fixture(autouse=True)
def fixed_rates(monkeypatch):
    """Without a warm-up, the other parameters keep their initial values."""
    monkeypatch.setattr(
        fitting, "_compute_rate_log_odds", lambda _, x, *__, **___: np.full_like(x, LOG_ODDS)
    )


@cache
def compute_exact():
    trajectories = prepare_run(make_table(), MODEL, **OPTIONS).trajectories
    elapsed = trajectories.times / 0.5
    protein = build_filter(elapsed, 2.0) @ trajectories.values
    groups = [build_link_group(values) for values in protein.T[:3]]
    groups.append((trajectories.inputs.to_numpy().T, np.array([0.5]), np.zeros(1)))
    log_odds = np.full((5, 4), LOG_ODDS)
    log_odds[[0, 1, 2, 1], [0, 1, 2, 0]], log_odds[1, 2] = -np.inf, np.inf
    log_odds[4, 1] += np.log(5)
    responses = np.where(
        trajectories.observed & ~trajectories.knocked_out, trajectories.values, np.nan
    )
    noise = np.where(np.arange(50) < 3, 0.5, 1)
    results = [
        enumerate_target(response, elapsed, noise, KINETICS, groups, odds, NOISE_PRIOR)
        for response, odds in zip(responses.T, log_odds, strict=True)
    ]
    return tuple(map(np.array, zip(*results, strict=True)))


def check_against_enumeration(draws):
    idata = sample(make_table(), MODEL, chains=8, warmup=0, draws=draws, **OPTIONS)
    probability, levels, noise_precision = compute_exact()
    assert ((probability > 0.2) & (probability < 0.8)).sum() > 4
    np.testing.assert_allclose(probabilities(idata), probability[:, :3], atol=0.025)
    np.testing.assert_allclose(
        idata["kinetic"]["input_probability"][:, 0], probability[:, 3], atol=0.025
    )
    drawn = idata["kinetic"]["level_index"].to_numpy()[..., None] == np.arange(12)
    np.testing.assert_allclose(drawn.mean((0, 1)), levels, atol=0.04)
    np.testing.assert_allclose(
        idata["posterior"]["noise_precision"].mean(("chain", "draw")), noise_precision, rtol=0.04
    )
    return idata


@pytest.mark.device
@pytest.mark.parametrize(
    "max_gram_size", [10**8, thorough(0)], ids=["with Gram matrices", "without"]
)
def test_the_kernel_matches_enumeration(max_gram_size, monkeypatch):
    monkeypatch.setattr(kinetic_data, "MAX_CPU_GRAM_SIZE", max_gram_size)
    check_against_enumeration(draws=2000)


@pytest.mark.thorough
@pytest.mark.usefixtures("vectorized_layout")
def test_the_vectorized_layout_matches_enumeration(monkeypatch):
    monkeypatch.setattr(kinetic, "INITIAL_SLOT_COUNT", 3)
    check_against_enumeration(draws=600)


def test_the_log_density_gives_the_posterior_of_the_levels():
    """For a gene without parents, at the initial noise precision of 3."""
    config = prepare_run(
        make_table().dropna().query("series == 'x'"), MODEL, **OPTIONS | {"knockouts": None}
    )
    data = config.algorithm.prepare_data(config.get_inputs("float32"))
    state, parameters = config.algorithm.init(np.random.default_rng(0), data)

    def compute(level):
        own = state.per_target._replace(level=jax.numpy.full_like(state.per_target.level, level))
        return config.algorithm.log_density(
            *jax.device_put((state._replace(per_target=own), parameters, data))
        )

    found = jax.jit(lambda: jax.lax.map(compute, np.arange(12)))()[:, 0]
    trajectories = config.trajectories
    noise, contrasts = np.where(np.arange(12) < 3, 0.5, 1), null_space(np.ones((1, 12)))
    response, squares = contrasts.T @ trajectories.values[:, 0], []
    for level in product(KINETICS.decay_rates, *KINETICS.variance_grids):
        covariance = contrasts.T @ build_covariance(trajectories.times, noise, level) @ contrasts
        squares.append(response @ np.linalg.solve(covariance, response))
    np.testing.assert_allclose(
        softmax(np.asarray(found)), softmax(-0.6 * 3 * np.array(squares) / 2), atol=1e-3
    )
