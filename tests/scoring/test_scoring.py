"""Scores against scikit-learn's and against cases worked by hand."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve

import grn_jax as grn
from benchmarks.common import PAIR
from tests.examples import autoregression, write_run_directory


def table(rows, *columns):
    return pd.DataFrame(rows, columns=[*PAIR, *columns])


@pytest.mark.device
@pytest.mark.parametrize("decimals", [0, 1, 2, 15])
@pytest.mark.parametrize("listed", [1, 0.6])
def test_scores_equal_scikit_learns(decimals, listed):
    rng = np.random.default_rng(decimals)
    pairs = table(permutations("abcdefghijklmnop", 2))
    truth = rng.random(len(pairs)) < 0.2
    values = (0.7 * rng.random(len(pairs)) + 0.3 * truth).round(decimals)
    kept = rng.random(len(pairs)) < listed
    edges = pairs.assign(probability=values)[kept].sample(frac=1, random_state=0)
    scores = grn.score(edges, pairs.assign(value=truth * 1), threshold=0.5)

    ranked, probability = np.where(kept, values, -1), np.where(kept, values, 0)
    precision, recall, cuts = metrics.precision_recall_curve(truth, ranked)
    f = (2 * precision * recall / (precision + recall + 1e-300))[:-1]
    expected = {
        "auroc": metrics.roc_auc_score(truth, ranked),
        "aupr": metrics.average_precision_score(truth, ranked),
        "precision": metrics.precision_score(truth, ranked >= 0.5),
        "recall": metrics.recall_score(truth, ranked >= 0.5),
        "f": metrics.f1_score(truth, ranked >= 0.5),
        "best_f": f[cuts >= 0].max(),
        "brier": metrics.brier_score_loss(truth, probability),
    }
    assert {name: getattr(scores, name) for name in expected} == pytest.approx(expected, abs=1e-12)
    assert metrics.f1_score(truth, ranked >= scores.best_threshold) == pytest.approx(scores.best_f)
    false_rate, true_rate, _ = metrics.roc_curve(truth, ranked, drop_intermediate=False)
    np.testing.assert_allclose(scores.curve["false_positive_rate"], false_rate[1:])
    np.testing.assert_allclose(scores.curve["recall"], true_rate[1:])
    share, mean = calibration_curve(truth, probability, n_bins=10, strategy="uniform")
    np.testing.assert_allclose(scores.calibration["share_true"], share)
    np.testing.assert_allclose(scores.calibration["mean_probability"], mean)


EDGES = table(
    [
        ("a", "a", 1.0, 1.0, 1),
        ("a", "b", 0.9, 0.9, -1),
        ("c", "b", 0.8, 0.8, 1),
        ("a", "c", 0.6, 0.95, -1),
        ("a", "d", 0.6, 0.6, 1),
    ],
    "probability",
    "corrected_probability",
    "effect",
)
GOLD = table([("a", "b", -1), ("a", "c", 1), ("a", "a", 1)], "value")


@pytest.mark.filterwarnings("ignore:.*are not scored")
def test_a_partial_gold_standard_is_scored_on_its_regulators():
    scores = grn.score(EDGES, GOLD)
    assert (scores.pairs, scores.true_links) == (3, 2)
    assert (scores.auroc, scores.early_precision, scores.sign_accuracy) == (0.75, 0.75, 0.5)
    assert scores.calibration_error == pytest.approx((0.1 + 0.2) / 3)
    assert grn.score(EDGES, GOLD, corrected=True).auroc == 1
    assert np.isnan(grn.score(EDGES, GOLD[PAIR]).sign_accuracy)


@pytest.mark.filterwarnings("ignore::grn_jax.InferenceWarning")
def test_a_gold_standard_matches_by_symbol_and_may_lack_signs(tmp_path, monkeypatch):
    data = grn.TimeCourse.from_frame(autoregression(0))
    symbols = tuple(f"Symbol{letter}" for letter in "ABCDEF")
    network = grn.infer(replace(data, symbols=symbols), "linear", progress=False)
    effect = network.edges.set_index(PAIR)["effect"]
    assert effect["g0", "g1"] > 0
    path = tmp_path / "gold.tsv"
    path.write_text(
        "regulator\ttarget\teffect\nSYMBOLA\tSymbolB\trepression\nSymbolA\tSymbolC\tunknown\n"
        "SymbolA\tSymbolD\tunknown\nSymbolA\tg4\tunknown\n"
    )
    expected = grn.score(network, table([("g0", f"g{index}") for index in range(1, 5)]))
    directory = write_run_directory(network, tmp_path / "run")
    monkeypatch.delattr("grn_jax.posterior.containers.read_netcdf")  # it loads all draws
    for result in network, directory:
        scores = grn.score(result, path, threshold=0)
        assert (scores.pairs, scores.auroc) == (5, expected.auroc)
        assert scores.sign_accuracy == 0


def test_links_from_other_regulators_are_counted_or_scored():
    with pytest.warns(grn.InferenceWarning, match="1 of the 4 links.*all_pairs"):
        partial = grn.score(EDGES, GOLD)
    assert (partial.unscored_links, partial.precision, partial.chance_aupr) == (1, 2 / 3, 2 / 3)
    complete = grn.score(EDGES, GOLD, all_pairs=True)
    assert (complete.unscored_links, complete.precision, complete.pairs) == (0, 2 / 4, 12)
    assert complete.chance_aupr == 2 / 12


def test_scores_that_float32_would_tie_stay_apart():
    edges = table(
        [("a", "b", 1 - 1e-12), ("a", "c", 1 - 2e-12), ("a", "d", 1 - 3e-12)], "probability"
    )
    assert grn.score(edges, GOLD).auroc == 1


@pytest.mark.parametrize(("rate", "cutoff"), [(0.05, np.inf), (0.1, 0.9), (0.25, 0.8), (0.3, 0.6)])
def test_the_false_discovery_cutoff_takes_ties_whole(rate, cutoff):
    assert grn.fdr_cutoff(EDGES, rate) == cutoff


@pytest.mark.parametrize(
    ("edges", "gold", "cause"),
    [
        (EDGES, table([("x", "y", 1)], "value"), "no pair in common"),
        (EDGES, GOLD.assign(value=0), "0 links"),
        (pd.concat([EDGES, EDGES[1:]]), GOLD, "'a' -> 'b' twice"),
        (EDGES.assign(probability=np.nan), GOLD, "missing value"),
        (EDGES[PAIR], GOLD, "'probability'"),
    ],
)
def test_unusable_tables_are_named(edges, gold, cause):
    with pytest.raises(grn.InputError, match=cause):
        grn.score(edges, gold)
