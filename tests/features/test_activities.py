"""Activities and knockout scores, on simulations whose truth is known."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.evidence import simulate_regulons
from grn_jax.features.cross_fitting import cross_fit_activities
from grn_jax.features.filters import apply_protein_filter, build_clock
from grn_jax.features.knockouts import compute_knockout_log_odds, shrink_unchanged
from grn_jax.preparation import prepare_run

REGULONS = simulate_regulons(seed=0)
PRIOR = REGULONS.network[::2]


def fit(prior, table=REGULONS.course):
    options = {"regulators": REGULONS.regulators, "prior_network": prior, "transform": "none"}
    config = prepare_run(table, "kinetic", **options)
    trajectories, candidates = config.trajectories, config.candidates
    clock = build_clock(trajectories.series, trajectories.times)
    proteins = apply_protein_filter(trajectories.values[:, candidates.regulators], clock, 0.1, 0)
    return cross_fit_activities(trajectories, clock, candidates, proteins)


def correlate_with_truth(activities):
    pairs = zip(activities.regressors[0].T, REGULONS.activities.T, strict=True)
    return np.array([np.corrcoef(*pair)[0, 1] for pair in pairs])


def test_signed_links_give_signed_activities_with_a_calibrated_band():
    activities = fit(PRIOR)
    assert activities.is_used.all()
    assert correlate_with_truth(activities).min() > 0.9
    assert activities.orientation.tolist() == [1, -1] * 3
    truth = (REGULONS.activities - REGULONS.activities.mean(0)) / REGULONS.activities.std(0)
    coverage = (np.abs(activities.regressors[0] - truth) < 1.645 * activities.deviation).mean()
    assert 0.8 < coverage < 0.98


def test_wrong_and_unsigned_links_do_not_mislead():
    rng = np.random.default_rng(0)
    wrong = PRIOR.assign(regulator=rng.permutation(PRIOR["regulator"]))[::2]
    prior = pd.concat([PRIOR, wrong])[["regulator", "target"]].drop_duplicates()
    assert np.abs(correlate_with_truth(fit(prior))).min() > 0.85


def test_a_shuffled_prior_has_no_support():
    targets = np.random.default_rng(0).permutation(PRIOR["target"])
    activities = fit(PRIOR.assign(target=targets).drop_duplicates(["regulator", "target"]))
    # Among six regulons, one random set of targets can lie mostly in one.
    assert activities.is_used.sum() <= 1
    assert np.median(activities.support) < 0.4 < 0.9 < fit(PRIOR).support.min()


def test_an_informative_transcript_is_kept():
    table = REGULONS.course.assign(**{REGULONS.regulators[0]: REGULONS.activities[:, 0]})
    assert fit(PRIOR, table).is_used.tolist() == [False, *[True] * 5]


def test_a_known_target_does_not_enter_its_own_activities():
    target = PRIOR["target"].iloc[0]
    index = REGULONS.course.columns.drop(["series", "time"]).get_loc(target)
    noise = np.random.default_rng(0).normal(size=len(REGULONS.course))
    before, after = fit(PRIOR), fit(PRIOR, REGULONS.course.assign(**{target: noise}))
    fold = before.folds[index]
    np.testing.assert_allclose(before.regressors[fold], after.regressors[fold], atol=1e-9)
    assert np.abs(before.regressors[0] - after.regressors[0]).max() > 0.1


def test_a_knockout_raises_the_odds_of_the_genes_that_it_changes():
    panel = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 4)), columns=[*"abcd"])
    panel.loc[0, ["a", "b"]] = -8
    knockouts = ["a", "c,d", *[""] * 38]
    config = prepare_run(None, "kinetic", knockout_panel=panel.assign(knockout=knockouts))
    trajectories = config.trajectories
    odds = np.exp(compute_knockout_log_odds(trajectories, np.arange(4)))
    assert odds[1, 0] == pytest.approx(2, rel=0.02)
    assert (odds[2:, 0] < 0.7).all()
    assert (odds[:, 1:] == 1).all()
    shrunk = shrink_unchanged(trajectories)
    np.testing.assert_allclose(shrunk[0, :2], trajectories.values[0, :2], rtol=0.01)
    assert (shrunk[2:].std(0) < 0.5 * trajectories.values[2:].std(0)).all()
