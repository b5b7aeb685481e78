"""The linear model against exact enumeration and against GRENITS."""

import numpy as np
import pandas as pd
import pytest

import grn_jax as grn
from benchmarks.common import PAIR, reference_case
from grn_jax.backend import layout
from grn_jax.models import GammaNoise, NormalSlab, SharedRate
from grn_jax.samplers import linear
from grn_jax.samplers.common import exact as exact_sweep
from tests.examples import autoregression, probabilities, sample, thorough, with_copy
from tests.samplers.enumeration import exact_posterior


def only_together():
    """The target follows the small difference of two regulators, so neither helps alone."""
    frame = with_copy(autoregression(5, times=40), jitter=0.15)
    noise = np.random.default_rng(0).normal(size=len(frame))
    return frame.assign(g5=(frame["copy"] - frame["g0"]).shift(fill_value=0) + 0.1 * noise)


def ragged():
    """Series of unequal length, with uneven times, a long gap, replicates and missing values."""
    rng = np.random.default_rng(0)
    first, second = autoregression(3, times=22), autoregression(3, times=30)[15:]
    first["time"] = np.cumsum(rng.choice([0.5, 1, 1, 1, 1.5, 2], len(first)))
    second = second.assign(time=second["time"] + 5 * (second["time"] > 20))
    repeated = first[::2] + np.append(0, rng.normal(0, 0.2, 6))
    frame = pd.concat(
        [
            first.assign(series="a", replicate=1),
            repeated.assign(series="a", replicate=2),
            second.assign(series="b", replicate=1),
        ],
        ignore_index=True,
    )
    frame.loc[[3, 7, 9, 36, 40], "g1"] = np.nan
    frame.loc[[0, 5, 47], "g0"] = np.nan
    return frame


CASES = {
    "plain": lambda: autoregression(0),
    "short": lambda: autoregression(1, genes=8, times=9),
    "three times": lambda: autoregression(1, genes=4, times=3),
    "near copy": lambda: with_copy(autoregression(2), jitter=0.05),
    "exact copy": lambda: with_copy(autoregression(2)),
    "two exact copies": lambda: with_copy(with_copy(autoregression(4)), name="again"),
    "exact copy, little noise": lambda: with_copy(autoregression(6, times=600, noise=0.003)),
    "only together": only_together,
    "ragged": ragged,
}


@pytest.mark.device
@pytest.mark.parametrize("case", CASES)
def test_default_run_matches_enumeration(case):
    frame = CASES[case]()
    idata, exact = sample(frame), exact_posterior(frame)
    error = np.abs(probabilities(idata) - exact["probability"])
    assert error.max() < 0.03
    assert (error < 6 * idata["links"]["mcse"].to_numpy() + 0.001).all()
    assert idata["posterior"].attrs["stopped_by"] == "precision"


def test_draws_and_effects_match_enumeration():
    frame = ragged()
    factors = np.ones((6, 6))
    factors[:, 5], factors[2, 0], factors[3, 1], factors[3, 2] = 0, np.inf, np.inf, np.inf
    factors[1, 0], factors[4, :3], factors[5, 1] = 0, 30, 0.05
    odds = {(f"g{j}", "g4"): 30 for j in range(3)} | {("g1", "g5"): 0.05}
    idata = sample(
        frame,
        grn.Model(
            slab=NormalSlab(0.7),
            links=SharedRate(1, 3),
            noise=GammaNoise(3, 0.5),
            intercept_scale=0.1,
        ),
        regulators=[f"g{j}" for j in range(5)],
        force_on=[("g0", "g2"), ("g1", "g3"), ("g2", "g3")],
        force_off=[("g0", "g1")],
        prior_odds=odds,
    )
    exact = exact_posterior(frame, factors, slab=0.7, intercept=0.1, noise=(3, 0.5), rho=(1, 3))
    probability, effect = exact["probability"][:, :5], exact["effect"][:, :5]
    np.testing.assert_allclose(probabilities(idata), probability, atol=0.01)
    np.testing.assert_allclose(idata["links"]["effect"], effect, atol=0.02)
    for name in "intercept", "self_coefficient", "noise_precision", "rho":
        mean = idata["posterior"][name].mean(("chain", "draw"))
        np.testing.assert_allclose(mean, exact[name], atol=0.01, rtol=0.02)
    dense = grn.link_traces(idata)["posterior"].mean(("chain", "draw"))
    np.testing.assert_allclose(dense["indicator"], probability, atol=0.03)
    np.testing.assert_allclose(dense["coefficient"], probability * effect, atol=0.02)


@pytest.mark.device
@pytest.mark.thorough
@pytest.mark.parametrize("case", ["plain", "near copy", "exact copy"])
def test_float32_agrees_with_float64(case):
    single, double = (sample(CASES[case](), dtype=dtype) for dtype in ("float32", "float64"))
    assert (single["posterior"].dtype, double["posterior"].dtype) == ("float32", "float64")
    np.testing.assert_allclose(probabilities(single), probabilities(double), atol=0.015)


def test_float64_is_used_only_where_float32_would_cancel():
    assert sample(CASES["plain"](), draws=50)["posterior"].dtype == "float32"
    assert sample(CASES["exact copy, little noise"](), draws=50)["posterior"].dtype == "float64"


