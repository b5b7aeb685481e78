"""Ranked experiments, predicted knockouts, differences and the held-out check."""

import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import grn_jax as grn
from benchmarks.report_results import simulate_analyses
from grn_jax.cli import predict, results
from grn_jax.files.names import (
    COMPARISON_FILE,
    CROSS_VALIDATION_FILE,
    EXPERIMENTS_FILE,
    KNOCKOUTS_FILE,
    REPORT_FILE,
)
from grn_jax.files.run_directory import RunDirectory
from grn_jax.output.analyses import read_analyses, write_analysis, write_experiments
from grn_jax.output.report import analyses as report_analyses
from grn_jax.output.report.blocks import build_interval_bars
from grn_jax.output.report.differences import build_difference_section
from grn_jax.output.report.held_out import build_held_out_section
from tests.examples import write_run_directory
from tests.output.report.browser import PHONE, activate, choose_next_option, get_rows, set_fragment

VISIBLE_PANEL = "#knockouts .choice-panel:not([hidden])"


@pytest.fixture(scope="module")
def analyses(evidence_network):
    return simulate_analyses(evidence_network)


@pytest.fixture
def page(open_report, evidence_network):
    return open_report(evidence_network)


def read_report(directory):
    return RunDirectory(directory).verify_file(REPORT_FILE).read_text("utf-8")


def test_experiments_are_listed_in_order(page, analyses):
    expected, rows = analyses[EXPERIMENTS_FILE], get_rows(page, "#experiments")
    assert [row[0] for row in rows] == list(expected["knockout"])
    np.testing.assert_allclose([float(row[1]) for row in rows], expected["information"], atol=0.05)
    assert [row[3] for row in rows[:2]] == ["2", "steady state"]
    assert [row[5] for row in rows] == list(expected["tells_apart"])
    assert page.locator("#further-analyses").count() == 0


@pytest.mark.parametrize("device", ["mouse", "keyboard"])
def test_knockout_can_be_chosen_and_stays_in_address(page, analyses, device):
    first_rows = get_rows(page, VISIBLE_PANEL)
    choose_next_option(page, "#knockout", device)
    name, table = analyses[EXPERIMENTS_FILE]["knockout"][1], analyses[KNOCKOUTS_FILE]
    expected = table[table["knockout"] == name].set_index("gene").drop(name)
    rows = get_rows(page, VISIBLE_PANEL)
    values = [[float(text) for text in (row[2], *row[3].split(" to "))] for row in rows]
    columns = expected.loc[[row[0] for row in rows], ["predicted", "low", "high"]]
    np.testing.assert_allclose(values, columns, rtol=0.005)
    assert rows[0][0] == expected["change"].abs().idxmax()
    down_count = (expected["probability_up"] <= 0.1).sum()
    assert f"a fall in {down_count}," in page.inner_text(VISIBLE_PANEL)
    page.go_back()
    expect(page.locator("#knockout")).not_to_have_value(name)
    assert get_rows(page, VISIBLE_PANEL) == first_rows
    set_fragment(page, knockout=name)
    assert get_rows(page, VISIBLE_PANEL) == rows


@pytest.mark.parametrize("device", ["mouse", "keyboard"])
@pytest.mark.parametrize("container", ["#experiments", VISIBLE_PANEL, "#differences"])
def test_gene_names_open_their_view(page, container, device):
    anchor = page.locator(f"{container} a.gene").first
    activate(anchor, device)
    assert page.input_value("#search") == anchor.text_content()


def test_differences_list_changes_and_count_untested_links(page, analyses):
    table = analyses[COMPARISON_FILE]
    changes = table[table["status"] == "A only"]
    rows = get_rows(page, "#differences > div:first-of-type")
    assert [row[:3] for row in rows] == changes.iloc[:, :3].to_numpy().tolist()
    np.testing.assert_allclose([float(row[4]) for row in rows], changes["effect_a"], atol=0.005)
    untested = table[table["status"] == "regulator constant in B"]
    assert f"{len(untested)} links cannot be compared" in page.inner_text("#differences")
    rows = get_rows(page, "#differences > div:last-of-type")
    assert rows == untested.iloc[:10, :3].to_numpy().tolist()


def test_without_a_difference_the_closest_pairs_are_listed(evidence_network, analyses):
    table = analyses[COMPARISON_FILE]
    blocks = build_difference_section(evidence_network, table.query("status != 'A only'")).blocks
    assert "differ in 0 links" in blocks[0].text
    assert set(blocks[2].frame["Finding"]) == {"both", "uncertain"}
    assert "Neither" in build_difference_section(evidence_network, table[:0]).blocks[0].text


