"""The correction against a literal reading of its definition, and the paper's experiment."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.cluster.hierarchy import fcluster, linkage

import grn_jax as grn
from benchmarks.common import PAIR
from grn_jax.interference import padding
from grn_jax.posterior.migration import FORMAT_VERSION, VERSION_ATTRIBUTE
from tests.examples import autoregression, sample, with_copy


def from_indicators(on, expression, factors=None):
    """A result with the draws ``on`` of (draw, target, regulator), where every gene regulates."""
    genes = [f"g{gene}" for gene in range(on.shape[1])]
    factors = 1 - np.eye(len(genes)) if factors is None else factors
    order = np.argsort(np.random.default_rng(0).random(on.shape), axis=2)
    parents = np.where(np.take_along_axis(on, order, 2), order, -1)
    pair, coords = ("target", "regulator"), {"target": genes, "regulator": genes}
    bounds = np.column_stack([expression.min(0), expression.max(0)])
    groups = {
        "posterior": {},
        "link_draws": {
            "parents": (("chain", "draw", "target", "slot"), parents[None]),
            "coefficients": (("chain", "draw", "target", "slot"), np.ones((1, *parents.shape))),
        },
        "links": {
            "probability": (("chain", *pair), on.mean(0)[None]),
            "mcse": (pair, 0 * factors.clip(0, 1)),
            "effect": (pair, on.mean(0)),
        },
        "constant_data": {
            "prior_odds": (pair, factors),
            "standardised": (("point", "target"), expression),
            "basis_bounds": (("target", "bound"), bounds),
            "basis_weights": (("target", "function", "spline"), bounds[:, None]),
        },
    }
    return xr.DataTree.from_dict(
        {
            name: xr.Dataset(data, coords, {VERSION_ATTRIBUTE: FORMAT_VERSION, "basis": "splines"})
            for name, data in groups.items()
        }
    )


def literal_conditionals(on, labels, free):
    result = np.full(free.shape, np.nan)
    for target, regulator in np.argwhere(free):
        others = free[target] & (labels == labels[regulator])
        others[regulator] = False
        given = ~on[:, target, others].any(1)
        if others.any() and given.sum() >= 100:
            result[target, regulator] = on[given, target, regulator].mean()
    return result


def as_matrix(edges, column, genes):
    names = [f"g{gene}" for gene in range(genes)]
    return (
        edges.pivot(index="target", columns="regulator", values=column).loc[names, names].to_numpy()
    )


@pytest.mark.device
@pytest.mark.parametrize(("seed", "block_size"), [(0, 1), (1, 1), (2, 1), (3, 11)])
def test_scan_and_conditionals_follow_the_definition(seed, block_size, monkeypatch):
    monkeypatch.setattr("grn_jax.interference.network.choose_block_size", lambda: block_size)
    rng, genes = np.random.default_rng(seed), 12
    family = rng.integers(0, 3, genes)
    expression = rng.normal(size=(40, 3))[:, family] * rng.choice([-1, 1], genes)
    expression += rng.normal(size=(40, genes)) * rng.uniform(0.05, 0.7, genes)
    # Each target takes one parent from one family in most draws, so that its members compete.
    appeal = rng.dirichlet(np.ones(genes), genes) * (family == rng.integers(0, 3, (genes, 1)))
    winner = (np.log(appeal + 1e-9) + rng.gumbel(size=(700, genes, genes))).argmax(2)
    on = (winner[..., None] == np.arange(genes)) | (rng.random((700, genes, genes)) < 0.04)
    factors = rng.choice([0, 1, np.inf], (genes, genes), p=[0.05, 0.9, 0.05])
    np.fill_diagonal(factors, 0)
    on, free = (on | np.isinf(factors)) & (factors > 0), factors == 1
    network = grn.correct_interference(from_indicators(on, expression, factors), threshold=0.58)

    tree = linkage(1 - np.abs(np.corrcoef(expression.T))[np.triu_indices(genes, 1)], "complete")
    heights = [0, *tree[tree[:, 2] < 0.3, 2]]
    assert set(network.threshold_scan["threshold"]) == {0.4, 0.55, 0.58, 0.6, 0.65, 0.7}
    states = [fcluster(tree, height, "distance") for height in heights]
    conditionals = [literal_conditionals(on, labels, free) for labels in states]
    for threshold, scan in network.threshold_scan.groupby("threshold"):
        alpha = free & (on.mean(0) >= threshold)
        betas = [(on.mean(0) < threshold) & (given >= threshold) for given in conditionals]
        scores = [(beta / np.bincount(s)[s]).sum() for beta, s in zip(betas, states, strict=True)]
        np.testing.assert_allclose(scan["omega"], 1 - np.array(heights))
        np.testing.assert_allclose(scan["score"], scores, atol=1e-9)
        assert list(scan["links"]) == [(beta | alpha).sum() for beta in betas]
        if threshold == 0.58:
            best = np.argmax(np.round(scores, 9))
            assert scores[best] > 0
            assert network.omega == pytest.approx(1 - heights[best])
            assert ((as_matrix(network.edges, "link_type", genes) == "beta") == betas[best]).all()
    corrected = np.where(factors > 0, np.fmax(on.mean(0), conditionals[best]), np.nan)
    np.testing.assert_allclose(as_matrix(network.edges, "corrected_probability", genes), corrected)
    labels = network.clusters.set_index("regulator")["cluster"][[f"g{g}" for g in range(genes)]]
    assert (pd.factorize(labels)[0] == pd.factorize(states[best])[0]).all()


def twin_network(*by_target, repeat=1):
    """g0 and g1 are twins. Each target has counts of draws with (neither, g0, g1, both)."""
    genes = 2 + len(by_target)
    rng = np.random.default_rng(0)
    on = np.zeros((sum(by_target[0]), genes, genes), bool)
    for target, counts in enumerate(by_target, 2):
        states = np.repeat([[0, 0], [1, 0], [0, 1], [1, 1]], counts, axis=0)
        on[:, target, :2] = rng.permutation(states)
    expression = rng.normal(size=(200, genes))
    expression[:, 1] = expression[:, 0]
    return grn.correct_interference(from_indicators(on.repeat(repeat, 0), expression))


def test_target_classes_weights_and_synergy():
    network = twin_network(
        (0, 500, 500, 0),
        (20, 800, 180, 0),
        (300, 500, 200, 0),
        (150, 830, 20, 0),
        (300, 20, 20, 660),
        (0, 901, 99, 0),
    )
    assert dict(network.target_classes[["target", "class"]].to_numpy()) == {
        "g2": "complete beta",
        "g3": "mixed alpha/beta",
        "g4": "partial beta",
        "g5": "sole alpha",
        "g6": "sole alpha",
        "g7": "sole alpha",
    }
    edges = network.edges.set_index(PAIR)
    assert edges.loc[("g0", "g4"), "relative_weight"] == pytest.approx(5 / 7)
    assert edges.loc[("g1", "g7"), "conditioning_draws"] == 99
    assert edges.loc[("g1", "g7"), "corrected_probability"] == pytest.approx(0.099)
    assert np.isnan(edges.loc[("g0", "g1"), "conditional_probability"])
    assert network.synergy.to_numpy().tolist() == [["g6", "g0", "g1", 20 / 320, 20 / 320, True]]


def test_intervals_follow_the_effective_number_of_draws():
    def width(repeat):
        link = twin_network((300, 500, 200, 0), repeat=repeat).edges.set_index(PAIR).loc["g0", "g2"]
        assert link["conditional_low"] < 5 / 8 < link["conditional_high"]
        return link["conditional_high"] - link["conditional_low"]

    binomial = 2 * 1.645 * np.sqrt(5 / 8 * 3 / 8 / 800)
    assert width(1) == pytest.approx(binomial, rel=0.3)
    assert width(20) == pytest.approx(binomial, rel=0.3)


def test_without_interference_nothing_is_clustered():
    network = twin_network((900, 50, 50, 0))
    assert (network.omega, len(network.links), network.clusters["size"].max()) == (1, 0, 1)


def test_a_single_regulator_needs_no_correction(simulation):
    edges = grn.infer(simulation.data, "linear", regulators=["G3"], draws=20, progress=False).edges
    assert edges["corrected_probability"].equals(edges["probability"])


def test_the_duplicate_regulator_experiment():
    simulation = grn.simulate(genes=70, regulators=14, series=1, times=30, look_alikes=0, seed=3)
    frame, regulators = simulation.data.to_frame(), simulation.regulators
    gene = simulation.network["regulator"].value_counts().idxmax()
    alone = grn.edge_table(sample(frame, regulators=regulators, draws=400))
    idata = sample(with_copy(frame, gene=gene), regulators=[*regulators, "copy"], draws=400)
    edges = grn.correct_interference(idata).edges
    rho = float(idata["posterior"]["rho"].mean())

    before = alone[alone["regulator"] == gene].set_index("target")["probability"]
    strong = before.index[before > 0.95]
    assert len(strong) >= 4
    for twin in gene, "copy":
        after = edges[edges["regulator"] == twin].set_index("target").loc[before.index]
        marginal, conditional = after["probability"], after["conditional_probability"]
        np.testing.assert_allclose(marginal[strong], before[strong] / 2, atol=0.06)
        np.testing.assert_allclose(conditional, before, atol=0.06)
        np.testing.assert_allclose(conditional, (1 - rho) * marginal / (1 - marginal), atol=0.07)
        assert (after.loc[strong, "link_type"] == "beta").all()


def test_padding_changes_no_result(monkeypatch, idata, network):
    monkeypatch.setattr(padding, "_MOST_PADDED_VALUES", 0)
    unpadded = grn.correct_interference(idata)
    assert network.edges["conditional_probability"].notna().any()
    for table in "edges", "threshold_scan", "synergy":
        pd.testing.assert_frame_equal(getattr(network, table), getattr(unpadded, table))


def test_a_beta_link_has_the_sign_of_the_draws_without_its_copy():
    idata = sample(with_copy(autoregression(0), jitter=0.1), chains=4, draws=500)
    edges = grn.correct_interference(idata).edges.set_index(PAIR)
    links = edges.loc[[("g0", "g1"), ("g0", "g2")]]
    assert list(links["link_type"]) == ["beta", "beta"]
    assert list(links["sign"]) == [1, -1]
