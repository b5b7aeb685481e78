"""The result of ``compare_conditions``, for the terminal."""

import pandas as pd

from grn_jax.comparison.differences import CHANGES, CONFIDENT_PROBABILITY, UNTESTED
from grn_jax.output.text import escape_name

_SHOWN_ROW_COUNT = 15
_NAMES = ["regulator", "target"]
_COLUMNS = [*_NAMES, "status", "probability_changed", "effect_a", "effect_b"]


def describe_differences(table: pd.DataFrame, a: str, b: str) -> str:
    changes = table[table["status"].isin(CHANGES)]
    lines = [
        f"A is {a!r}, and B is {b!r}. {len(changes):,} link(s) differ with a probability of "
        f"{CONFIDENT_PROBABILITY} or more, and {(table['status'] == 'both').sum():,} are in both. "
        f"{table['status'].isin(UNTESTED).sum():,} cannot be compared, since the regulator is "
        "constant in one condition."
    ]
    if len(shown := changes[_COLUMNS].head(_SHOWN_ROW_COUNT)):
        shown[_NAMES] = shown[_NAMES].map(escape_name)
        lines.append(shown.to_string(index=False, float_format="{:.3f}".format))
    if len(shown) < len(changes):
        lines.append(f"... and {len(changes) - len(shown):,} more.")
    return "\n".join(lines)
