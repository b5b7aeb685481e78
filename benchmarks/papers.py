"""Our figures beside Tables 1 to 5 of Fan, Wang and Peng (2017), the group-lasso paper."""

import pandas as pd

from benchmarks.accuracy import accuracy_parser, measure_all
from benchmarks.common import write_table

MODELS = ["lasso", "group-lasso-flat", "group-lasso"]
# The paper's averages for BL, BGL and BGL_prior. Its HeLa gold standard is not the one at hand.
PRINTED = {
    (1, "dream4-10", "auroc"): (0.7394, 0.7523, 0.7823),
    (1, "dream4-10", "aupr"): (0.4355, 0.4147, 0.4626),
    (2, "dream4-100", "auroc"): (0.6758, 0.5878, 0.7029),
    (2, "dream4-100", "aupr"): (0.1008, 0.0567, 0.0776),
    (3, "dream3-10", "auroc"): (0.5306, 0.5734, 0.6099),
    (3, "dream3-10", "aupr"): (0.3150, 0.3220, 0.3251),
    (4, "irma", "best_f"): (0.4545, 0.5333, 0.6250),
    (5, "hela", "best_f"): (0.2000, 0.3125, 0.3571),
}


def main():
    arguments = accuracy_parser(__doc__, MODELS)
    arguments.add_argument("--reuse", help="an accuracy_by_network.tsv, instead of new runs")
    options = arguments.parse_args()
    table = pd.read_csv(options.reuse, sep="\t") if options.reuse else measure_all(options)
    ours = table.groupby(["model", "collection"]).mean(numeric_only=True)
    rows = [
        {
            "table": number,
            "collection": collection,
            "score": score,
            "model": model,
            "ours": ours.loc[(model, collection), score],
            "paper": value,
        }
        for (number, collection, score), values in PRINTED.items()
        for model, value in zip(MODELS, values, strict=True)
        if (model, collection) in ours.index
    ]
    write_table(rows, options.out, "papers")


if __name__ == "__main__":
    main()
