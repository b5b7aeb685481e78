"""Predictions and rankings on a fit of known kinetics, from Python and from the command line."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import grn_jax as grn
from grn_jax.data.kinetics import (
    compute_true_responses,
    sample_hill_network,
    simulate_knockout_panel,
)
from grn_jax.posterior.containers import datasets
from grn_jax.prediction.units import get_units
from tests.examples import HALF_LIVES, renamed, simulate_relaxation
from tests.test_cli import run  # noqa: F401

COLUMNS = ["gene", "baseline", "predicted", "low", "high", "probability_up", "change"]


def predict(*arguments, **options):
    return grn.predict_response(*arguments, **options).set_index("gene")


def test_a_held_regulator_moves_its_targets_by_their_slopes(kinetic_network):
    table = predict(kinetic_network, expression={"R1": 1.5, "R2": -1})
    assert [table.index.name, *table] == COLUMNS
    assert table.loc["R1", ["predicted", "low", "high"]].tolist() == pytest.approx([1.5] * 3)
    first, second = table["change"][["R1", "R2"]]
    expected = pd.Series({"slow": first, "fast": first, "repressed": -second, "pulsed": second})
    targets = table.loc[expected.index]
    np.testing.assert_allclose(targets["change"], expected, rtol=0.2)
    assert (targets["baseline"] + expected).between(targets["low"], targets["high"]).all()
    np.testing.assert_allclose(targets["probability_up"], expected > 0, atol=0.05)
    np.testing.assert_allclose(table["change"]["lit"], 0, atol=0.05)
    np.testing.assert_allclose(table["probability_up"]["lit"], 0.5, atol=0.1)


def test_a_curved_response_rises_in_both_directions(kinetic_network):
    for value in -1.5, 1.5:
        table = predict(kinetic_network, expression={"R3": value})
        expected = 3 * (np.hypot(1, value) - np.hypot(1, table["baseline"]["R3"]))
        assert table["change"]["curved"] == pytest.approx(expected, rel=0.3)


def test_an_input_acts_at_its_targets_decay_rate(kinetic_network):
    times = np.array([0, 15, 30, 60, 600])
    on, off = (
        predict(kinetic_network, inputs={"light": value}, times=times).loc["lit"]
        for value in (1, 0)
    )
    assert on["time"].tolist() == times.tolist()
    expected = 2 * (1 - 0.5 ** (times / HALF_LIVES["lit"]))
    np.testing.assert_allclose(on["predicted"].to_numpy() - off["predicted"], expected, atol=0.2)


def test_each_series_starts_from_its_own_path(kinetic_network):
    truth = simulate_relaxation()[1].query("time in [0, 300, 900]").set_index(["series", "time"])
    table = (
        grn.predict_response(
            kinetic_network, expression={"R1": 2}, times=[0, 300, 900], series=["a", "c"]
        )
        .set_index(["gene", "series", "time"])
        .sort_index()
    )
    np.testing.assert_allclose(table["baseline"]["slow"], truth["slow"][["a", "c"]], atol=0.25)
    # The drive R1 is then constant. In series c, the gene fast is knocked out.
    np.testing.assert_allclose(table["predicted"]["fast", "a"][1:], 2, atol=0.4)
    assert not table["change"]["fast", "c"].any()


def test_the_kinds_of_perturbation_are_ordered(kinetic_network):
    tables = [
        predict(kinetic_network, **{kind: "R1"})
        for kind in ("knockout", "knockdown", "overexpress")
    ]
    out, down, up = (table["change"] for table in tables)
    # Signed values are logarithms.
    assert down["R1"] == pytest.approx(-1)
    assert out["slow"] < down["slow"] < 0 < up["slow"]
    assert tables[0].equals(predict(kinetic_network, ["r1"]))


def test_an_activity_is_set_by_its_knockout_but_follows_no_transcript(kinetic_network):
    groups = datasets(kinetic_network)
    groups["kinetic"] = groups["kinetic"].assign(has_activity=("regulator", [1, 0, 0]))
    # Every draw gets the link R2 -> R1.
    groups["link_draws"] = links = groups["link_draws"].copy(deep=True)
    links["parents"][:, :, 0, 0], links["coefficients"][:, :, 0, 0] = 1, [1, 0, 0]
    result = xr.DataTree.from_dict(groups)
    upstream = predict(result, "R2")["change"]
    assert upstream["R1"] < -1
    assert abs(upstream["slow"]) < 0.1
    assert predict(result, "R1")["change"]["slow"] < -2


@pytest.mark.parametrize("transform", ["counts", "sqrt", "log"])
def test_units_invert_each_transform(released_runs, transform):
    result = grn.load(released_runs / f"{transform}.nc")
    units, standardised = (
        get_units(result),
        result["constant_data"]["standardised_samples"].to_numpy(),
    )
    raw = (
        result["observed_data"]["expression"].sel(gene=result["constant_data"]["target"]).to_numpy()
    )
    ratios = np.ma.masked_invalid(units.to_table(standardised) / np.where(raw > 0, raw, np.nan))
    # Counts differ from the table by each sample's depth.
    depths = ratios.mean(1, keepdims=True) if transform == "counts" else 1
    np.testing.assert_allclose((ratios / depths).compressed(), 1, rtol=1e-6)
    np.testing.assert_allclose(
        units.to_standardised(units.to_table(standardised)), standardised, atol=1e-6
    )


def add_rival(network):
    """R3 becomes a copy of R1, and takes its place as a parent of ``slow`` in half of the draws."""
    groups = {name: group.copy(deep=True) for name, group in datasets(network).items()}
    for name, variable in [("kinetic", "protein")] + [
        ("constant_data", name) for name in ("standardised", "basis_weights")
    ]:
        values = groups[name][variable]
        values.loc[{"target": "R3"}] = values.sel(target="R1", drop=True)
    parents = groups["link_draws"]["parents"].to_numpy()[0, :, 3]
    parents[parents == 0] = 2
    groups["links"]["probability"].loc[{"target": "slow", "regulator": ["R1", "R3"]}] = 0.5
    return xr.DataTree.from_dict(groups)


@pytest.fixture(scope="module")
def ranking(kinetic_network):
    return grn.rank_experiments(add_rival(kinetic_network), ["repressed"])


def test_the_best_knockouts_tell_look_alikes_apart(ranking):
    assert ranking["information"].is_monotonic_decreasing
    assert ranking["tells_apart"].tolist() == ["R1 / R3", "R1 / R3", ""]
    assert ranking["information"][1] > ranking["information"][2] + 0.25
    # The target's half-life is 90 minutes.
    assert ranking["best_time"][:2].between(60, 480).all()


def test_the_effect_on_named_genes_is_apart_from_the_information(ranking, kinetic_network):
    last = ranking.iloc[-1]
    assert last["knockout"] == "R2"
    assert last["effect"] > 10 * ranking["effect"][:2].max()
    expected = predict(kinetic_network, "R2")["change"]["repressed"]
    assert last["change_repressed"] == pytest.approx(expected, rel=0.15)
    assert last["responding_genes"] == pytest.approx(2, abs=0.3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Name a perturbation"),
        ({"knockout": "R9"}, "knockout names 'R9'"),
        ({"knockout": "light"}, "no equation"),
        ({"knockout": "R1", "overexpress": "R1"}, "two perturbations"),
        ({"knockdown": {"R1": 0.2}}, "a name or a list"),
        ({"expression": {"R1": np.nan}}, "finite number"),
        ({"expression": {"R1": 1e300}}, "standard deviations"),
        ({"inputs": {"heat": 1}}, "inputs are 'light'"),
        ({"knockout": "R1", "series": "d"}, "not a series"),
        ({"knockout": "R1", "times": [-1]}, "from 0 to 30000"),
        ({"knockout": "R1", "times": np.linspace(0, 1, 30_000)}, "limit is 250,000"),
        ({"knockout": "R1", "level": 1}, "level"),
        ({"knockout": "R1", "seed": -1}, "seed"),
    ],
)
def test_bad_requests_are_refused(kinetic_network, options, message):
    with pytest.raises(grn.InputError, match=message):
        grn.predict_response(kinetic_network, **options)


def test_other_models_and_candidates_are_refused(network, kinetic_network):
    for function in grn.predict_response, grn.rank_experiments:
        with pytest.raises(grn.InputError, match="model kinetic"):
            function(network, "G1")
    with pytest.raises(grn.InputError, match="regulators of this run, but names 'slow'"):
        grn.rank_experiments(kinetic_network, candidates=["R1", "slow"])


def test_the_commands_write_the_tables(run, kinetic_run, kinetic_network):  # noqa: F811
    assert "repressed" in run(f"predict {kinetic_run} --knockout R1,R2 --input light=1 --out a.tsv")
    expected = grn.predict_response(kinetic_network, ["R1", "R2"], inputs={"light": 1})
    pd.testing.assert_frame_equal(pd.read_csv("a.tsv", sep="\t"), expected)
    assert "already exists" in run(f"predict {kinetic_run} --knockout R1 --out a.tsv", 2)
    assert "takes numbers" in run(f"predict {kinetic_run} --knockout R1 --times 1,x", 2)
    edges = kinetic_run / "edges.tsv"
    assert "part of a run" in run(f"rank-experiments {kinetic_run} --out {edges} --overwrite", 2)

    names = ["=1+1", "a,b", *kinetic_network.idata["links"]["target"].to_numpy().tolist()[2:]]
    groups = datasets(kinetic_network)
    groups["observed_data"] = groups["observed_data"].drop_sel(gene="light")
    grn.save(renamed(xr.DataTree.from_dict(groups), names), "odd.nc")
    run("rank-experiments odd.nc --candidates a,b --candidates =1+1 --out b.tsv")
    assert set(pd.read_csv("b.tsv", sep="\t")["knockout"]) == {"'=1+1", "a,b"}


def test_the_plots_show_the_tables(kinetic_network, ranking):
    plt.switch_backend("agg")
    bars = grn.plot.experiments(ranking).patches
    np.testing.assert_allclose([bar.get_width() for bar in bars], ranking["information"])
    table = grn.predict_response(kinetic_network, "R1").replace({"slow": r"$\nope{$"})
    ax = grn.plot.prediction(table, ["fast", r"$\nope{$"])
    ax.figure.canvas.draw()
    np.testing.assert_allclose(ax.collections[1].get_offsets()[:, 0], table["change"][[4, 3]])
    table = grn.predict_response(kinetic_network, "R1", times=[0, 15, 30, 60, 600])
    path = table.query("gene == 'slow'")[["time", "predicted"]]
    np.testing.assert_allclose(grn.plot.prediction(table, "slow").lines[0].get_xydata(), path)
    assert {ax.get_title() for ax in grn.plot.prediction(table)[:3]} == {"R1", "slow", "fast"}
    plt.close("all")


def test_true_responses_are_fixed_points_that_a_panel_measures():
    rng = np.random.default_rng(0)
    network = sample_hill_network(rng, 12, 4, True)
    knockouts = [[], ["G1"], ["G2", "G3"]]
    truth = compute_true_responses(network, knockouts)
    is_intact = [~np.isin(network.genes, genes) for genes in knockouts]
    np.testing.assert_allclose(truth, network.compute_transcription(truth) * is_intact, atol=1e-3)
    panel = simulate_knockout_panel(network, knockouts * 100, rng)
    means = panel.groupby("knockout").mean().loc[["", "G1", "G2,G3"]]
    np.testing.assert_allclose(means, truth, atol=0.04)


@pytest.mark.thorough
@pytest.mark.parametrize("has_time_course", [True, False])
def test_a_panel_predicts_double_knockouts(has_time_course):
    data, _, regulators = grn.simulate_kinetics(genes=20, regulators=6, seed=3)
    rng = np.random.default_rng(3)
    network = sample_hill_network(rng, 20, 6, True)
    panel = simulate_knockout_panel(network, [[]] * 4 + [[gene] for gene in network.genes], rng)
    options = {"regulators": regulators, "chains": 2, "draws": 128, "progress": False}
    result = grn.sample(data if has_time_course else None, knockout_panel=panel, **options)
    pairs = [regulators[index : index + 2] for index in range(5)]
    wild_type, *truths = compute_true_responses(network, [[], *pairs])
    rows = pd.concat(
        predict(result, pair).loc[network.genes].assign(truth=truth, before=wild_type).drop(pair)
        for pair, truth in zip(pairs, truths, strict=True)
    )
    error, unchanged = (
        ((rows[name] - rows["truth"]) ** 2).mean() for name in ("predicted", "before")
    )
    assert error < 0.4 * unchanged
    assert rows["truth"].between(rows["low"], rows["high"]).mean() > 0.7
    assert (predict(result, pairs[0])["predicted"][pairs[0]] == 0).all()
    best_times = grn.rank_experiments(result)["best_time"]
    assert np.isfinite(best_times).all() == has_time_course


@pytest.mark.thorough
def test_an_input_may_be_a_condition_of_the_table(tmp_path):
    table = simulate_relaxation()[0].query("series != 'c' and replicate == 1").drop(columns="light")
    table["lit"] = np.random.default_rng(0).normal(3.0 * (table["series"] == "b"), 0.1)
    table = table.assign(Temperature=table.pop("series").map({"a": 22, "b": 37}))
    options = {"inputs": ["Temperature"], "regulators": ["R1", "R2", "R3"], "chains": 2}
    grn.save(grn.sample(table, **options, draws=100, progress=False), tmp_path / "run.nc")
    result = grn.load(tmp_path / "run.nc")
    series = result["constant_data"]["series"].to_numpy()[0]
    same, other = (predict(result, inputs={"Temperature": x}, series=series) for x in (22, 37))
    np.testing.assert_allclose(same["change"], 0, atol=1e-4)
    assert other["change"]["lit"] > 0.5
