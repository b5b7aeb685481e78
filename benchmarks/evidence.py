"""The default model with a prior network, steady states and knockout panels.

Parts: ``prior`` (real sets, with the links of a random half of the targets known), ``steady``,
``knockouts`` (DREAM4-100) and ``unrelated`` (false links). Each row has the time of its run.
"""

import subprocess
import tempfile
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import grn_jax as grn
from benchmarks import uncoupled
from benchmarks.common import PAIR, ROOT, SHARED, networks, parser, timed, write_table
from benchmarks.real import load_data_set, score_ranking

_PARTIAL_PANEL_SIZE = 20


class Regulons(NamedTuple):
    course: pd.DataFrame
    steady_states: pd.DataFrame
    knockout_panel: pd.DataFrame
    regulators: list[str]
    network: pd.DataFrame
    activities: np.ndarray
    """(sample of the time course, regulator)"""


def simulate_regulons(seed, regulator_count=6, targets_each=12):
    """Hidden activities drive the targets, and the regulators' transcripts say nothing of them.

    Every second regulator represses, and every fourth target has a second regulator.
    """
    rng, target_count = np.random.default_rng(seed), regulator_count * targets_each
    regulators = [f"TF{index}" for index in range(regulator_count)]
    targets = np.array([f"G{index}" for index in range(target_count)])
    first = np.arange(target_count) // targets_each
    weights = np.eye(regulator_count)[first]
    weights[3::4] += 0.8 * np.roll(weights[3::4], 1, 1)
    weights *= (-1) ** np.arange(regulator_count)

    def measure(activities):
        values = np.hstack([rng.normal(size=activities.shape), activities @ weights.T])
        return pd.DataFrame(
            values + rng.normal(0, 0.5, values.shape), columns=[*regulators, *targets]
        )

    paths = np.vstack(
        [uncoupled.smooth_curves(rng, regulator_count, np.arange(20.0)[:, None]) for _ in range(3)]
    )
    course = measure(paths).assign(series=np.repeat([*"abc"], 20), time=np.tile(np.arange(20.0), 3))
    knocked_out = np.tile(np.eye(regulator_count + 2, regulator_count), (2, 1))
    panel = measure(-3 * knocked_out)
    panel[regulators] -= 3 * knocked_out
    panel["knockout"] = [*regulators, "", ""] * 2
    target, regulator = np.nonzero(weights)
    network = pd.DataFrame(
        {
            "regulator": np.array(regulators)[regulator],
            "target": targets[target],
            "sign": np.sign(weights[target, regulator]),
        }
    )
    steady_states = measure(rng.normal(size=(30, regulator_count)))
    return Regulons(course, steady_states, panel, regulators, network, paths)


def simulate_unrelated_evidence(family, seed, gene_count=60):
    """A time course, steady states with their own level and spread, a panel and a wrong prior.

    The added samples have heavy-tailed noise, as real ones do.
    """
    course, rng = uncoupled.uncoupled(family, seed, gene_count), np.random.default_rng(seed)
    genes, centre, scale = np.array(course.genes), course.values.mean(0), course.values.std(0)

    def draw_samples(count, spread):
        if family == "counts":
            depth = rng.lognormal(0, 0.5, (count, 1)) * rng.gamma(20, 1 / 20, (count, gene_count))
            return pd.DataFrame(rng.poisson(depth * centre).astype(float), columns=genes)
        noise = rng.standard_t(5, (count, gene_count)) * rng.lognormal(0, 0.5, gene_count)
        return pd.DataFrame(
            centre + scale * (rng.normal(0, 0.5, gene_count) + spread * noise), columns=genes
        )

    steady_states = draw_samples(40, 1)
    if seed % 2 and family != "counts":  # ten conditions of four replicates
        steady_states = 0.2 * steady_states + 0.8 * steady_states[:10].to_numpy().repeat(4, 0)
    floor = 0 if family == "counts" else centre - 4 * scale
    panel = draw_samples(gene_count, 0.3)
    panel[:] = np.where(np.eye(gene_count), floor, panel)
    links = {(rng.choice(genes[:10]), rng.choice(genes[10:])) for _ in range(gene_count)}
    return {
        "data": course,
        "steady_states": steady_states,
        "knockout_panel": panel.assign(knockout=genes),
        "prior_network": sorted(links),
    }


def run_model(data=None, **options):
    start = time.process_time()
    idata, seconds = timed(grn.sample, data, progress=False, **options)
    times = {"seconds": seconds, "cpu_seconds": time.process_time() - start}
    return grn.edge_table(idata), {"stopped_by": idata["posterior"].stopped_by, **times}


