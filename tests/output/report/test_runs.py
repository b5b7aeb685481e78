"""The reports of different kinds of run."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import grn_jax as grn
from grn_jax.output.report import convergence, pairs, sections
from grn_jax.output.report import page as report_page
from grn_jax.output.report.blocks import Chart, Section, Table
from grn_jax.output.report.scripts import read_scripts
from grn_jax.output.text import describe_network
from tests.examples import ODD_NAMES, add_shared_trend
from tests.output.report.browser import (
    evaluate_graph,
    get_count,
    get_drawn_pairs,
    get_pairs,
    get_row_count,
    get_rows,
    get_traces,
    set_fragment,
)


def test_forced_links_are_marked_and_counted_apart(open_report, forced_network):
    page, inferred = open_report(forced_network), forced_network.inferred_links
    assert get_count(page, "forced") == 2
    assert get_count(page, "alpha") + get_count(page, "beta") == len(inferred)
    assert f"of the {get_count(page, 'alpha')} α-links" in page.inner_text("#false-links")
    assert "G8" not in page.inner_text("#hub-table")
    assert "forced on" in page.inner_text("#network-legend")
    page.select_option("#type", "forced")
    assert [[*row[:2], row[5]] for row in sorted(get_rows(page))] == [
        ["G8", "G1", "forced"],
        ["G8", "G2", "forced"],
    ]
    assert "not a finding" in page.inner_text("#evidence-text")
    set_fragment(page, fdr=0.3)
    assert get_drawn_pairs(page) == get_pairs(grn.select_links(forced_network, 0.3).links)


def test_verdict_distrusts_only_imprecise_reported_links(open_report, network):
    idata = network.source.copy(deep=True)
    idata["posterior"].attrs |= {"stopped_by": "draws", "largest_mcse": 0.2}
    idata["links/mcse"][:] = 0.001
    for pair, selector, expected in (
        (network.edges.iloc[-1], ".verdict.good", "The reported links are stable"),
        (network.links.iloc[0], ".verdict.poor", f"for 1 of {len(network.links)} reported links"),
    ):
        idata["links/mcse"].loc[pair.target, pair.regulator] = 0.2
        page = open_report(grn.correct_interference(idata))
        assert expected in page.inner_text(selector)
    assert get_count(page, "doubtful") == 1


def test_one_chain_and_input_file(open_report, forced_network):
    page = open_report(forced_network)
    assert "Convergence is unknown" in page.inner_text(".verdict")
    assert page.locator("#convergence figcaption").inner_text().startswith("The only chain")
    assert "forced 2 link(s) on" in page.inner_text("#methods")
    assert get_rows(page, "#methods")[0][:2] == ["expression.tsv", "data"]
    assert not page.locator("#shifts").count()


def test_convergence_draws_every_chain(open_report, hub_network):
    page = open_report(hub_network)
    assert len(get_traces(page, "#convergence figure:last-of-type .chart")) == 8
    assert "All 8 chains" in page.inner_text("#convergence")


def test_too_many_chains_keep_most_deviant(network, monkeypatch):
    monkeypatch.setattr(convergence, "MAX_TRACES", 2)
    idata = network.source.copy(deep=True)
    idata["posterior/n_links"][3] += 50
    chart = convergence.build_convergence_section(replace(network, source=idata)).blocks[-1]
    assert "Chain 4" in set(chart.frame["chain"])
    assert chart.caption.startswith("The 2 of 4 chains")


def test_interrupted_run_with_fdr_and_added_section(open_report, odd_network, monkeypatch):
    frame = pd.DataFrame({"Gene": ODD_NAMES[:2] * 2, "Time": [0, 0, 1, 1], "Level": -0.0001})
    frame = frame.assign(low=-1.0, high=[1, 1, 2, np.nan])
    chart = Chart(frame, "Time", "Level", "A <b>caption", band=("low", "high"), group="Gene")
    section = Section("extra", "Extra", [Table(frame, ["Gene"], max_rows=2), chart])
    monkeypatch.setattr(sections, "RUN_BUILDERS", [lambda _: section])
    idata = odd_network.source.copy(deep=True)
    idata["posterior"].attrs["stopped_by"] = "interrupt"
    network = grn.select_links(replace(odd_network, source=idata), 0.2)
    page = open_report(network)
    assert "The run was interrupted" in page.inner_text(".verdict.poor")
    assert (page.input_value("#rule"), page.input_value("#level")) == ("fdr", "0.2")
    assert "false discovery rate of 20%" in page.inner_text("#counts")
    assert get_drawn_pairs(page) == get_pairs(network.links)

    assert page.locator("nav a").last.inner_text() == "Extra"
    assert get_rows(page, "#extra") == [[name, "0", "0", "-1", "1"] for name in ODD_NAMES[:2]]
    assert "first 2 of 4 rows" in page.inner_text("#extra")
    assert get_traces(page, "#extra .chart")[1]["y"] == [1, 2]
    assert page.locator("#extra .legendtext").all_text_contents() == list(ODD_NAMES[:2])


@pytest.mark.filterwarnings("ignore:With under 100 draws")
def test_released_latent_run_with_shifts_and_no_link(open_report, released_runs):
    idata = grn.load(released_runs / "latent/posterior.nc")
    idata["links/probability"] *= 0.5
    latent = idata["latent"]
    step = np.flatnonzero(latent["input_kind"] == "step")[0]
    latent["input_probability"][:] = 0
    latent["input_probability"][:2, step] = 0.9
    latent["input_effect"][:2, step] = [-1, 1]
    network = grn.correct_interference(idata)
    assert network.links.empty
    page = open_report(network)
    time = float(latent["input_time"][step])
    assert get_rows(page, "#shifts") == [[latent["input_series"][step], f"{time:g}", "G1", "G2"]]
    assert page.is_visible("#no-links")
    assert page.is_hidden("#network-chart")
    assert get_row_count(page) == len(network.edges)
    assert "denoised" in page.inner_text("#residual-caption")
    assert page.locator("#half-lives, #kinetics").count() == 0


def test_kinetic_run_shows_half_lives_lag_and_signs(open_report, kinetic_network):
    page = open_report(kinetic_network)
    half_lives = grn.half_life_table(kinetic_network).set_index("gene")
    rows = {row[0]: row[1:] for row in get_rows(page, "#half-lives")}
    assert rows.keys() == set(half_lives.index)
    assert float(rows["lit"][0]) == pytest.approx(half_lives.loc["lit", "half_life"], rel=0.01)
    assert "protein lag" in page.inner_text("#kinetics")
    hub, row = grn.hub_table(kinetic_network).iloc[0], get_rows(page, "#hub-table")[0]
    assert (row[0], row[3]) == ("R1", f"{hub['low']} to {hub['high']}")
    assert float(row[4]) == pytest.approx(hub["rate"], rel=0.05)
    assert page.is_hidden("#shared-trend")
    set_fragment(page, regulator="R1", target="slow")
    assert "raises the resting level" in page.inner_text("#evidence-text")
    assert "probability that it activates is 1.00" in page.inner_text("#evidence-text")
    set_fragment(page, regulator="R3", target="curved")
    assert "non-monotone" in page.inner_text("#evidence-text")


def test_report_and_terminal_rank_hubs_alike_and_mark_the_shared_trend(open_report, hub_network):
    names = grn.hub_table(hub_network)["regulator"]
    network = replace(hub_network, source=add_shared_trend(hub_network.idata, names[1]))
    page = open_report(network)
    expected = [f"Sym{int(name.removeprefix('ENSG'))}" for name in names]
    expected[1] += " (shared trend)"
    assert [row[0] for row in get_rows(page, "#hub-table")] == expected
    assert page.is_visible("#shared-trend")
    printed = re.findall(r"(ENSG\d+) \(([^)]*)\)", describe_network(network).splitlines()[-2])
    assert [name for name, _ in printed] == names[:5].tolist()
    assert [name for name, details in printed if "shared trend" in details] == [names[1]]


def test_page_past_its_limits_says_so(open_report, hub_network, monkeypatch):
    max_bytes = sum(len(script.encode()) for script in read_scripts().values()) + 80_000
    monkeypatch.setattr(report_page, "MAX_PAGE_BYTES", max_bytes)
    monkeypatch.setattr(pairs, "MAX_RANKED_PAIRS", 100)
    monkeypatch.setattr(pairs, "_PAIRS_PER_GENE", 1)
    page, links = open_report(replace(hub_network)), hub_network.links
    assert get_row_count(page) < len(links)
    assert f"edges.tsv has {len(links)} links" in page.inner_text("#truncation")
    assert "may have links that this page omits" in page.inner_text("#network-caption")
    assert evaluate_graph(page, "graph.edges().length") > 0
    set_fragment(page, others=1, order="ascending")
    page.locator("#link-table .probability").first.click()
    assert "To limit its size" in page.inner_text("#evidence-text")
