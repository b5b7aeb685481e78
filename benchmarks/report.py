"""The report for a whole genome: its size, and the times to write it, open it and move its cut-off.

    python -m benchmarks.report [--genes 20000] [--regulators 1500] [--samples 200]

The results are synthetic, in the shapes that a kinetic run gives, and fill every optional section.
Only the report is measured.
"""

import json
import shutil

import numpy as np
import pandas as pd
import xarray as xr
from playwright.sync_api import sync_playwright

import grn_jax as grn
from benchmarks.common import parser, timed, write_table
from benchmarks.report_results import add_evidence, simulate_analyses
from grn_jax.models.serialization import model_to_dict
from grn_jax.output.report.page import write_page
from grn_jax.posterior.migration import FORMAT_VERSION, VERSION_ATTRIBUTE, split_link_draws

CHAINS, DRAWS, SLOTS, SERIES = 8, 25, 4, 2
PAGE_LOADS = 3
THRESHOLDS = (0.7, 0.9, 0.99, 0.3, 0.1, 0.5)
# The timeout fires after the frame that draws the graph.
SET_THRESHOLD = """(threshold) => new Promise((resolve) => {
  const slider = document.getElementById("level-slider");
  slider.value = threshold;
  slider.dispatchEvent(new Event("input"));
  requestAnimationFrame(() => setTimeout(resolve));
})"""


