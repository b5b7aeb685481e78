"""The Inferelator's BBSR with activities, on the files that ``benchmarks.evidence`` writes.

It runs under the peer's own interpreter, so it imports nothing of grn-jax.
"""

import sys
from pathlib import Path

import pandas as pd
from inferelator import MPControl, inferelator_workflow


def write_design(design, path):
    """The peer's metadata, which chains each series' samples."""
    names, by_series = design.index.to_series(), design.groupby("series")
    previous = names.groupby(design["series"]).shift()
    position = pd.Series("m", design.index).mask(previous.isna(), "f")
    position[by_series.tail(1).index] = "l"
    columns = {"is1stLast": position, "prevCol": previous, "del.t": by_series["time"].diff()}
    metadata = pd.DataFrame({"isTs": True, **columns, "condName": names})
    metadata.to_csv(path, sep="\t", index=False, na_rep="NA")


def main(directory):
    table = pd.read_csv(directory / "expression.tsv", sep="\t")
    table = table.drop(columns="replicate").groupby(["series", "time"]).mean().reset_index()
    table.index = [f"sample{index}" for index in table.index]
    write_design(table[["series", "time"]], directory / "design.tsv")
    table.drop(columns=["series", "time"]).to_csv(directory / "values.tsv", sep="\t")
    prior = pd.read_csv(directory / "prior.tsv", sep="\t")
    pd.crosstab(prior["target"], prior["regulator"]).to_csv(directory / "matrix.tsv", sep="\t")
    MPControl.set_multiprocess_engine("local")
    workflow = inferelator_workflow(regression="bbsr", workflow="tfa")
    workflow.set_file_paths(
        input_dir=str(directory),
        output_dir=str(directory / "output"),
        expression_matrix_file="values.tsv",
        tf_names_file="regulators.txt",
        meta_data_file="design.tsv",
        priors_file="matrix.tsv",
        gold_standard_file="matrix.tsv",
    )
    workflow.set_file_properties(expression_matrix_columns_are_genes=True)
    workflow.set_run_parameters(random_seed=0)
    confidences = workflow.run().combined_confidences.rename_axis(
        index="target", columns="regulator"
    )
    confidences.stack().rename("probability").to_csv(directory / "edges.tsv", sep="\t")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