@pytest.mark.device
@pytest.mark.thorough
def test_a_full_buffer_changes_no_draw(monkeypatch):
    frame = autoregression(7, genes=8, times=60)
    large_buffer = sample(frame, draws=100, dtype="float64")
    monkeypatch.setattr(exact_sweep, "INITIAL_SLOT_COUNT", 1)
    monkeypatch.setattr(linear, "VECTORIZED_SLOT_COUNT", 1)
    grown = sample(frame, draws=100, dtype="float64")
    assert large_buffer["link_draws"].sizes["slot"] > 3
    assert 1 < grown["posterior"].slots != large_buffer["posterior"].slots
    np.testing.assert_array_equal(
        grown["link_draws"]["parents"], large_buffer["link_draws"]["parents"]
    )
    np.testing.assert_allclose(probabilities(grown), probabilities(large_buffer), atol=1e-6)


def test_a_target_may_have_more_parents_than_the_first_buffer():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 24))).add_prefix("g")
    frame["hub"] = frame.iloc[:, :20].sum(axis=1).shift(fill_value=0) + rng.normal(size=300)
    edges = grn.edge_table(sample(frame.assign(time=range(300)), chains=2, draws=50))
    found = edges[(edges["target"] == "hub") & (edges["probability"] > 0.99)]
    assert set(found["regulator"]) == {f"g{gene}" for gene in range(20)}


@pytest.mark.device
@pytest.mark.parametrize("slot_count", [6, thorough(12)], ids=["fused", "cached in two blocks"])
@pytest.mark.usefixtures("vectorized_layout")
def test_the_vectorized_layout_matches_enumeration(slot_count, monkeypatch):
    monkeypatch.setattr(layout, "_VECTORIZED_CPU_BLOCK_BYTES", 500_000)
    monkeypatch.setattr(linear, "VECTORIZED_SLOT_COUNT", slot_count)
    frame = with_copy(autoregression(2, genes=8), jitter=0.05)
    frame.loc[[4, 9], "g2"] = np.nan
    factors = np.ones((9, 9))
    factors[:, 7], factors[3, 1], factors[1, 0], factors[4, 2] = 0, np.inf, 0, 30
    knowledge = {
        "force_on": [("g1", "g3")],
        "force_off": [("g0", "g1")],
        "prior_odds": {("g2", "g4"): 30},
    }
    regulators = frame.columns[1:].drop("g7")
    idata = sample(frame, regulators=regulators, chains=16, warmup=30, draws=250, **knowledge)
    expected = exact_posterior(frame, factors)
    assert idata["posterior"].slots == slot_count
    np.testing.assert_allclose(
        probabilities(idata), np.delete(expected["probability"], 7, 1), atol=0.03
    )
    noise = idata["posterior"]["noise_precision"].mean(("chain", "draw"))
    np.testing.assert_allclose(noise, expected["noise_precision"], rtol=0.03)


@pytest.mark.thorough
@pytest.mark.device
def test_float32_agrees_with_float64_on_many_near_copies():
    """300 regulators in 20 families, with noise just above that which asks for float64."""
    rng = np.random.default_rng(0)
    profiles = rng.normal(size=(61, 20))
    regulators = np.repeat(profiles, 15, 1) + np.geomspace(1e-4, 0.1, 300) * rng.normal(
        size=(61, 300)
    )
    targets = profiles[:-1, :12] - profiles[:-1, 8:] + 0.25 * rng.normal(size=(60, 12))
    frame = (
        pd.DataFrame(np.hstack([regulators[1:], targets])).add_prefix("g").assign(time=range(60))
    )
    names = frame.columns[:300]
    options = {"regulators": names, "chains": 2, "warmup": 30, "draws": 100}
    single, double = (sample(frame, dtype=dtype, **options) for dtype in ("auto", "float64"))
    assert single["posterior"].dtype == "float32"
    difference = (probabilities(single) - probabilities(double))[300:]
    assert probabilities(double)[300:].sum() > 20
    # On the same random numbers, the two runs are closer than their Monte Carlo error.
    assert np.abs(difference).max() < 0.03
    assert (difference**2).sum() < (double["links"]["mcse"][300:] ** 2).sum()


@pytest.mark.parametrize(
    ("case", "draws"),
    [
        ("dream4_10_joined", None),
        thorough("clock", 8000),
        thorough("dream4_100_joined", 300),
        thorough("botrytis_mean", 300),
        thorough("short_series", 600),
    ],
)
def test_agrees_with_grenits(shared, case, draws):
    data, regulators = reference_case(case)
    reference = pd.read_csv(shared / "reference" / f"{case}.linear.tsv", sep="\t")
    edges = grn.edge_table(sample(data, regulators=regulators, draws=draws))
    both = edges.merge(reference, on=PAIR, validate="1:1")
    assert len(both) == len(edges) == len(reference)
    both["difference"] = (both["probability"] - (both["chain1"] + both["chain2"]) / 2) ** 2
    both["expected"] = both["mcse"] ** 2 + (both["chain1"] - both["chain2"]) ** 2 / 4
    assert both["difference"].mean() < 3 * both["expected"].mean()
    # By target too, so that a few stuck targets cannot hide a bias in all the others.
    by_target = both.groupby("target")[["difference", "expected"]].sum()
    assert (by_target["difference"] / by_target["expected"]).median() < 2.5
