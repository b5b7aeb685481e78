"""Whole runs with further evidence."""

import json
import shutil

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import grn_jax as grn
from benchmarks.evidence import simulate_regulons, simulate_unrelated_evidence

REGULONS = simulate_regulons(seed=0, regulator_count=4, targets_each=10)
PAIR = ["regulator", "target"]
PRIOR = REGULONS.network[::2]
SETTINGS = {"regulators": REGULONS.regulators, "chains": 2, "warmup": 60, "progress": False}
EVIDENCE = {
    "steady_states": REGULONS.steady_states,
    "knockout_panel": REGULONS.knockout_panel,
    "prior_network": PRIOR,
}


@pytest.fixture(scope="module")
def run_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("evidence")
    grn.infer(REGULONS.course, out=directory, draws=60, **EVIDENCE, **SETTINGS)
    return directory


def test_all_evidence_finds_the_new_links_and_is_stored(run_directory):
    network = grn.load(run_directory)
    links = network.links.merge(REGULONS.network, on=PAIR, how="outer", suffixes=("", "_true"))
    is_found = links["probability"].notna()
    assert (links["sign"] == links["sign_true"]).mean() > 0.85
    assert links["sign_true"][is_found].notna().mean() > 0.95
    known = pd.read_csv(run_directory / "edges.tsv", sep="\t").query("known")
    assert {*map(tuple, known[PAIR].to_numpy())} == {*map(tuple, PRIOR[PAIR].to_numpy())}

    table = pd.read_csv(run_directory / "activities.tsv", sep="\t")
    adata = grn.to_activity_anndata(network)
    np.testing.assert_allclose(adata.X.T.ravel(), table["activity"], atol=1e-6)
    assert (adata.layers["low"] < adata.X).all()
    assert np.corrcoef(adata.X[: len(REGULONS.course), 1], REGULONS.activities[:, 1])[0, 1] > 0.9
    methods = (run_directory / "methods.txt").read_text()
    assert "30 steady states and 12 samples of a knockout panel" in methods
    assert "4 of the 4 regulators acted through an activity" in methods
    assert (run_directory / "report.html").is_file()

    assert grn.plot.activities(network, "TF1").get_title() == "TF1"
    assert len(grn.plot.trajectories(network, "G0").lines) == 2 * 3
    assert grn.plot.response(network, "TF0", "G0").get_xlabel() == "Activity of TF0"
    plt.close("all")
    paths = grn.path_table(network, ["G0"]).set_index(["series", "time"])["expression"]
    assert np.corrcoef(paths.filter(like="steady"), REGULONS.steady_states["G0"])[0, 1] > 0.9


@pytest.mark.thorough
def test_knocking_out_an_activity_moves_its_targets(run_directory):
    for regulator, target, sign in ("TF0", "G0", -1), ("TF1", "G10", 1):
        prediction = grn.predict_response(run_directory, knockout=[regulator]).set_index("gene")
        assert sign * prediction.loc[target, "change"] > 1


@pytest.mark.thorough
def test_a_run_resumes_with_the_same_evidence_and_no_other(run_directory, tmp_path):
    resumed = {
        "out": shutil.copytree(run_directory, tmp_path / "run"),
        "resume": True,
        "draws": 80,
        **SETTINGS,
    }
    for changed, name in (
        ({"steady_states": REGULONS.steady_states[1:]}, "data"),
        ({"prior_network": PRIOR.assign(sign=-PRIOR["sign"])}, "prior network"),
    ):
        with pytest.raises(grn.InputError, match=f"differs from it in its {name}"):
            grn.infer(REGULONS.course, **EVIDENCE | changed, **resumed)
    assert grn.infer(REGULONS.course, **EVIDENCE, **resumed).source["posterior"].sweeps == 80


@pytest.mark.thorough
def test_a_checkpoint_from_before_activities_resumes_without_them(tmp_path):
    odds = dict.fromkeys(map(tuple, PRIOR[PAIR].to_numpy()), 10)
    expected = grn.infer(REGULONS.course, prior_odds=odds, draws=40, **SETTINGS).edges
    grn.infer(REGULONS.course, prior_odds=odds, out=tmp_path, draws=20, **SETTINGS)
    for draws in 30, 40:
        options = {"out": tmp_path, "resume": True, "draws": draws, **SETTINGS}
        network = grn.infer(REGULONS.course, prior_network=PRIOR, **options)
    assert "has_activity" not in network.source["kinetic"]
    both = network.edges.merge(expected, on=PAIR)
    np.testing.assert_allclose(both["probability_x"], both["probability_y"], atol=0.2)


@pytest.mark.parametrize("option", ["steady_states", "knockout_panel"])
@pytest.mark.thorough
def test_unrelated_genes_without_a_time_course_have_no_link(option, tmp_path):
    evidence = simulate_unrelated_evidence("white_noise", seed=0, gene_count=12)
    settings = SETTINGS | {"regulators": None, "draws": 60, "out": tmp_path}
    network = grn.infer(**{option: evidence[option]}, **settings)
    assert network.edges["probability"].max() < 0.55
    manifest = json.loads((tmp_path / "run_manifest.json").read_text())
    assert {"report.html", "methods.txt"} <= manifest["files"].keys()
    assert "half_lives.tsv" not in manifest["files"]
    with pytest.raises(grn.InputError, match="need a time course"):
        grn.half_life_table(network)