def test_held_out_check_judges_the_reports_own_model(page, evidence_network, analyses):
    assert "by 26.5% (standard error 4.0%)" in page.inner_text("#held-out-check .good")
    assert get_rows(page, "#held-out-check")[1] == [
        *("own dynamics", "0.700", "88%", "", "", "baseline")
    ]
    scores = analyses[CROSS_VALIDATION_FILE]
    for old, new, expected in (
        ("gain", "no gain", "no clearly better"),
        ("kinetic", "x", "not among"),
    ):
        section = build_held_out_section(evidence_network, scores.replace(old, new))
        assert expected in section.blocks[0].text


def test_interval_bars_share_a_scale_with_zero():
    first, second, missing = build_interval_bars([1, 3, np.nan], [-1, 2, -9], [2, 4, 9])
    assert (first.low, first.zero, first.value, first.high) == (0, 20, 40, 60)
    assert (second.zero, second.high, second.text, missing) == (20, 100, "3 (2 to 4)", "")


def test_sections_fit_a_phone(page):
    page.set_viewport_size(PHONE)
    page.evaluate("() => dispatchEvent(new Event('resize'))")
    choose_next_option(page, "#knockout", "mouse")
    right_edges = page.locator("td, select, .interval svg").evaluate_all(
        "elements => elements.map(element => element.getBoundingClientRect().right)"
    )
    assert max(right_edges) <= PHONE["width"]


@pytest.mark.parametrize("argument", ["experiments", "differences", "cross_validation"])
def test_wrong_table_is_refused(network, tmp_path, argument):
    for table in network.edges, "table.tsv":
        with pytest.raises(grn.InputError, match=f"{argument} must be a table that"):
            grn.write_report(network, tmp_path / "report.html", **{argument: table})
    assert not list(tmp_path.iterdir())


def test_added_table_reaches_report_and_survives_correct(simulation, network, analyses, tmp_path):
    run, section = write_run_directory(network, tmp_path / "run"), 'id="held-out-check"'
    assert "grn-jax cross-validate DATA" in read_report(run)
    write_analysis(
        analyses[CROSS_VALIDATION_FILE], run, CROSS_VALIDATION_FILE, simulation.data, False
    )
    assert section in read_report(run)
    results.correct(run, threshold=0.9)
    assert section in read_report(run)
    assert "grn-jax cross-validate DATA" not in read_report(run)
    (run / "edges.tsv").write_text("edited")
    with pytest.warns(grn.InferenceWarning, match="report.html could not be"):
        write_analysis(analyses[COMPARISON_FILE], run, COMPARISON_FILE, simulation.data, False)
    assert read_analyses(run).keys() == {CROSS_VALIDATION_FILE, COMPARISON_FILE}


def test_stored_ranking_keeps_names_and_replaces_no_other_file(
    odd_network, network, tmp_path, monkeypatch
):
    tables, run = simulate_analyses(odd_network), write_run_directory(odd_network, tmp_path)
    ranking = tables[EXPERIMENTS_FILE]
    monkeypatch.setattr(report_analyses, "predict_knockouts", lambda *_: tables[KNOCKOUTS_FILE])
    (run / KNOCKOUTS_FILE).write_text("notes")
    with pytest.raises(grn.InputError, match="already exists"):
        write_experiments(odd_network, ranking, run, overwrite=False)
    with pytest.raises(grn.InputError, match="Another run replaced"):
        write_experiments(network, ranking, run, overwrite=True)
    assert (run / KNOCKOUTS_FILE).read_text() == "notes"
    write_experiments(odd_network, ranking, run, overwrite=True)
    assert list(read_analyses(run)[EXPERIMENTS_FILE]["knockout"]) == list(ranking["knockout"])
    assert "\n=" not in (run / KNOCKOUTS_FILE).read_text()
    assert '<option value="007">007</option>' in read_report(run)
    assert "<script>document.title" not in read_report(run)


@pytest.mark.thorough
def test_command_adds_ranking_and_real_predictions(kinetic_run, kinetic_network, tmp_path):
    run = shutil.copytree(kinetic_run, tmp_path / "run")
    for candidates in None, ["R1"]:
        predict.rank_experiments(run, candidates=candidates, report=True)
    stored = read_analyses(run)
    expected = grn.predict_response(kinetic_network, "R1")
    pd.testing.assert_frame_equal(
        stored[KNOCKOUTS_FILE].drop(columns="knockout"), expected, check_dtype=False
    )
    grn.write_report(run, tmp_path / "report.html", experiments=stored[EXPERIMENTS_FILE])
    for text in read_report(run), (tmp_path / "report.html").read_text("utf-8"):
        assert f'<td data-label="Probability of a rise">{expected["probability_up"][3]:.2f}' in text
        assert "rank-experiments DIR" not in text
    with pytest.raises(grn.InputError, match="--report needs a directory"):
        predict.rank_experiments(run / "posterior.nc", report=True)
