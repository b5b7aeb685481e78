"""Predicted knockouts: their error, their intervals, the choice of experiments, and the time."""

import time
import warnings

import numpy as np
import pandas as pd

import grn_jax as grn
from benchmarks.common import SHARED, parser, timed, write_table
from benchmarks.real import load_data_set
from grn_jax.data.kinetics import (
    compute_true_responses,
    sample_hill_network,
    simulate_knockout_panel,
)

SHORT_RUN = {"chains": 4, "draws": 128, "progress": False}
EXPERIMENT_COUNT = 5
# A gene truly changes where it moves by more than the relative error of a measurement.
MIN_RELATIVE_CHANGE = 0.1


def fit_cached(path, data, **options):
    if not path.exists():
        grn.save(grn.infer(data, **SHORT_RUN | options), path)
    return grn.load(path)


def simulate_hill(seed, gene_count, regulator_count):
    """The simulation and its equations. Even seeds have hubs."""
    hubs = seed % 2 == 0
    return (
        grn.simulate_kinetics(genes=gene_count, regulators=regulator_count, hubs=hubs, seed=seed),
        sample_hill_network(np.random.default_rng(seed), gene_count, regulator_count, hubs),
    )


def list_hubs(network):
    degrees = network.edges.groupby("regulator")["probability"].sum()
    return list(degrees.sort_values(ascending=False).index)


def measure_double_knockouts(options):
    """Squared errors on DREAM4-100, without the two knocked-out genes."""
    for number in range(1, 6):
        prefix = SHARED / "data" / "dream4" / "size100" / f"insilico_size100_{number}"
        panel = pd.read_csv(f"{prefix}_knockouts.tsv", sep="\t")
        pairs = pd.read_csv(f"{prefix}_dualknockouts_indexes.tsv", sep="\t").to_numpy() - 1
        truth = np.loadtxt(f"{prefix}_nonoise_dualknockouts.tsv")
        network = fit_cached(
            options.fits / f"dream4-{number}.nc",
            f"{prefix}_timeseries.tsv",
            knockout_panel=f"{prefix}_knockouts.tsv",
        )
        tables = [grn.predict_response(network, panel.columns[pair]) for pair in pairs]
        predicted, low, high = (
            np.array([table.set_index("gene").loc[panel.columns, name] for table in tables])
            for name in ("predicted", "low", "high")
        )
        additive = (panel.to_numpy()[pairs].sum(1) - np.median(panel, 0)).clip(0)
        is_scored = (pairs[..., None] != np.arange(truth.shape[1])).all(1)
        error, additive_error = (
            ((x - truth)[is_scored] ** 2).mean() for x in (predicted, additive)
        )
        yield {
            "network": number,
            "error": error,
            "additive_error": additive_error,
            "ratio": error / additive_error,
            "coverage": ((low <= truth) & (truth <= high))[is_scored].mean(),
        }


def measure_coverage(options):
    """The 90% intervals of steady states, from time courses of 50 genes."""
    parts = []
    for seed in options.seeds:
        for regulator_count in 10, 50:
            (data, _, regulators), equations = simulate_hill(seed, 50, regulator_count)
            path = options.fits / f"hill-50-{regulator_count}-{seed}.nc"
            network = fit_cached(path, data, regulators=regulators)
            cases = {"10 regulators: each": regulators}
            if regulator_count == 50:
                cases = {"50 regulators: 5 hubs": list_hubs(network)[:5]}
                cases["50 regulators: every fifth"] = regulators[::5]
            for case, genes in cases.items():
                wild_type, *truths = compute_true_responses(equations, [[], *([x] for x in genes)])
                for gene, truth in zip(genes, truths, strict=True):
                    table = grn.predict_response(network, gene).set_index("gene")
                    table = table.loc[equations.genes].assign(truth=truth, wild_type=wild_type)
                    parts.append(table.drop(gene).assign(case=case))
    rows = pd.concat(parts)
    for case, own in [*rows.groupby("case"), ("all", rows)]:
        change, is_covered = (
            own["truth"] - own["wild_type"],
            own["truth"].between(own["low"], own["high"]),
        )
        changes = change.abs() > MIN_RELATIVE_CHANGE * own["wild_type"]
        is_sure = (own["probability_up"] - 0.5).abs() >= 0.4
        yield {
            "knockouts": case,
            "responses": len(own),
            "changing": changes.mean(),
            "coverage": is_covered.mean(),
            "coverage_of_changing": is_covered[changes].mean(),
            "median_width": (own["high"] - own["low"]).median(),
            "error_over_no_change": ((own["change"] - change) ** 2).sum() / (change**2).sum(),
            "sure_directions": is_sure.sum(),
            "right_directions": (np.sign(change) == np.sign(own["change"]))[is_sure].mean(),
        }


