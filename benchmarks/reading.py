"""The time to read 20,000 genes by 200 samples, in each format and both orientations."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import grn_jax as grn
from benchmarks.common import parser, timed, write_table

WRITERS = {
    "csv": pd.DataFrame.to_csv,
    "tsv.gz": lambda frame, path: frame.to_csv(path, sep="\t"),
    "decimal-comma.csv": lambda frame, path: frame.to_csv(path, sep=";", decimal=","),
    "parquet": pd.DataFrame.to_parquet,
    "frame": None,
    "xlsx": pd.DataFrame.to_excel,
}
MOST_WORKSHEET_COLUMNS = 16_384


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--formats", nargs="+", choices=WRITERS, default=list(WRITERS))
    options = arguments.parse_args()
    table = pd.DataFrame(
        np.random.default_rng(0).lognormal(3, 1, (20_000, 200)).round(6),
        index=[f"G{gene}" for gene in range(20_000)],
        columns=[f"{hour}h_rep{replicate}" for hour in range(50) for replicate in range(1, 5)],
    )
    rows = []
    for kind in options.formats:
        for genes_in, frame in {"rows": table, "columns": table.T}.items():
            if kind != "xlsx" or frame.shape[1] < MOST_WORKSHEET_COLUMNS:
                rows.append({"format": kind, "genes in": genes_in, **measure(kind, frame)})
    write_table(rows, options.out, "reading")


def measure(kind, frame):
    with tempfile.TemporaryDirectory() as folder:
        read, source = grn.TimeCourse.from_frame, frame
        if WRITERS[kind]:
            read, source = grn.read_expression, Path(folder, f"table.{kind}")
            WRITERS[kind](frame, source)
        start = time.process_time()
        data, seconds = timed(read, source)
    assert str(data).startswith("20000 genes, 1 series of 50 times, 4 replicate")
    return {"seconds": seconds, "CPU seconds": time.process_time() - start}


if __name__ == "__main__":
    main()
