"""Known links, activities, single samples and pseudotime."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import grn_jax as grn
from benchmarks.cells import simulate_unrelated_cells
from benchmarks.report import simulate_posterior
from benchmarks.report_results import add_evidence
from grn_jax.data.expression import as_time_course
from grn_jax.output import palette
from grn_jax.output.report.page import write_page
from grn_jax.output.text import describe_network
from tests.output.report.browser import (
    choose_next_option,
    evaluate_graph,
    get_count,
    get_drawn_pairs,
    get_pairs,
    get_rows,
    get_traces,
    save_download,
    set_fragment,
)


@pytest.fixture
def page(open_report, evidence_network):
    return open_report(evidence_network)


def select_link(page, network, regulator, is_known, **view):
    links = network.links
    link = links[(links["regulator"] == regulator) & (links["known"] == is_known)].iloc[0]
    set_fragment(page, regulator=link.regulator, target=link.target, **view)


@pytest.mark.parametrize("device", ["mouse", "keyboard"])
def test_known_and_new_links_are_counted_filtered_and_drawn_apart(page, evidence_network, device):
    links = evidence_network.links
    for status, expected in ("known", links.query("known")), ("new", links.query("~known")):
        choose_next_option(page, "#prior", device)
        assert get_count(page, status) == len(expected) > 0
        assert get_drawn_pairs(page) == get_pairs(expected)
        assert {row[6] for row in get_rows(page)} == {status}
        assert status in page.inner_text("#network-legend")
        widths = evaluate_graph(page, "graph.edges().map(edge => edge.numericStyle('width'))")
        assert set(widths) == {palette.LINK_STYLES[status]["width"]}
    page.fill("#level", "0.9")
    assert get_count(page, "new") == len(links.query("~known and corrected_probability >= 0.9"))


def test_saved_table_terminal_and_plot_mark_known_links(page, evidence_network):
    links = evidence_network.links
    table = pd.read_csv(save_download(page, "#save-tsv"), sep="\t", dtype=str, na_filter=False)
    table = table.rename(columns=str.lower)
    assert get_pairs(table[table["prior"] == "known"]) == get_pairs(links.query("known"))
    has_activity = table["regulator"].isin(grn.activity_table(evidence_network)["regulator"])
    assert list(table["acts through"]) == list(np.where(has_activity, "activity", "transcript"))
    assert f"prior network has {links['known'].sum()} of" in describe_network(evidence_network)
    widths = pd.Series(
        [line.get_linewidth() for line in grn.plot.network(evidence_network).patches]
    )
    assert (widths[::2] == widths[::2].min()).sum() == links["known"].sum()


def test_run_without_prior_network_has_no_such_controls(open_report, odd_network):
    page = open_report(odd_network)
    set_fragment(page, prior="known")
    assert get_drawn_pairs(page) == get_pairs(odd_network.links)
    assert page.locator("#prior, #known-count, #activities, .tag, td.prior").count() == 0


def test_activity_replaces_transcript_in_evidence(page, evidence_network):
    activities = grn.activity_table(evidence_network).query("series == '1'")
    name, other_name = evidence_network.source["constant_data"]["regulator"].to_numpy()[:2]
    select_link(page, evidence_network, name, True, series="1")
    expected = activities[activities["regulator"] == name]
    for trace, column in zip(get_traces(page, "#courses-chart"), ["low", "high", "activity"]):  # noqa: B905
        np.testing.assert_allclose(trace["y"], expected[column], atol=0.03)
    assert page.inner_text("#evidence-title .tag") == "activity"
    assert "estimated partly from this target" in page.inner_text("#evidence-text")
    assert "acts through its activity" in page.inner_text("#network-legend")
    select_link(page, evidence_network, other_name, False)
    get_traces(page, "#residual-chart")  # waits for the chart to be redrawn
    assert "activity" not in page.inner_text("#evidence")
    assert "This link is new" in page.inner_text("#evidence-text")


@pytest.mark.parametrize("device", ["mouse", "keyboard"])
def test_activities_have_bands_and_can_be_chosen(page, evidence_network, device):
    first_name = page.input_value("#activity")
    for control in "#activity", "#activitySeries":
        choose_next_option(page, control, device)
    name, series = page.input_value("#activity"), page.input_value("#activitySeries")
    assert name != first_name
    assert "activity=" in page.url
    table = grn.activity_table(evidence_network).query("regulator == @name", local_dict=locals())
    traces = get_traces(page, "#activity-courses-chart")
    for trace, column in zip(traces[:3], ["low", "high", "activity"], strict=True):
        np.testing.assert_allclose(trace["y"], table[table["series"] == series][column], atol=0.03)
    steady_states = get_traces(page, "#activity-samples-chart")[0]
    expected = table[table["series"].str.startswith("steady")]
    np.testing.assert_allclose(steady_states["y"], expected["activity"], atol=0.03)
    margin = (expected["high"] - expected["activity"]).mean()
    assert steady_states["error_y"]["value"] == pytest.approx(margin, abs=1e-3)
    set_fragment(page, gene=name)
    assert page.input_value("#activity") == name


def test_single_samples_are_no_series_and_have_own_markers(page, evidence_network):
    name = evidence_network.source["constant_data"]["regulator"].to_numpy()[1]
    select_link(page, evidence_network, name, True)
    assert sorted(page.locator("#series option").all_inner_texts()[1:]) == ["Series 1", "Series 2"]
    header = page.inner_text("header p")
    assert "32 samples in 2 series" in header
    assert "4 steady states · 4 knockout-panel samples" in header
    traces = [trace for trace in get_traces(page, "#residual-chart") if trace["showlegend"]]
    assert {trace["name"]: len(trace["x"]) for trace in traces} == {
        "time course": 32,
        "steady state": 4,
        "knockout panel": 3,
        "regulator knocked out": 1,
    }
    assert len({trace["marker"]["symbol"] for trace in traces}) == 4
    assert traces[-1]["text"] == [f"knockout panel 37, {name} knocked out"]


def test_run_without_time_course_has_no_time_chart(open_report):
    idata = add_evidence(simulate_posterior(genes=24, regulators=8, samples=12), single_count=12)
    page = open_report(grn.correct_interference(idata))
    assert page.is_hidden("#courses")
    assert page.is_hidden("#activity-courses")
    assert page.locator("#half-lives").count() == 0
    assert "series" not in page.inner_text("header p")
    assert "step" not in page.inner_text("#residual-caption")
    for chart in "#residual-chart", "#activity-samples-chart":
        assert sum(len(trace.get("text", ())) for trace in get_traces(page, chart)) == 12
    assert [row[1].split()[1] for row in get_rows(page, "#further-analyses")] == [
        "rank-experiments"
    ]


def test_single_cell_run_speaks_of_pseudotime(evidence_network, tmp_path):
    cells, pseudotime = simulate_unrelated_cells("constant", 0, gene_count=4, cell_count=300)
    idata = evidence_network.source.copy()
    notes = as_time_course(cells, pseudotime=pseudotime).notes
    idata["posterior"].attrs["notes"] = json.dumps(notes)
    write_page(replace(evidence_network, source=idata), tmp_path / "report.html", {})
    text = (tmp_path / "report.html").read_text("utf-8")
    assert "32 pools of cells in 2 series" in text
    assert '"timeTitle":"Pseudotime"' in text
    assert "does not measure the stability of RNA" in text
    assert "time unit" not in text
