"""Steady states, a knockout panel and cross-fitted regressors, against enumeration."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from grn_jax.features import kinetic as kinetic_features
from grn_jax.features.cross_fitting import Activities
from grn_jax.preparation import prepare_run
from tests.examples import probabilities, sample
from tests.samplers.kinetic.enumeration import build_filter, build_link_group, enumerate_target
from tests.samplers.kinetic.test_kernel import KINETICS, LOG_ODDS, MODEL, NOISE_PRIOR
from tests.samplers.kinetic.test_kernel import fixed_rates as fixed_rates

GENES = [*"abcde"]
STEADY_KINETICS = replace(KINETICS, transient_variances=(0.0,), steady_variances=(0.5, 8.0))
FOLDS = np.array([0, 0, 0, 0, 1], np.int32)


def make_evidence():
    """The steady states lack the gene d, and each table has its own level and noise."""
    rng = np.random.default_rng(1)

    def simulate(count, offset, scale):
        values = rng.normal(size=(count, 5)) * scale
        values[:, 3:] += values[:, :2] * [0.4, -0.5]
        return pd.DataFrame(values + offset, columns=GENES)

    course = simulate(14, 0, 1).assign(time=np.arange(14.0))
    panel = simulate(6, -0.2, 0.8).assign(knockout=["", "a", "d", "a,e", "b", ""])
    steady = simulate(9, 0.3, 1.5).drop(columns="d")
    return course, {"steady_states": steady, "knockout_panel": panel, "regulators": GENES[:3]}


def replace_second_regulator(_trajectories, _clock, _candidates, proteins):
    """b has a repressing activity, whose sign is reversed in the fold of the target e."""
    regressors, is_used = np.array([proteins, proteins * [1, -1, 1]]), np.array([0, 1, 0], bool)
    signs, log_odds = np.array([1.0, -1, 1]), np.zeros((5, 3), np.float32)
    return Activities(regressors, FOLDS, is_used, np.ones(3), signs, np.ones(3), log_odds)


@pytest.mark.device
def test_all_kinds_of_evidence_match_enumeration(monkeypatch):
    monkeypatch.setattr(kinetic_features, "cross_fit_activities", replace_second_regulator)
    course, options = make_evidence()
    options |= {"prior_network": [("b", "e")], "transform": "none"}
    model = replace(MODEL, observation=STEADY_KINETICS)
    trajectories = prepare_run(course, model, **options).trajectories
    kinds = np.repeat([0, 1, 2], [14, 9, 6])
    proteins = build_filter(trajectories.times, 2.0) @ trajectories.values
    responses = np.where(
        trajectories.observed & ~trajectories.knocked_out, trajectories.values, np.nan
    )
    assert np.isnan(responses).sum(0).tolist() == [2, 1, 0, 10, 1]
    log_odds = np.where(np.eye(5, 3), -np.inf, LOG_ODDS)
    log_odds[4, 1] += np.log(10)
    exact = []
    for target, fold in enumerate(FOLDS):
        groups = [build_link_group(proteins[:, j], -1 if j == 1 else 1) for j in range(3)]
        if fold:
            # The basis of fold 0, at the reversed values.
            curves = [
                np.array([np.ones(29), x, np.sqrt(1 + x**2), np.tanh(0.8 * x)])
                for x in (proteins[:, 1], -proteins[:, 1])
            ]
            groups[1] = groups[1][0] @ np.linalg.pinv(curves[0]) @ curves[1], *groups[1][1:]
        given = np.ones(29), STEADY_KINETICS, groups, log_odds[target], NOISE_PRIOR, kinds
        exact.append(enumerate_target(responses[:, target], trajectories.times, *given))
    probability, levels, noise_precision = map(np.array, zip(*exact, strict=True))

    idata = sample(course, model, chains=8, warmup=0, draws=1500, **options)
    assert ((probability > 0.15) & (probability < 0.85)).sum() > 4
    np.testing.assert_allclose(probabilities(idata), probability, atol=0.025)
    drawn = idata["kinetic"]["level_index"].to_numpy()[..., None] == np.arange(12)
    np.testing.assert_allclose(drawn.mean((0, 1)), levels, atol=0.04)
    found = idata["posterior"]["noise_precision"].mean(("chain", "draw"))
    np.testing.assert_allclose(found, noise_precision, rtol=0.04)
