"""Held-out forecasts, and comparisons of conditions with and without planted differences."""

import time
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

import grn_jax as grn
from benchmarks.common import PAIR, networks, parser, write_table
from benchmarks.real import DATA_SETS, load_data_set
from benchmarks.uncoupled import FAMILIES, uncoupled
from grn_jax.comparison.differences import CONFIDENT_PROBABILITY

_REWIRED_GENE_COUNT = 12
# Shorter than the default, since two of the real sets have 1,000 genes.
_REAL_OPTIONS = {"folds": 3, "warmup": 60, "draws": 32}
_FORECAST_COLUMNS = [
    "model",
    "rmse",
    "rmse_without_links",
    "coverage",
    "gain",
    "gain_se",
    "verdict",
]


def list_known_networks(count):
    """Yield (name, expression, true links) of simulations with 10 series."""
    for name, files, gold in list(networks("dream4-100"))[:count]:
        yield f"dream4-{name}", grn.read_expression(files), gold[gold["value"] != 0]
    for seed in range(200, 200 + count):
        data, gold, _ = grn.simulate_kinetics(genes=48, regulators=24, series=10, seed=seed)
        yield f"hill-{seed}", data, gold


def join_uncoupled(family, seed):
    """Two independent series of the same uncoupled genes."""
    first, second = (uncoupled(family, seed + offset, genes=40, times=24) for offset in (0, 1))
    frames = first.to_frame(), second.to_frame().assign(series="2")
    return grn.TimeCourse.from_frame(pd.concat(frames))


def split_series(data):
    labels = list(dict.fromkeys(data.series))
    return labels[::2], labels[1::2]


def plant_rewiring(data, gold, seed):
    """Rewire genes that regulate nothing, in every second series, so the others stay valid.

    Two thirds of them exchange their values, and so their regulators. The rest are mirrored, which
    reverses their links' signs. Return the data, the second condition's links, and the genes.
    """
    leaves = [gene for gene in data.genes if gene not in set(gold["regulator"])]
    chosen = np.random.default_rng(seed).choice(leaves, _REWIRED_GENE_COUNT, replace=False)
    exchanged, mirrored = np.split(chosen, [2 * _REWIRED_GENE_COUNT // 3])
    sources = dict(zip(exchanged, np.roll(exchanged, 1), strict=True))
    table, in_b = (
        pd.DataFrame(data.values, columns=data.genes),
        np.isin(data.series, split_series(data)[1]),
    )
    part = table[in_b]
    table.loc[in_b, list(sources)] = part[list(sources.values())].to_numpy()
    table.loc[in_b, mirrored] = part[mirrored].max() + part[mirrored].min() - part[mirrored]
    targets = gold["target"].replace({source: gene for gene, source in sources.items()})
    return replace(data, values=table.to_numpy()), gold.assign(target=targets), chosen


def score_rewiring(name, data, gold, seed=0):
    data, gold_b, rewired = plant_rewiring(data, gold, seed)
    table = grn.compare_conditions(data, *split_series(data), progress=False)
    in_a, in_b = (set(map(tuple, links[PAIR].to_numpy())) for links in (gold, gold_b))
    changed = {pair for pair in in_a | in_b if pair[1] in rewired}

    def select_pairs(column):
        return set(map(tuple, table.loc[table[column] >= CONFIDENT_PROBABILITY, PAIR].to_numpy()))

    reported, a_only, b_only = (
        select_pairs(f"probability_{x}") for x in ("changed", "a_only", "b_only")
    )
    return {
        "data_set": name,
        "planted": len(changed),
        "changed": len(reported),
        "changed_true": len(reported & changed),
        "one_sided": len(a_only) + len(b_only),
        "one_sided_true": len(a_only & (in_a - in_b)) + len(b_only & (in_b - in_a)),
    }


def count_changes(name, data, **options):
    table = grn.compare_conditions(data, *split_series(data), progress=False, **options)
    changed, both = table["probability_changed"], table["probability_both"]
    return {
        "data_set": name,
        "changed": (changed >= CONFIDENT_PROBABILITY).sum(),
        "largest_probability": changed.max(),
        "both": (both >= CONFIDENT_PROBABILITY).sum(),
    }


def score_forecasts(name, data, models, **options):
    table = grn.cross_validate(data, models, progress=False, **options).set_index("model")
    baselines = table.loc[table["verdict"] == "baseline", "rmse"].sort_index()
    for model in models:
        scores = table.loc[model, _FORECAST_COLUMNS[1:]]
        yield {"data_set": name, "model": model, **baselines, **scores}


def measure_dream4(options):
    for name, files, _ in list(networks("dream4-100"))[: options.count]:
        yield from score_forecasts(f"dream4-{name}", files, options.models)


def measure_unrelated(options):
    for family in FAMILIES:
        for seed in range(1000, 1000 + options.count):
            data = uncoupled(family, seed, genes=40, times=24)
            yield from score_forecasts(f"{family}-{seed}", data, options.models)


def measure_real(options):
    for name in DATA_SETS:
        data, regulators, _ = load_data_set(name)
        yield from score_forecasts(
            name, data, options.models, regulators=regulators, **_REAL_OPTIONS
        )


def measure_rewiring(options):
    for case in list_known_networks(options.count):
        yield score_rewiring(*case)


def measure_halves(options):
    for name, data, _ in list_known_networks(options.count):
        yield count_changes(name, data)
    for family in FAMILIES:
        yield count_changes(family, join_uncoupled(family, 1000))
    data, regulators, _ = load_data_set("yeast_rapamycin")
    yield count_changes("yeast_rapamycin", data, regulators=regulators)


PARTS = {
    "dream4": measure_dream4,
    "unrelated": measure_unrelated,
    "real": measure_real,
    "rewiring": measure_rewiring,
    "halves": measure_halves,
}


def add_processor_time(rows):
    """The time of all models on one data set is in the first of its rows."""
    start = time.process_time()
    for row in rows:
        row["cpu_seconds"], start = time.process_time() - start, time.process_time()
        print(row, flush=True)
        yield row


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", default=list(PARTS), choices=list(PARTS))
    arguments.add_argument("--models", nargs="+", default=["kinetic", "linear"])
    arguments.add_argument("--count", type=int, default=5, help="Networks or seeds of each kind.")
    options = arguments.parse_args()
    warnings.simplefilter("ignore", grn.InferenceWarning)
    for part in options.parts:
        write_table(add_processor_time(PARTS[part](options)), options.out, f"validation_{part}")


if __name__ == "__main__":
    main()
