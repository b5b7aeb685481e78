"""The device tests, a GPU against two cores, and whole commands on a genome, in eight minutes.

Each step has a process of its own and a deadline, so that one failure spoils no other. The steps
that mostly compile run together first. The timed steps then have the GPU one at a time.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np

import grn_jax as grn
from benchmarks.common import ROOT, parser, start_command, timed, write_input, write_table

MODELS = "linear", "kinetic"
PROGRAM_MODELS = *MODELS, "group-lasso", "pspline"
_TIME_COUNT, _MAX_REGULATOR_COUNT, _CPU_CORE_COUNT = 48, 300, 2


def simulate_data(gene_count, regulator_count=_MAX_REGULATOR_COUNT):
    regulator_count = min(gene_count, regulator_count)
    return grn.simulate(genes=gene_count, regulators=regulator_count, times=_TIME_COUNT, series=1)


def time_sampling(model, gene_count, options):
    warnings.simplefilter("ignore", grn.InferenceWarning)
    data, gold, regulators = simulate_data(gene_count)
    idata, seconds = timed(
        grn.sample, data, model, regulators=regulators, progress=False, **options
    )
    links, run = idata["links"], idata["posterior"].attrs
    variance = float((links["mcse"] ** 2).mean())
    return {
        **{name: run[name] for name in ("device", "chains", "sweeps", "stopped_by")},
        "seconds": seconds,
        "variance": variance,
        "cost": variance * seconds,
        "auroc": grn.score(grn.edge_table(idata), gold).auroc,
        "probability": links["probability"].to_numpy().mean(0),
    }


def start_worker(stack, cores, **variables):
    """A pool of one process, which inherits its cores so that its libraries size their threads."""
    own_cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    with patch.dict(os.environ, variables):
        pool = stack.enter_context(multiprocessing.get_context("spawn").Pool(1))
    os.sched_setaffinity(0, own_cores)
    return pool


def submit_run(pool, model, gene_count, **options):
    return pool.apply_async(time_sampling, (model, gene_count, options))


def start_module(stack, *arguments):
    process = stack.enter_context(subprocess.Popen([sys.executable, "-m", *arguments], cwd=ROOT))
    stack.callback(process.kill)
    return process


def wait_for_process(process, deadline):
    try:
        return "failed" if process.wait(max(deadline - time.monotonic(), 0)) else "ok"
    except subprocess.TimeoutExpired:
        process.kill()
        return "timeout"


def wait_for_run(result, deadline):
    result.wait(max(deadline - time.monotonic(), 0))
    if not result.ready():
        return {"outcome": "timeout"}
    try:
        return {"outcome": "ok", **result.get()}
    except Exception as error:
        return {"outcome": f"failed: {error!r}"}


def compare_runs(gpu_runs, cpu_runs):
    """Each side has a short run, whose time is that of compiling, and then a full one."""
    outcomes = {run["outcome"] for run in (*gpu_runs, *cpu_runs)} - {"ok"}
    row = {"outcome": ", ".join(sorted(outcomes)) or "ok"}
    for side, (short, full) in ("gpu", gpu_runs), ("cpu", cpu_runs):
        row[f"{side}_compile_s"] = short.get("seconds")
        names = "device", "chains", "sweeps", "stopped_by", "seconds", "auroc"
        row |= {f"{side}_{name}": full.get(name) for name in names}
    if outcomes:
        return row
    (_, gpu), (_, cpu) = gpu_runs, cpu_runs
    difference = np.mean((gpu["probability"] - cpu["probability"]) ** 2)
    cpu_total, gpu_total = (sum(run["seconds"] for run in runs) for runs in (cpu_runs, gpu_runs))
    return row | {
        "cost_ratio": cpu["cost"] / gpu["cost"],
        "first_run_speed_up": cpu_total / gpu_total,
        # Near 1 where the two sides differ by no more than their Monte Carlo errors.
        "disagreement": np.sqrt(difference / (gpu["variance"] + cpu["variance"])),
    }


def time_genome(directory, arguments, model, deadline):
    with start_command(directory, *arguments, "--model", model, "--out", model) as process:
        outcome, seconds = timed(wait_for_process, process, deadline)
    return {"step": f"genome, {model}", "outcome": outcome, "seconds": seconds}


def run_steps(stack, options):
    """Return the rows of the steps, and those of the comparisons."""
    deadline = time.monotonic() + options.seconds
    compile_deadline = deadline - 0.75 * options.seconds
    cases, cores = list(product(MODELS, options.genes)), sorted(os.sched_getaffinity(0))
    workers = {case: start_worker(stack, cores) for case in cases}
    gpu_runs = {case: [submit_run(workers[case], *case, warmup=0, draws=2)] for case in cases}
    # A whole run compiles what a larger buffer or precision needs.
    untimed_runs = [submit_run(workers[case], *case, seed=2) for case in cases]
    commands = {
        "device tests": ("pytest", "-q", "-m", "device", "-n", str(max(len(cores) // 2, 1))),
        "programs": ("benchmarks.gpu_program", "--out", options.out, "--models", *PROGRAM_MODELS),
    }
    processes = {name: start_module(stack, *commands[name]) for name in options.checks}
    directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    arguments = write_input(directory, *simulate_data(*options.genome)[::2])
    steps = [
        {"step": name, "outcome": wait_for_process(process, compile_deadline)}
        for name, process in processes.items()
    ]
    for result in untimed_runs:
        wait_for_run(result, deadline)

    cpu_runs = {}
    for model in MODELS:
        # With few cores, the two sides have to share them.
        own_cores, cores = cores[-_CPU_CORE_COUNT:], cores[:-_CPU_CORE_COUNT] or cores
        pool = start_worker(stack, own_cores, JAX_PLATFORMS="cpu")
        for genes in options.genes:
            short = submit_run(pool, model, genes, warmup=0, draws=2)
            cpu_runs[model, genes] = short, submit_run(pool, model, genes, seed=1)
    os.sched_setaffinity(0, cores)
    for case, worker in workers.items():
        results = *gpu_runs[case], submit_run(worker, *case)
        gpu_runs[case] = [wait_for_run(result, deadline) for result in results]
        worker.terminate()
    steps += [time_genome(directory, arguments, model, deadline) for model in MODELS]
    return steps, [
        dict(zip(("model", "genes"), case, strict=True))
        | compare_runs(gpu_runs[case], [wait_for_run(x, deadline) for x in cpu_runs[case]])
        for case in cases
    ]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--seconds", type=float, default=470)
    arguments.add_argument("--genes", type=int, nargs="+", default=[30, 100, 300, 1000])
    arguments.add_argument(
        "--genome", type=int, nargs=2, default=[20_000, 1500], metavar=("GENES", "REGULATORS")
    )
    checks = "device tests", "programs"
    arguments.add_argument("--checks", nargs="*", default=checks, choices=checks)
    options = arguments.parse_args()
    # Several processes share the card, and each compiles for itself.
    os.environ |= {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "JAX_ENABLE_COMPILATION_CACHE": "0"}
    with ExitStack() as stack:
        steps, comparisons = run_steps(stack, options)
    write_table(comparisons, options.out, "gpu_against_cpu")
    write_table(steps, options.out, "gpu")
    for model in MODELS:
        rows = (row for row in comparisons if row["model"] == model)
        sizes = [row["genes"] for row in rows if row.get("first_run_speed_up", 0) > 1]
        print(f"{model}: the default device beats two cores in a first run on these genes: {sizes}")
    sys.exit(any(row["outcome"] != "ok" for row in steps + comparisons))


if __name__ == "__main__":
    main()
