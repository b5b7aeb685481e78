"""What the kinetic model fits to the data, and what it then reports."""

import numpy as np
import pandas as pd
import pytest

import grn_jax as grn
from benchmarks.uncoupled import FAMILIES, uncoupled
from grn_jax.backend.layout import DeviceLayout
from grn_jax.data.candidates import find_candidates
from grn_jax.features.filters import apply_decay_filter, apply_protein_filter, build_clock
from grn_jax.models import kinetics
from grn_jax.samplers.common.visits import reallocate_visits
from grn_jax.samplers.kinetic.calibration import choose_likelihood_power, choose_protein_lag
from grn_jax.samplers.kinetic.data import MAX_SERIES_LENGTH
from grn_jax.samplers.protocol import Partitioned
from tests.examples import probabilities, sample, thorough

CLOCK = build_clock(np.repeat(np.arange(4), 20), np.tile(np.arange(20.0), 4))


def simulate_cascade(lag, rate=1.1):
    """Five regulators, of which the first has seven targets and the others two each."""
    rng = np.random.default_rng(0)
    regulators = apply_decay_filter(rng.normal(size=(80, 5)), CLOCK, 1.0)
    parents = np.array([0] * 7 + [1, 2, 3, 4] * 2)
    proteins = apply_decay_filter(regulators, CLOCK, 1 / lag)
    targets = apply_decay_filter(proteins[:, parents], CLOCK, rate)
    values = np.hstack(
        [regulators, targets / targets.std(0) + 0.3 * rng.normal(size=targets.shape)]
    )
    return (values - values.mean(0)) / values.std(0), parents


@pytest.mark.parametrize(
    ("lag", "rate", "expected"), [(0.05, 20, kinetics.SHORT_LAG), (1, 1.1, kinetics.LONG_LAG)]
)
def test_the_evidence_finds_the_protein_lag(lag, rate, expected):
    genes = tuple(f"g{gene}" for gene in range(20))
    candidates = find_candidates(genes, regulators=genes[:5])
    assert choose_protein_lag(simulate_cascade(lag, rate)[0], CLOCK, candidates) == expected


def test_the_likelihood_power_falls_where_a_hidden_cause_moves_all_genes():
    rng = np.random.default_rng(0)
    independent = rng.normal(size=(80, 50)).cumsum(0)
    shared = independent + rng.normal(size=(80, 1)).cumsum(0)
    assert choose_likelihood_power(independent, CLOCK) == pytest.approx(76 / 106, abs=0.02)
    assert choose_likelihood_power(shared, CLOCK) == kinetics.MIN_LIKELIHOOD_POWER


def test_a_default_run_finds_the_planted_network_its_hub_and_its_half_lives():
    values, parents = simulate_cascade(lag=0.8)
    frame = (
        pd.DataFrame(values)
        .add_prefix("g")
        .assign(time=10 * CLOCK.elapsed, series=np.arange(80) // 20)
    )
    first, second = (
        sample(frame, "kinetic", regulators=frame.columns[:5], seed=seed) for seed in (0, 1)
    )
    expected = np.vstack([np.zeros((5, 5)), np.eye(5)[parents]])
    assert first["posterior"].stopped_by == "precision"
    np.testing.assert_array_equal(probabilities(first) > 0.55, expected)
    assert np.abs(probabilities(first) - probabilities(second)).max() < 0.1
    assert first["kinetic"]["hub_rate"].argmax("regulator") == 0
    half_life = first["posterior"]["half_life"][..., 5:].median()
    assert 0.6 < half_life / (10 * np.log(2) / 1.1) < 1.7


@pytest.mark.parametrize(
    "family", [name if name == "rhythms" else thorough(name) for name in FAMILIES]
)
def test_uncoupled_genes_get_no_confident_link(family):
    probability = probabilities(
        sample(uncoupled(family, 100, times=24), "kinetic", chains=2, draws=100)
    )
    assert (probability >= 0.55).sum() <= 3
    assert probability.max() < 0.9


def test_visits_go_to_imprecise_targets_within_a_budget():
    parameters = Partitioned({"visit_count": np.array([1] * 50 + [0])}, {})
    layout = DeviceLayout((None,), False, 4, 1, 51)
    needed = np.array([1e6, 20] + [-3] * 48 + [np.nan])
    counts = reallocate_visits(parameters, needed, layout).per_target["visit_count"]
    assert counts.tolist() == [128, 20] + [1] * 48 + [0]
    counts = reallocate_visits(parameters, np.full(51, 1e6), layout).per_target["visit_count"]
    assert counts.max() == 3


def test_a_series_past_the_limit_is_refused():
    frame = pd.DataFrame(
        np.random.default_rng(0).normal(size=(MAX_SERIES_LENGTH + 1, 3))
    ).add_prefix("g")
    with pytest.raises(grn.InputError, match="1,001 times"):
        sample(frame.assign(time=frame.index), "kinetic")


def test_an_autoregression_with_near_copies_gets_the_delay_and_its_links():
    data, gold, regulators = grn.simulate(genes=8, regulators=4, seed=1)
    idata = grn.sample(data, "kinetic", regulators=regulators, progress=False)
    assert idata["kinetic"].attrs["protein_delay"] == 1
    assert grn.score(idata, gold).aupr > 0.95


def test_a_delay_interpolates_within_each_series():
    clock = build_clock(np.array([0, 0, 0, 0, 1, 1]), np.array([0.0, 1, 2, 4, 0, 1]))
    values = np.array([[1.0], [2], [4], [8], [16], [32]])
    delayed = apply_protein_filter(values, clock, 1e-9, 1.0)
    np.testing.assert_allclose(delayed[:, 0], [1, 1, 2, 6, 16, 16], atol=1e-6)


def test_replicated_steady_states_count_once():
    rng, kinds = np.random.default_rng(0), np.repeat([0, 1], [80, 60])
    clock = build_clock(np.r_[[-1] * 80, :60], np.r_[:80, [0.0] * 60], kinds)
    values = np.vstack([rng.normal(size=(80, 200)), rng.normal(size=(20, 200)).repeat(3, 0)])
    assert choose_likelihood_power(values, clock) == pytest.approx(1 / 3, abs=0.03)
