"""Reports in a real browser that has no connection. Tests share each report's page."""

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import grn_jax as grn
from benchmarks.report import find_browser, open_page, simulate_posterior
from benchmarks.report_results import add_evidence, simulate_analyses
from grn_jax.output.report.page import write_page
from tests.output.report.browser import DESKTOP, TIMEOUT_MS, set_fragment

expect.set_options(timeout=TIMEOUT_MS)


@pytest.fixture(scope="package")
def browser_context():
    if (executable := find_browser()) is None:
        pytest.skip("Neither chromium nor google-chrome is on the PATH.")
    with sync_playwright() as driver:
        context = driver.chromium.launch(executable_path=executable).new_context(
            offline=True, viewport=DESKTOP, permissions=["clipboard-read", "clipboard-write"]
        )
        context.set_default_timeout(TIMEOUT_MS)
        yield context


@pytest.fixture(scope="package")
def page_errors(browser_context):
    errors = []
    browser_context.on("weberror", lambda event: errors.append(event.error))
    browser_context.on("console", lambda log: log.type == "error" and errors.append(log.text))
    browser_context.on(
        "request", lambda request: request.url.startswith("file:") or errors.append(request.url)
    )
    return errors


@pytest.fixture(scope="package")
def cached_pages():
    return {}


@pytest.fixture
def open_report(browser_context, page_errors, cached_pages, tmp_path_factory, evidence_network):
    """Return a function from a network to its page, in the default view.

    The page of ``evidence_network`` also has the tables of ``simulate_analyses``.
    """

    def open_network(network):
        if network not in cached_pages:
            path = tmp_path_factory.mktemp("report") / "report.html"
            analyses = simulate_analyses(network) if network is evidence_network else {}
            write_page(network, path, analyses)
            cached_pages[network] = browser_context.new_page()
            open_page(cached_pages[network], path)
        page = cached_pages[network]
        page.bring_to_front()
        page.set_viewport_size(DESKTOP)
        set_fragment(page)
        return page

    page_errors.clear()
    yield open_network
    assert not page_errors


@pytest.fixture
def page(open_report, odd_network):
    return open_report(odd_network)


@pytest.fixture(scope="package")
def hub_network():
    """300 genes with symbols, over 120 of them linked, and hubs of over 60 targets."""
    idata = simulate_posterior(genes=300, regulators=8, samples=20)
    symbols = np.array([f"Sym{index}" for index in range(300)], object)
    symbols[[298, 299]] = "Twin"
    idata["observed_data"] = (
        idata["observed_data"].to_dataset().assign_coords(symbol=("gene", symbols))
    )
    return grn.correct_interference(idata)


@pytest.fixture(scope="package")
def evidence_network():
    """Kinetic, with a prior network, activities, 2 series, 4 steady states and 4 knockouts."""
    idata = simulate_posterior(genes=24, regulators=8, samples=40)
    return grn.correct_interference(add_evidence(idata, single_count=8))


@pytest.fixture(scope="package")
def forced_network(simulation, tmp_path_factory):
    """One chain, two forced links, missing values, and 5 series of which two are nearly flat."""
    frame = simulation.data.to_frame()
    genes = list(simulation.data.genes)
    frame.loc[[3, 4, 40], genes[4:]] = np.nan
    flat = frame[frame["series"] != "3"].copy()
    flat[genes] = frame[genes].mean() + 0.01 * (flat[genes] - frame[genes].mean())
    flat["series"] = "0 flat " + flat["series"]
    path = tmp_path_factory.mktemp("data") / "expression.tsv"
    frame.merge(flat, how="outer").to_csv(path, sep="\t", index=False)
    forced = [("G8", "G1"), ("G8", "G2")]
    return grn.infer(path, "linear", force_on=forced, chains=1, draws=150, progress=False)
