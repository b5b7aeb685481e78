"""Kill the command at random moments, resume it, and compare its edges with an unbroken run's."""

import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np

import grn_jax as grn
from benchmarks.common import parser, run_command, start_command, write_input, write_table

MODELS = {"latent": "--draws 500", "linear": "--draws 2500"}


def kill_and_resume(model, kills, folder):
    data = grn.simulate_kinetics(genes=100, series=2).data
    arguments = *write_input(folder, data), "--model", model, *MODELS[model].split()
    cache = folder / "cache"
    for out in "cold", "whole":
        seconds = run_command(folder, *arguments, "--out", out, cache=cache).seconds
    for kill, moment in enumerate(np.random.default_rng(0).uniform(0.1, 0.95, kills) * seconds):
        run = folder / str(kill)
        with start_command(folder, *arguments, "--out", run, cache=cache) as process:
            with suppress(subprocess.TimeoutExpired):
                process.wait(moment)
            process.kill()
        had_checkpoint = (run / "checkpoint.npz").exists()
        resumed = run_command(folder, *arguments, "--out", run, "--resume", cache=cache)
        yield {
            "model": model,
            "unbroken_s": seconds,
            "killed_at_s": moment,
            "killed": process.returncode < 0,
            "had_checkpoint": had_checkpoint,
            "resumed_s": resumed.seconds,
            "same": (run / "edges.tsv").read_bytes() == (folder / "whole/edges.tsv").read_bytes(),
        }


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--kills", type=int, default=10, help="for each model")
    options = arguments.parse_args()
    rows = []
    for model in MODELS:
        with tempfile.TemporaryDirectory() as folder:
            rows += kill_and_resume(model, options.kills, Path(folder))
    write_table(rows, options.out, "kills")
    sys.exit(not all(row["same"] for row in rows))


if __name__ == "__main__":
    main()
