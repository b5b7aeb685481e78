"""The spline and lasso models against quadrature, a plain Gibbs scan and GRENITS."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

import grn_jax as grn
from benchmarks import plain_gibbs
from benchmarks.common import PAIR, reference_case
from grn_jax.models import (
    PRESETS,
    BSplineBasis,
    FlatPrior,
    GammaNoise,
    GroupLassoSlab,
    InDegreeCap,
    NormalSlab,
    PenalisedSlab,
    SharedRate,
)
from grn_jax.moves import slabs
from grn_jax.samplers.additive import data as additive_data
from grn_jax.samplers.common import exact
from tests.examples import autoregression, probabilities, sample, thorough, with_copy
from tests.samplers.additive.quadrature import exact_links, log_evidence, scale_nodes

pytestmark = pytest.mark.filterwarnings("ignore:Stopped at the limit")

FIXED = GroupLassoSlab(shrinkage=2.5, learn=False)
GROUP_LASSO = replace(PRESETS["group-lasso"], slab=FIXED, links=InDegreeCap(2))
ROUGH = replace(PRESETS["pspline"], slab=PenalisedSlab(largest=30, shape=1, self_shape=3))


def make_curved_table(genes, times=24, bend=0.9):
    frame = autoregression(3, genes=genes, times=times, noise=1.2)
    return frame.assign(g2=frame["g2"] + bend * frame["g0"].shift(fill_value=0) ** 2)


def untidy(genes):
    frame = make_curved_table(genes, times=32)
    frame["time"] = np.cumsum(np.random.default_rng(0).choice([0.5, 1, 1, 1.5], len(frame)))
    frame.loc[[4, 5, 11, 20], "g1"] = np.nan
    return frame


CASES = {
    "group-lasso": (make_curved_table(4), GROUP_LASSO, []),
    "group-lasso, exact copy": (with_copy(make_curved_table(3)), GROUP_LASSO, []),
    "group-lasso, untidy and forced": (
        untidy(4),
        replace(GROUP_LASSO, links=InDegreeCap(1)),
        [(0, 1)],
    ),
    "group-lasso, self term and shared rate": (
        make_curved_table(3),
        replace(GROUP_LASSO, links=SharedRate(), self_term=True, intercept_scale=0.5),
        [],
    ),
    "group-lasso-flat": (untidy(3), replace(GROUP_LASSO, links=FlatPrior(0.4)), []),
    "lasso": (make_curved_table(4), replace(PRESETS["lasso"], slab=FIXED), []),
    "pspline": (make_curved_table(3, times=30, bend=0.5), PRESETS["pspline"], []),
    "pspline, rough": (untidy(3)[:16], ROUGH, []),
    "pspline, flat": (make_curved_table(3), replace(ROUGH, links=FlatPrior(), self_term=False), []),
    "lasso, more candidates than the joint move lists": (
        make_curved_table(10),
        replace(PRESETS["lasso"], slab=FIXED, links=InDegreeCap(2)),
        [],
    ),
    "normal splines": (
        make_curved_table(5),
        grn.Model(BSplineBasis(5), NormalSlab(0.8), noise=GammaNoise(2, 1)),
        [],
    ),
    "linear, cap": (
        make_curved_table(6),
        grn.Model(links=InDegreeCap(2), self_term=False, intercept_scale=np.inf),
        [],
    ),
}
VARIANTS = (
    "pspline, rough",
    "pspline, flat",
    "group-lasso, self term and shared rate",
    "group-lasso, untidy and forced",
    "lasso, more candidates than the joint move lists",
    "normal splines",
    "group-lasso, exact copy",
    "linear, cap",
)


@cache
def compute_exact_probabilities(case):
    return exact_links(*CASES[case])


def find_largest_error(case, **options):
    frame, model, forced = CASES[case]
    idata = sample(frame, model, force_on=[(f"g{j}", f"g{i}") for j, i in forced], **options)
    expected = compute_exact_probabilities(case)
    assert ((expected > 0.1) & (expected < 0.9)).any()
    return np.abs(probabilities(idata) - expected).max()


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(case, marks=[pytest.mark.device] * (case in PRESETS))
        if case not in VARIANTS
        else thorough(case)
        for case in CASES
    ],
)
def test_matches_quadrature(case):
    assert find_largest_error(case, max_draws=1200) < 0.025


@pytest.mark.parametrize("case", ["group-lasso, exact copy", "group-lasso-flat", "pspline, rough"])
@pytest.mark.thorough
def test_the_moves_of_one_group_match_quadrature_on_their_own(case, monkeypatch):
    """On so few regulators, the joint move would hide their faults."""
    monkeypatch.setattr(additive_data, "choose_joint_period", lambda _: 10**9)
    assert find_largest_error(case, draws=8000) < 0.025


@pytest.mark.thorough
@pytest.mark.parametrize("case", ["group-lasso, untidy and forced", "pspline, flat"])
@pytest.mark.usefixtures("vectorized_layout")
def test_the_vectorized_layout_matches_quadrature(case, draws, monkeypatch):
    monkeypatch.setattr(additive_data, "choose_joint_period", lambda _: 20)
    assert find_largest_error(case, chains=8, warmup=30, draws=draws) < 0.04


@pytest.mark.parametrize(
    ("case", "name", "broken"),
    [
        ("lasso", "GROUP_LASSO", {"follows_noise": False}),
        ("group-lasso", "GROUP_LASSO", {"update": lambda *given: 2 * slabs._update_lasso(*given)}),
        (
            "group-lasso-flat",
            "GROUP_LASSO",
            {"sample_prior": lambda *given: slabs._sample_lasso_prior(*given) / 2},
        ),
        (
            "pspline, rough",
            "PENALISED",
            {"log_weight": lambda *_: 0.0},
        ),
    ],
)
@pytest.mark.thorough
def test_the_check_fails_for_a_broken_kernel(case, name, broken, monkeypatch):
    monkeypatch.setattr(slabs, name, getattr(slabs, name)._replace(**broken))
    assert find_largest_error(case, draws=300) > 0.025


@pytest.mark.thorough
def test_the_joint_move_matches_quadrature_on_its_own(monkeypatch):
    """The slot moves would hide a fault in the weight of its random list."""
    monkeypatch.setattr(additive_data, "MOVE_COUNT", 0)
    assert (
        find_largest_error("lasso, more candidates than the joint move lists", draws=1500) < 0.025
    )


@pytest.mark.thorough
def test_a_full_buffer_changes_no_draw(monkeypatch):
    frame, options = (
        autoregression(7, genes=8, times=60),
        {"chains": 2, "warmup": 40, "draws": 40, "dtype": "float64"},
    )
    large_buffer = sample(frame, "pspline", **options)
    monkeypatch.setattr(exact, "INITIAL_SLOT_COUNT", 1)
    grown = sample(frame, "pspline", **options)
    assert 1 < grown["posterior"].slots < large_buffer["posterior"].slots
    np.testing.assert_array_equal(grown["link_draws/parents"], large_buffer["link_draws/parents"])


@pytest.mark.parametrize(
    ("name", "functions", "cap"), [("group-lasso", 13, 5), ("group-lasso-flat", 13, None)]
)
@pytest.mark.thorough
def test_agrees_with_the_papers_plain_scan(name, functions, cap):
    frame = make_curved_table(8, times=40)
    idata = sample(frame, name, draws=400)
    bases, responses = plain_gibbs.regression_data(frame.to_numpy()[:, 1:], np.ones(40), functions)
    shrinkage = float(idata["links"]["shrinkage"][2])
    rng = np.random.default_rng(0)
    plain = plain_gibbs.sample_target(
        bases[:2] + bases[3:], responses[2], 14_000, rng, cap=cap, shrinkage=shrinkage
    )
    np.testing.assert_allclose(np.delete(probabilities(idata)[2], 2), plain, atol=0.06)


def test_em_finds_the_shrinkage_of_the_largest_evidence():
    frame = make_curved_table(3, times=80)
    model = replace(PRESETS["group-lasso"], links=InDegreeCap(1))
    forced = [("g0", "g2"), ("g1", "g2")]
    idata = sample(frame, model, force_on=forced, chains=4, draws=10)
    found = float(idata["links"]["shrinkage"][2])

    bases, responses = plain_gibbs.regression_data(frame.to_numpy()[:, 1:], np.ones(80), 13)

    def evidence(shrinkage):
        nodes = scale_nodes(GroupLassoSlab(shrinkage), 13, False)
        terms = [[(x @ prior @ x.T, weight) for prior, weight in nodes] for x in bases[:2]]
        return log_evidence(model, terms, responses[2], np.ones(79))

    assert abs(np.log(found)) > 0.3
    assert evidence(found) > max(evidence(found * 1.25), evidence(found / 1.25))


@pytest.mark.thorough
def test_pspline_finds_the_strong_links_of_grenits(shared):
    reference = pd.read_csv(shared / "reference" / "clock.pspline.tsv", sep="\t")
    edges = grn.edge_table(sample(reference_case("clock")[0], "pspline", draws=500))
    both = edges.merge(reference, on=PAIR)
    strong, absent = both["chain1"] > 0.95, both["chain1"] < 0.05
    assert strong.sum() == 8
    assert both.loc[strong, "probability"].min() > 0.9
    assert both.loc[absent, "probability"].max() < 0.1


@pytest.mark.thorough
@pytest.mark.parametrize(
    "model", ["pspline", "lasso", "group-lasso", "group-lasso-flat", "latent", "linear-student"]
)
@pytest.mark.parametrize("times", [3, 14])
def test_ties_and_few_times_give_a_valid_result(model, times):
    frame = with_copy(autoregression(0, genes=3, times=times))
    if times > 3:
        frame = frame.assign(binary=np.arange(times) % 2, steps=np.arange(times) // 5)
        frame["outlier"] = frame["g1"].where(frame["time"] != 4, 1e9)
    network = grn.infer(frame, model, chains=4, warmup=50, draws=50, progress=False)
    assert len(network.edges) == (frame.shape[1] - 1) * (frame.shape[1] - 2)
    assert np.isfinite(network.edges[["mcse", "effect", "corrected_probability"]]).all(axis=None)
    assert network.edges["probability"].between(0, 1).all()
    assert all(np.isfinite(trace).all() for trace in network.idata["posterior"].values())


@pytest.mark.parametrize(
    "build",
    [
        lambda: grn.Model(slab=PenalisedSlab()),
        lambda: grn.Model(links=NormalSlab()),
        lambda: grn.Model(intercept_scale=0),
        lambda: BSplineBasis(3),
        lambda: InDegreeCap(0),
        lambda: FlatPrior(1),
        lambda: GroupLassoSlab(bounds=(2, 1)),
        lambda: GammaNoise(rate=float("nan")),
    ],
)
def test_impossible_models_are_refused(build):
    with pytest.raises(grn.InputError, match="needs"):
        build()
