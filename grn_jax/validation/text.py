"""The result of ``cross_validate``, for the terminal."""

import pandas as pd

_COLUMNS = ["model", "rmse", "mae", "coverage", "gain", "gain_se", "verdict"]


def describe_cross_validation(table: pd.DataFrame) -> str:
    first, gains = table.iloc[0], table[table["verdict"] == "gain"]
    heading = (
        f"One-step forecasts of {first['value_count']:,} values, holding out {first['held_out']} "
        f"in {first['fold_count']} fold(s). Errors are in each gene's standard deviations, and "
        f"coverage is that of {first['level']:.0%} intervals."
    )
    conclusion = "No model's links forecast these data clearly better than no network does."
    if len(gains):
        best = gains.iloc[0]
        conclusion = (
            f"The links of {best['model']} lower the squared error by {best['gain']:.1%} "
            f"(standard error {best['gain_se']:.1%})."
        )
    rows = table[_COLUMNS].to_string(index=False, float_format="{:.3f}".format)
    return f"{heading}\n{rows}\n{conclusion}"