def run_inferelator(python, data, regulators, prior):
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        data.to_frame().to_csv(directory / "expression.tsv", sep="\t", index=False)
        (directory / "regulators.txt").write_text("\n".join(regulators))
        prior.to_csv(directory / "prior.tsv", sep="\t", index=False)
        command = [python, ROOT / "benchmarks" / "run_inferelator.py", directory]
        _, seconds = timed(subprocess.run, command, check=True, stdout=subprocess.DEVNULL)
        return pd.read_csv(directory / "edges.tsv", sep="\t"), {"seconds": seconds}


def measure_prior(options):
    """Only the targets that are not in the prior are scored."""
    for name in options.data_sets:
        data, regulators, is_known = load_data_set(name)
        rng, genes = np.random.default_rng(0), np.array(data.genes)
        half = genes[rng.permutation(len(genes)) < len(genes) // 2]
        is_given = is_known.index.get_level_values("target").isin(half)
        prior = is_known[is_known & is_given].index.to_frame(index=False)
        shuffled = prior.assign(
            **{
                end: prior[end].map(dict(zip(names, rng.permutation(names), strict=True)))
                for end, names in zip(PAIR, (regulators, half), strict=True)
            }
        )
        for case, links in {"none": (), "half": prior, "shuffled": shuffled, "peer": prior}.items():
            if case not in options.priors or (case == "peer" and not options.inferelator):
                continue
            if case == "peer":
                edges, run = run_inferelator(options.inferelator, data, regulators, links)
            else:
                edges, run = run_model(data, regulators=regulators, prior_network=links)
            scores = score_ranking(edges.set_index(PAIR)["probability"], is_known[~is_given])
            yield {"data_set": name, "case": case, **scores, **run}


def measure_steady_states(_options):
    data, regulators, is_known = load_data_set("bsubtilis")
    path = SHARED / "data" / "real" / "bsubtilis" / "steady.tsv"
    for case, course in ("both", data), ("steady states alone", None):
        edges, run = run_model(course, regulators=regulators, steady_states=path)
        scores = score_ranking(edges.set_index(PAIR)["probability"], is_known)
        yield {"data_set": "bsubtilis", "case": case, **scores, **run}


def measure_knockouts(_options):
    for name, (path,), gold in networks("dream4-100"):
        complete = path.with_name(path.name.replace("timeseries", "knockouts"))
        panel = pd.read_csv(complete, sep="\t")
        partial = panel.assign(knockout=panel.columns).sample(_PARTIAL_PANEL_SIZE, random_state=0)
        for case, table in ("complete", complete), (f"{len(partial)} knockouts", partial):
            edges, run = run_model(path, knockout_panel=table)
            scores, is_true = grn.score(edges, gold), gold.set_index(PAIR).iloc[:, 0] != 0
            confident = is_true[edges.query("probability >= 0.9").set_index(PAIR).index]
            row = {"auroc": scores.auroc, "aupr": scores.aupr, "true_at_0.9": confident.mean()}
            yield {"data_set": name, "case": case, **row, **run}


def measure_false_links(_options):
    for seed, family in enumerate(uncoupled.FAMILIES):
        evidence = simulate_unrelated_evidence(family, seed)
        course = evidence.pop("data")
        for option, given in evidence.items():
            for data in (course,) if option == "prior_network" else (course, None):
                edges, run = run_model(data, **{option: given})
                counts = {f"links_at_{x}": (edges["probability"] >= x).sum() for x in (0.55, 0.9)}
                case = option if data else f"{option} alone"
                yield {"data_set": family, "case": case, **counts, **run}


PARTS = {
    "prior": measure_prior,
    "steady": measure_steady_states,
    "knockouts": measure_knockouts,
    "unrelated": measure_false_links,
}


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", default=PARTS, choices=PARTS)
    arguments.add_argument("--data-sets", nargs="+", default=["bsubtilis", "ecoli"])
    arguments.add_argument("--priors", nargs="+", default=["none", "half", "shuffled", "peer"])
    arguments.add_argument("--inferelator", metavar="PYTHON", help="an interpreter that has it")
    options = arguments.parse_args()
    warnings.simplefilter("ignore", grn.InferenceWarning)
    for part in options.parts:
        rows = []
        for row in PARTS[part](options):
            print(row, flush=True)
            rows.append(row)
        write_table(rows, options.out, f"evidence_{part}")


if __name__ == "__main__":
    main()
