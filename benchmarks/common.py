"""Public data, timing and result tables."""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import jax
import pandas as pd

import grn_jax as grn
from grn_jax.data.link_lists import PAIR as PAIR

ROOT = Path(__file__).resolve().parent.parent
SHARED = Path(os.environ.get("GRN_JAX_SHARED", ROOT.parent / "shared"))
SIMULATED = {"hill-hubs": True, "hill-even": False}
REFERENCE_REGULATORS = {"short_series": [f"g{index}" for index in range(67)]}


def parser(description):
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--out", type=Path, default=ROOT / "build" / "benchmarks")
    return arguments


def networks(collection):
    """(name, expression, gold standard) for each network of a collection."""
    data = SHARED / "data"
    if collection in SIMULATED:
        for seed in range(100, 105):
            simulation = grn.simulate_kinetics(genes=50, hubs=SIMULATED[collection], seed=seed)
            yield str(seed), simulation.data, simulation.network
    elif collection.startswith("dream4-"):
        size = collection.removeprefix("dream4-")
        folder = data / "dream4" / f"size{size}"
        for number in range(1, 6):
            yield (
                str(number),
                [folder / f"insilico_size{size}_{number}_timeseries.tsv"],
                grn.read_network(folder / f"DREAM4_GoldStandard_InSilico_Size{size}_{number}.tsv"),
            )
    elif collection == "dream3-10":
        folder = data / "dream3" / "size10"
        for name in "Ecoli1", "Ecoli2", "Yeast1", "Yeast2", "Yeast3":
            yield (
                name,
                [folder / f"InSilicoSize10-{name}-trajectories.tsv"],
                grn.read_network(folder / f"DREAM3GoldStandard_InSilicoSize10_{name}.txt"),
            )
    else:
        files = sorted((data / collection).glob("*_timeseries.tsv"))
        gold = grn.read_network(next((data / collection).glob("*_goldstandard.tsv")))
        # These list only their links, yet cover every pair of their genes.
        genes = grn.read_expression(files).genes
        pairs = pd.MultiIndex.from_product([genes, genes], names=PAIR)
        yield collection, files, gold.set_index(PAIR).reindex(pairs, fill_value=0).reset_index()


def reference_case(case):
    """A reference input, and the regulators that go with it."""
    return grn.read_expression(SHARED / "reference" / f"{case}.tsv"), REFERENCE_REGULATORS.get(case)


def timed(function, *arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    return result, time.perf_counter() - start


def count_disagreements(edge_tables):
    """The first run's reported links, and the pairs on which the second differs by over 0.2."""
    first, *others = (table.set_index(PAIR)["probability"] for table in edge_tables)
    counts = {"links": int((first >= 0.55).sum())}
    if others:
        counts["seeds_differ"] = int(((first - others[0]).abs() > 0.2).sum())
    return counts


class Usage(NamedTuple):
    seconds: float
    peak_gb: float


def start_command(folder, *arguments, cache=None, variables=None):
    """``grn-jax`` in a new process. Without a ``cache`` folder it compiles all anew."""
    common = {"JAX_COMPILATION_CACHE_DIR": str(cache or ""), "PYTHONPATH": str(ROOT)}
    return subprocess.Popen(
        [sys.executable, "-m", "grn_jax", *map(str, arguments)],
        cwd=folder,
        env=os.environ | common | (variables or {}),
        stdout=subprocess.DEVNULL,
    )


def run_command(folder, *arguments, cache=None):
    start = time.perf_counter()
    with start_command(folder, *arguments, cache=cache) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, process.args)
    return Usage(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9)


def write_input(folder, data, regulators=None):
    """Return the arguments of ``grn-jax infer`` that read it."""
    data.to_frame().to_csv(folder / "data.tsv", sep="\t", index=False, float_format="%.7g")
    (folder / "regulators.txt").write_text("\n".join(regulators or data.genes))
    return "infer", "data.tsv", "--regulators", "regulators.txt", "--quiet"


def time_command(data, *options, regulators=None, cache=None):
    """What a whole ``grn-jax infer`` takes."""
    with tempfile.TemporaryDirectory() as folder:
        arguments = write_input(Path(folder), data, regulators)
        return run_command(folder, *arguments, "--out", "run", *options, cache=cache)


def write_table(rows, folder, name):
    table = pd.DataFrame(rows)
    folder.mkdir(parents=True, exist_ok=True)
    table.to_csv(folder / f"{name}.tsv", sep="\t", index=False, float_format="%.4g")
    print(table.to_string(index=False, float_format="{:.4g}".format))
    print(
        f"{jax.devices()[0].device_kind}, {os.cpu_count()} cores, Python "
        f"{platform.python_version()}, JAX {jax.__version__}. Wrote {folder / name}.tsv",
        flush=True,
    )
