"""Cost: the variance of a link probability across seeds, times the seconds of one warm run.

It is the time needed for a given precision, so a ratio of costs is a speed-up. Each side gets
every core, and its time includes its warm-up. A peer that is not installed is skipped.
"""

import os
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import combinations
from multiprocessing import get_context
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

import grn_jax as grn
from benchmarks import grenits, plain_gibbs
from benchmarks.common import networks, parser, reference_case, time_command, timed, write_table

# Targets are independent under the group lasso, so the slow scan runs on a sample of them.
_PLAIN_TARGETS = np.arange(0, 100, 17)


class Case(NamedTuple):
    model: str
    data: str
    peer_iterations: int
    genes: int | None = None
    draws: int | None = None


CASES = {
    "dream4_100_joined": Case("linear", "dream4_100_joined", 20_000),
    "short_series": Case("linear", "short_series", 10_000),
    **{f"dream4_100_{n}": Case("linear", f"joined {n}", 10_000) for n in range(2, 6)},
    "botrytis_mean": Case("linear", "botrytis_mean", 10_000),
    "fresh_short_series": Case("linear", "simulated", 10_000),
    **{
        f"student_{kind}": Case("linear-student", f"replicates {kind}", 5_000, draws=3000)
        for kind in ("linear", "hill", "hill_long")
    },
    "pspline_botrytis_40": Case("pspline", "botrytis_mean", 4_000, genes=40, draws=400),
    "pspline_dream4_40": Case("pspline", "dream4_100_joined", 1_000, genes=40, draws=400),
    "group_lasso_100": Case("group-lasso", "dream4-100", 2_400),
}


def load(case):
    if case.model == "group-lasso":
        return grn.read_expression(next(networks(case.data))[1]), None
    if case.data == "simulated":
        return grn.simulate(genes=150, regulators=50, times=20, series=1, seed=71)[::2]
    if case.data.startswith("replicates"):
        simulate = grn.simulate_kinetics if "hill" in case.data else grn.simulate
        times = 40 if "long" in case.data else 24
        return simulate(genes=50, times=times, series=1, replicates=4, seed=72).data, None
    if case.data.startswith("joined"):
        # GRENITS knows one series only.
        data = grn.load_dream4(100, int(case.data[-1])).data
        count = len(data.times)
        return replace(data, times=np.arange(1.0 * count), series=np.full(count, "1")), None
    data, regulators = reference_case(case.data)
    return replace(
        data, values=data.values[:, : case.genes], genes=data.genes[: case.genes]
    ), regulators


def run_plain_scan(data, sweeps, seed):
    """Like ``grenits.run``, with its seconds scaled up from the sampled targets to all."""
    cores = len(os.sched_getaffinity(0))
    seeds = range(seed * cores, (seed + 1) * cores)
    with (
        patch.dict(os.environ, OPENBLAS_NUM_THREADS="1"),
        ProcessPoolExecutor(cores, get_context("spawn")) as pool,
    ):
        chains = list(pool.map(_plain_chain, [data] * cores, [sweeps] * cores, seeds))
    seconds = max(chain[1] for chain in chains) * len(data.genes) / len(_PLAIN_TARGETS)
    return np.array([chain[0] for chain in chains]), seconds


def _plain_chain(data, sweeps, seed):
    bases, responses = plain_gibbs.regression_data(data.values, data.series, 13)
    probability, total = np.zeros((len(bases), len(bases))), 0
    for target in _PLAIN_TARGETS:
        others, rng = bases[:target] + bases[target + 1 :], np.random.default_rng([seed, target])
        shares, seconds = timed(plain_gibbs.sample_target, others, responses[target], sweeps, rng)
        probability[target], total = np.insert(shares, target, 0), total + seconds
    return probability, total


def measure(name, case, seeds, peer_seeds):
    data, regulators = load(case)
    options = {"model": case.model, "regulators": regulators, "progress": False}
    cold = time_command(data, "--model", case.model, regulators=regulators).seconds
    idata = grn.sample(data, warmup=10, draws=10, **options)
    free = idata["constant_data"]["prior_odds"].to_numpy() > 0
    if case.model == "group-lasso":
        free &= np.isin(np.arange(len(free)), _PLAIN_TARGETS)[:, None]

    ours, seconds = [], []
    for seed in range(seeds):
        idata, elapsed = timed(grn.sample, data, seed=seed, draws=case.draws, **options)
        ours.append(idata["links"]["probability"].to_numpy().mean(0)[free])
        seconds.append(elapsed)
    variance = np.var(ours, axis=0, ddof=1).mean()
    row = {"case": name, "cold_command_s": cold, "warm_s": np.mean(seconds), "variance": variance}
    row["cost"] = variance * row["warm_s"]
    row["apart_in_5000"] = 5000 * np.mean([abs(a - b) > 0.2 for a, b in combinations(ours, 2)])

    if case.model == "group-lasso":
        runs = [run_plain_scan(data, case.peer_iterations, seed) for seed in range(peer_seeds)]
    elif grenits.is_installed():
        given = case.model, data, regulators, case.peer_iterations
        runs = [grenits.run(*given, seed) for seed in range(peer_seeds)]
    else:
        print("GRENITS is not installed: skipped.")
        return row
    chains = np.concatenate([probability[:, free] for probability, _ in runs])
    # Its chains are independent, so all of them inform the variance of a run's mean.
    peer_variance = chains.var(0, ddof=1).mean() * peer_seeds / len(chains)
    peer_seconds = np.mean([elapsed for _, elapsed in runs])
    difference = np.mean(ours, axis=0) - chains.mean(0)
    expected = variance / seeds + peer_variance / peer_seeds
    return row | {
        "peer_s": peer_seconds,
        "peer_variance": peer_variance,
        "peer_cost": peer_variance * peer_seconds,
        "speed_up": peer_variance * peer_seconds / row["cost"],
        # Near 1 where the two sides differ by no more than their Monte Carlo errors.
        "disagreement": np.sqrt(np.mean(difference**2) / expected),
    }


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--cases", nargs="+", default=list(CASES), choices=list(CASES))
    arguments.add_argument("--seeds", type=int, default=5)
    arguments.add_argument("--peer-seeds", type=int, default=3)
    options = arguments.parse_args()
    warnings.simplefilter("ignore", grn.InferenceWarning)
    rows = []
    for name in options.cases:
        rows.append(measure(name, CASES[name], options.seeds, options.peer_seeds))
        write_table(rows, options.out, "cost")


if __name__ == "__main__":
    main()