def measure_choices(options):
    """The gain in average precision from five knockouts, in rounds with a new fit after each."""
    rows = []
    for seed in options.seeds:
        (data, gold, _), equations = simulate_hill(seed, 50, 50)
        first, rng = (
            fit_cached(options.fits / f"hill-50-50-{seed}.nc", data),
            np.random.default_rng(seed),
        )
        # Each knockout has one outcome, whichever strategy chooses it.
        knockouts = [[], [], [], *([gene] for gene in equations.genes)]
        outcomes = simulate_knockout_panel(equations, knockouts, rng)

        def refit(genes, data=data, outcomes=outcomes):
            panel = outcomes[outcomes["knockout"].isin(["", *genes])]
            return grn.infer(data, knockout_panel=panel, **SHORT_RUN)

        def run_loop(rank, network=first, refit=refit):
            done = []
            while len(done) < EXPERIMENT_COUNT:
                count = min(options.round_size, EXPERIMENT_COUNT - len(done))
                done += [gene for gene in rank(network) if gene not in done][:count]
                network = refit(done)
            return [network]

        strategies = {
            "ranked": run_loop(lambda network: grn.rank_experiments(network)["knockout"]),
            "hubs": run_loop(list_hubs),
            "random": [
                refit(rng.choice(equations.genes, EXPERIMENT_COUNT, replace=False))
                for _ in range(options.random_count)
            ],
        }
        before = grn.score(first, gold).aupr
        gains = {
            name: np.mean([grn.score(network, gold).aupr for network in networks]) - before
            for name, networks in strategies.items()
        }
        rows.append({"seed": seed, "before": before, **gains})
        print(rows[-1], flush=True)
    return [*rows, {**pd.DataFrame(rows).mean(), "seed": "mean"}]


def measure_speed(options):
    """On the 1,000 genes and 153 regulators of B. subtilis."""
    data, regulators, _ = load_data_set("bsubtilis")
    network = fit_cached(options.fits / "bsubtilis.nc", data, regulators=regulators)
    hub = list_hubs(network)[0]
    times = np.arange(13) * network.idata["kinetic"].attrs["median_step"]
    for task, call in {
        "steady state": lambda: grn.predict_response(network, hub),
        "13 times": lambda: grn.predict_response(network, hub, times=times),
        "ranking": lambda: grn.rank_experiments(network),
    }.items():
        first_seconds, start = timed(call)[1], time.process_time()
        table, seconds = timed(call)
        yield {
            "task": task,
            "rows": len(table),
            "first_seconds": first_seconds,
            "seconds": seconds,
            "cpu_seconds": time.process_time() - start,
        }


PARTS = {
    "double_knockouts": measure_double_knockouts,
    "coverage": measure_coverage,
    "choices": measure_choices,
    "speed": measure_speed,
}


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="*", default=list(PARTS), choices=list(PARTS))
    arguments.add_argument("--seeds", nargs="*", type=int, default=list(range(100, 106)))
    arguments.add_argument("--round-size", type=int, default=2, help="knockouts between refits")
    arguments.add_argument("--random-count", type=int, default=2, help="random sets of knockouts")
    options = arguments.parse_args()
    # Delete this directory after a change to the model.
    options.fits = options.out / "prediction_fits"
    warnings.simplefilter("ignore", grn.InferenceWarning)
    for part in options.parts:
        write_table(PARTS[part](options), options.out, f"prediction_{part}")


if __name__ == "__main__":
    main()
