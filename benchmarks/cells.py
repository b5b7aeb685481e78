"""Single cells: accuracy beside a random forest, false links, and the reader's time and memory."""

import multiprocessing
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import grn_jax as grn
from benchmarks.common import SHARED, count_disagreements, parser, run_command, timed, write_table

DATA_SETS = ("linear", "bifurcating", "gonad")
FAMILIES = ("constant", "sigmoids", "smooth_curves", "counts")
LARGE_FORMATS = ("sparse.h5ad", "dense.h5ad", "counts.csv")
TRUNK_END = 0.3


def simulate_unrelated_cells(family, seed, gene_count=30, branch_count=2, cell_count=2000):
    """(expression, pseudotime). Each gene follows its own curve, which forks after the trunk.

    ``counts`` are sigmoids, sequenced to a depth that varies among cells and triples over time.
    """
    rng = np.random.default_rng([seed, FAMILIES.index(family)])
    grid = np.linspace(0, 1, 201)[:, None]

    def draw_curves():
        if family == "smooth_curves":
            kernel = np.exp(-(((grid - grid.T) / rng.uniform(0.1, 0.25)) ** 2) / 2)
            factor = np.linalg.cholesky(kernel + 1e-8 * np.eye(len(grid)))
            return factor @ rng.normal(size=(len(grid), gene_count))
        onset, width = rng.uniform(0.1, 0.9, gene_count), rng.uniform(0.05, 0.25, gene_count)
        sign = rng.choice([-1, 1], gene_count) * (family != "constant")
        return sign * np.tanh((grid - onset) / width)

    ramp = np.clip(grid / TRUNK_END - 1, 0, 1) * (branch_count > 1)
    weight, trunk = ramp**2 * (3 - 2 * ramp), draw_curves()
    curves = np.array([trunk + weight * (draw_curves() - trunk) for _ in range(branch_count)])
    time, branch = rng.random(cell_count), rng.integers(branch_count, size=cell_count)
    values = curves[branch, np.rint(time * (len(grid) - 1)).astype(int)]
    values += 0.7 * rng.normal(size=values.shape)
    if family == "counts":
        depth = 3**time * rng.lognormal(0, 0.5, cell_count)
        values = rng.poisson(depth[:, None] * rng.lognormal(-0.5, 1, gene_count) * np.exp(values))
    cells = [f"cell{index}" for index in range(cell_count)]
    is_member = (branch[:, None] == np.arange(branch_count)) | (time < TRUNK_END)[:, None]
    return (
        pd.DataFrame(values, cells).add_prefix("g"),
        pd.DataFrame(np.where(is_member, time[:, None], np.nan), cells).add_prefix("branch"),
    )


def fit_forest(expression, seed):
    """GENIE3: each standardised gene from all others, by the importances of 200 trees."""
    from sklearn.ensemble import RandomForestRegressor

    expression = (expression - expression.mean()) / expression.std()
    rows = []
    for target in expression:
        others = expression.drop(columns=target)
        forest = RandomForestRegressor(200, max_features="sqrt", random_state=seed)
        importances = forest.fit(others, expression[target]).feature_importances_
        rows += [(name, target, value) for name, value in zip(others, importances, strict=True)]
    return pd.DataFrame(rows, columns=["regulator", "target", "probability"])


def score_method(name, method, seed):
    directory = SHARED / "data" / "cells" / name
    path = directory / "ExpressionData.csv"
    if method == "forest":
        edges, seconds = timed(fit_forest, pd.read_csv(path, index_col=0).T, seed)
    else:
        options = {"pseudotime": directory / "PseudoTime.csv", "seed": seed, "progress": False}
        result, seconds = timed(grn.sample, path, **options)
        edges = grn.edge_table(result)
    scores = grn.score(edges, directory / "refNetwork.csv", all_pairs=True).to_dict()
    figures = {key: scores[key] for key in ("aupr", "auroc", "chance_aupr")}
    if method != "forest":
        figures |= count_disagreements([edges]) | {"precision": scores["precision"]}
    return {"data": name, "method": method, "seed": seed, **figures, "seconds": seconds}


def measure_accuracy(arguments):
    rows = [
        score_method(name, method, seed)
        for method in arguments.methods
        for name in DATA_SETS
        for seed in range(arguments.seeds if method != "forest" else 1)
    ]
    print(pd.DataFrame(rows).groupby("method")["aupr"].mean().rename("mean aupr").to_string())
    return rows


def count_false_links(arguments):
    rows = []
    for gene_count, branch_count in (8, 2), (30, 1), (30, 2):
        for family in FAMILIES:
            # Few genes are the hard case: the model has no shared trends there.
            for seed in range(arguments.seeds * (4 if gene_count < 10 else 1)):
                cells, times = simulate_unrelated_cells(family, seed, gene_count, branch_count)
                network = grn.infer(cells, pseudotime=times, seed=seed, progress=False)
                case = {"genes": gene_count, "branches": branch_count, "family": family}
                largest = network.edges["corrected_probability"].max()
                rows.append(case | {"seed": seed, "links": len(network.links), "max": largest})
    return rows


def write_large_inputs(directory, cell_count=50_000, gene_count=2000):
    """Counts, of which about a quarter are not zero, on two branches with a trunk."""
    import anndata
    from scipy import sparse

    rng = np.random.default_rng(0)
    _, times = simulate_unrelated_cells("constant", 0, 1, cell_count=cell_count)
    times.to_csv(directory / "pseudotime.csv")
    genes = pd.DataFrame(index=[f"g{index}" for index in range(gene_count)])
    counts = np.empty((gene_count, cell_count), np.float32)
    with (directory / "counts.csv").open("w") as file:
        print("", *times.index, sep=",", file=file)
        for gene, row in zip(genes.index, counts, strict=True):
            row[:] = values = rng.poisson(rng.lognormal(-1.5, 1), cell_count)
            print(gene, ",".join(map(str, values.tolist())), sep=",", file=file)
    for name, matrix in ("sparse", sparse.csr_matrix(counts.T)), ("dense", counts.T):
        anndata.AnnData(matrix, times, genes).write_h5ad(directory / f"{name}.h5ad")


def measure_reading(_):
    with tempfile.TemporaryDirectory() as directory:
        # A child process inherits its parent's peak memory, so the parent must stay small.
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(write_large_inputs, [Path(directory)])
        rows = []
        for name in LARGE_FORMATS:
            pseudotime = "pseudotime.csv" if name.endswith(".csv") else "branch0,branch1"
            usage = run_command(directory, "inspect", name, "--pseudotime", pseudotime)
            size = (Path(directory) / name).stat().st_size / 1e9
            rows.append({"file": name, "file_gb": size, **usage._asdict()})
    return rows


PARTS = {"reading": measure_reading, "accuracy": measure_accuracy, "false": count_false_links}


def main():
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    methods = ["kinetic", "forest"]
    options.add_argument("--methods", nargs="+", choices=methods, default=methods)
    options.add_argument("--seeds", type=int, default=2)
    arguments = options.parse_args()
    for part in arguments.parts:
        write_table(PARTS[part](arguments), arguments.out, f"cells_{part}")


if __name__ == "__main__":
    main()
