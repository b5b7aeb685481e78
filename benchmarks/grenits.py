"""Runs GRENITS, where R already has it, with one chain on each core."""

import os
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

FUNCTIONS = {
    "linear": ("LinearNet", "mcmc.defaultParams_Linear"),
    "linear-student": ("ReplicatesNet_student", "mcmc.defaultParams_student"),
    "pspline": ("NonLinearNet", "mcmc.defaultParams_nonLinear"),
}
_SCRIPT = """
suppressMessages(library(GRENITS))
expression <- as.matrix(read.table("expression.txt"))
regulators <- if (file.exists("regulators.txt")) scan("regulators.txt", quiet = TRUE) else NULL
settings <- {defaults}()
settings[1:2] <- c({iterations}, {iterations} %/% 10)
seconds <- system.time(
    {function}("run", expression, {replicates} settings,
               user.seeds = {seed}, Regulators = regulators)
)
writeLines(format(seconds[["elapsed"]]), "seconds.txt")
"""


def is_installed():
    check = ["Rscript", "-e", "library(GRENITS)"]
    return shutil.which("Rscript") and subprocess.run(check, capture_output=True).returncode == 0


def run(model, data, regulators, iterations, seed):
    """Each chain's link probabilities as (chain, target, regulator), and the sampler's seconds."""
    cores = len(os.sched_getaffinity(0))
    seeds = range(1 + seed * cores, 1 + (seed + 1) * cores)
    with ThreadPoolExecutor(cores) as pool:
        chains = list(pool.map(lambda s: _chain(model, data, regulators, iterations, s), seeds))
    return np.array([chain[0] for chain in chains]), max(chain[1] for chain in chains)


def _chain(model, data, regulators, iterations, seed):
    function, defaults = FUNCTIONS[model]
    replicates = f"{len(set(data.replicates))}," * (model == "linear-student")
    script = _SCRIPT.format(
        function=function,
        defaults=defaults,
        iterations=iterations,
        seed=seed,
        replicates=replicates,
    )
    places = np.flatnonzero(np.isin(data.genes, regulators or data.genes))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.savetxt(folder / "expression.txt", data.values.T)
        if regulators:
            np.savetxt(folder / "regulators.txt", places + 1, fmt="%d")
        (folder / "run.R").write_text(script)
        environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        subprocess.run(
            ["Rscript", "run.R"], cwd=folder, env=environment, check=True, capture_output=True
        )
        chain = folder / "run" / "chain1"
        # It writes the free links only, regulator by regulator.
        free = np.isnan(np.genfromtxt(chain / "FixedGammaFile"))
        draws = pd.read_csv(chain / "Gamma_mcmc", header=None, dtype=np.int8).to_numpy()
        probability = np.zeros(free.shape)
        probability.T[free.T] = draws.mean(0)
        return probability[:, places], float((folder / "seconds.txt").read_text())