def simulate_posterior(genes, regulators, samples, seed=0):
    """Each target has four candidate parents, mostly hubs. Some regulators come in near copies."""
    rng = np.random.default_rng(seed)
    names = np.array([f"ENSG{number:011d}" for number in range(genes)], object)
    popularity = 1 / np.arange(3, regulators + 3)
    first = rng.choice(regulators, (genes, 1), p=popularity / popularity.sum())
    candidates = (first + np.array([0, 1, 7, 19])) % regulators
    chance = rng.beta(0.5, 0.4, (genes, SLOTS)) * (candidates != np.arange(genes)[:, None])
    present = rng.random((CHAINS, DRAWS, genes, SLOTS)) < chance
    present[..., 1] &= ~present[..., 0]
    slopes = rng.normal(0, 0.5, (genes, SLOTS)).astype(np.float32)
    values = rng.normal(size=(samples, genes)).cumsum(0)
    values[:, 1 : regulators // 2 : 2] += 20 * values[:, 0 : regulators // 2 - 1 : 2]
    values = (values - values.mean(0)) / values.std(0)

    pairs = np.arange(genes)[:, None], candidates
    probability = np.empty((CHAINS, genes, regulators), np.float32)
    probability[:] = 1e-3 * rng.random((genes, regulators), np.float32)
    probability[:, *pairs] = present.mean(1)
    effect, mcse = np.zeros((2, genes, regulators), np.float32)
    effect[pairs], mcse[pairs] = slopes, present.mean(1).std(0) / np.sqrt(CHAINS)
    odds = 1 - np.eye(genes, regulators, dtype=np.float32)

    pair, trace = ("target", "regulator"), ("chain", "draw", "target", "slot")
    labels = {"target": names, "regulator": names[:regulators]}
    series, times = np.divmod(np.arange(samples), -(-samples // SERIES))
    design = {"time": times.astype(float), "series": (series + 1).astype(str).astype(object)}
    posterior = {
        "parents": (trace, np.where(present, candidates, -1).astype(np.int16)),
        "coefficients": (trace, slopes + 0.1 * rng.standard_normal(present.shape, np.float32)),
        "n_links": (trace[:2], present.sum((2, 3))),
    }
    attributes = {
        VERSION_ATTRIBUTE: FORMAT_VERSION,
        "inference_library_version": grn.__version__,
        "model": "linear",
        "model_definition": json.dumps(model_to_dict(grn.Model())),
        "settings": json.dumps({"seed": seed, "precision": 0.0075}),
        "transform": "none",
        "left_out": "[]",
        "notes": "[]",
        "stopped_by": "draws",
        "largest_mcse": float(mcse.max()),
        "chains": CHAINS,
        "warmup": 0,
        "sweeps": DRAWS,
    }
    bounds = np.column_stack([values.min(0), values.max(0)])
    constant = {
        "prior_odds": (pair, odds),
        "standardised": (("point", "target"), values),
        "measured": (("point", "target"), np.ones(values.shape, np.int8)),
        "step": ("point", np.where(np.diff(series, append=-1) == 0, 1, np.nan)),
        "sample_point": ("sample", np.arange(samples)),
        "centre": ("target", np.full(genes, 8.0)),
        "scale": ("target", np.ones(genes)),
        "basis_bounds": (("target", "bound"), bounds),
        "basis_weights": (("target", "function", "spline"), bounds[:, None]),
    }
    links = {
        "probability": (("chain", *pair), probability),
        "mcse": (pair, mcse),
        "effect": (pair, effect),
    }
    groups = {
        **split_link_draws(xr.Dataset(posterior, labels, attributes)),
        "links": xr.Dataset(links, labels),
        "constant_data": xr.Dataset(
            constant,
            labels | {name: ("point", column) for name, column in design.items()},
            {"basis": "splines"},
        ),
        "observed_data": xr.Dataset(
            {"expression": (("sample", "gene"), values + 8)},
            {"gene": names, "replicate": ("sample", np.full(samples, "1", object))}
            | {name: ("sample", column) for name, column in design.items()},
        ),
    }
    return xr.DataTree.from_dict(groups)


def measure_browser(path):
    """Return the wall and CPU seconds to open the page, and to show each new threshold."""
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=find_browser())
        records = []
        for _ in range(PAGE_LOADS):
            page = browser.new_page(offline=True, viewport={"width": 1280, "height": 3200})
            session = page.context.new_cdp_session(page)
            session.send("Performance.enable", {"timeDomain": "threadTicks"})
            records.append(("open", *time_action(session, open_with_charts, page, path)))
            for threshold in THRESHOLDS:
                page.wait_for_timeout(500)
                seconds = time_action(session, page.evaluate, SET_THRESHOLD, threshold)
                records.append(("threshold", *seconds))
            page.close()
    table = pd.DataFrame(records, columns=["action", "seconds", "cpu_seconds"])
    summary = table.groupby("action").agg(["median", "max"]).stack([0, 1])
    return {"_".join(key): value for key, value in summary.items()}


def time_action(session, action, *arguments):
    """Return the wall seconds of ``action``, and the CPU seconds of the page's main thread."""

    def get_cpu_seconds():
        metrics = session.send("Performance.getMetrics")["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

    start = get_cpu_seconds()
    return timed(action, *arguments)[1], get_cpu_seconds() - start


def find_browser():
    return shutil.which("chromium") or shutil.which("google-chrome")


def open_page(page, path):
    page.goto(path.resolve().as_uri())
    page.wait_for_selector("main[aria-busy=false]")


def open_with_charts(page, path):
    """In a window tall enough to show the summary, the graph, the table and the evidence."""
    open_page(page, path)
    page.wait_for_selector("#residual-chart[aria-busy=false]")


def main():
    arguments = parser(__doc__)
    for name, default in ("genes", 20_000), ("regulators", 1500), ("samples", 200):
        arguments.add_argument(f"--{name}", type=int, default=default)
    options = arguments.parse_args()
    shape = {name: getattr(options, name) for name in ("genes", "regulators", "samples")}
    idata = add_evidence(simulate_posterior(**shape), single_count=options.samples // 5)
    network = grn.correct_interference(idata)
    path = options.out / "report.html"
    _, seconds = timed(write_page, network, path, simulate_analyses(network), overwrite=True)
    figures = {"links": len(network.links), "write_seconds": seconds}
    figures |= {"megabytes": path.stat().st_size / 1e6, **measure_browser(path)}
    rows = [{"figure": name, "value": value} for name, value in (shape | figures).items()]
    write_table(rows, options.out, "report")


if __name__ == "__main__":
    main()
