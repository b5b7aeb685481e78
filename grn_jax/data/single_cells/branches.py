"""From pseudotime columns, or a pseudotime and branch labels, to one pseudotime a branch."""

import numpy as np
import pandas as pd

from grn_jax.data.limits import check_limit
from grn_jax.data.tables.options import ReadingOptions, format_role_option
from grn_jax.data.tables.table import format_omitted
from grn_jax.errors import InputError, quote_some

_MAX_NUMBERED_BRANCH_COUNT = 30
_EDGE_QUANTILE = 0.1


def build_branch_times(
    table: pd.DataFrame, options: ReadingOptions, notes: list[str]
) -> pd.DataFrame:
    """(cell, branch): the pseudotime, and NaN where the cell is not on the branch."""
    table = table.rename(columns=str).reset_index(drop=True)
    if table.columns.has_duplicates:
        repeated = table.columns[table.columns.duplicated()]
        raise InputError(f"The pseudotime has the duplicate column {repeated[0]!r}.")
    check_limit("The pseudotime", table.shape[1], "branches")
    roles = _assign_roles(table, options)
    time_names, label_names = ([n for n in table if roles[n] == r] for r in ("time", "series"))
    if not time_names:
        raise InputError(f"The pseudotime has no numeric column: {quote_some(table) or 'none'}.")
    times = pd.DataFrame({name: _convert_times(table[name]) for name in time_names})
    if len(time_names) > 1:
        if times.dropna(how="all").notna().all(axis=None):
            raise InputError(
                f"Every cell has a value in each of {quote_some(time_names)}, so they are not "
                "branches. Leave a branch's column empty for cells that are not on it, or mark "
                f"a column as branch labels {format_role_option('series')} or as 'ignore'."
            )
        notes += format_omitted(label_names)
        return times
    if len(label_names) > 1:
        raise InputError(
            f"The pseudotime has several columns of labels: {quote_some(label_names)}. Leave out "
            f"all but the branches {format_role_option('ignore')}."
        )
    return _split_by_label(times.iloc[:, 0], table[label_names[0]], notes) if label_names else times


def _assign_roles(table: pd.DataFrame, options: ReadingOptions) -> dict[str, str]:
    """A single column is the pseudotime. Beside one, a few whole numbers are branch labels."""
    roles = {}
    for name, column in table.items():
        is_time = column.dtype.kind in "iuf" or table.shape[1] == 1
        roles[name] = options.get_explicit_role(name) or ("time" if is_time else "series")
    numeric = [name for name, role in roles.items() if role == "time"]
    discrete = [
        name
        for name in numeric
        if not options.get_explicit_role(name)
        and table[name].nunique() <= _MAX_NUMBERED_BRANCH_COUNT
        and table[name].dtype.kind in "iuf"
        and (table[name].dropna() % 1 == 0).all()
        and table[name].notna().any()
    ]
    if len(numeric) == 2 and len(discrete) == 1:
        roles[discrete[0]] = "series"
    return roles


def _convert_times(column: pd.Series) -> pd.Series:
    """Scanpy gives disconnected cells an infinite pseudotime, which here means none."""
    times = pd.to_numeric(column.astype(object), errors="coerce").astype(float)
    for value in column[times.isna() & column.notna()].iloc[:1]:
        raise InputError(f"The pseudotime column {column.name!r} has {value!r}, not a number.")
    return times.where(np.isfinite(times))


def _split_by_label(times: pd.Series, column: pd.Series, notes: list[str]) -> pd.DataFrame:
    """A label whose cells precede those of all others is the trunk, which the next ones share."""
    labels = column.astype(object).fillna("").astype(str).str.replace(r"\.0$", "", regex=True)
    check_limit(f"The column {column.name!r}", labels.nunique(), "branches")
    groups = times.dropna().groupby(labels)
    start, middle, end = (groups.quantile(q) for q in (_EDGE_QUANTILE, 0.5, 1 - _EDGE_QUANTILE))
    members = {label: [label] for label in middle.index if label}
    if len(middle) > 1:
        trunk = middle.idxmin()
        first_middle, start = middle.drop(trunk).min(), start.drop(trunk)
        if end[trunk] < first_middle and middle[trunk] < start.min():
            members.pop(trunk, None)
            # A label that starts later continues another branch, and not the trunk.
            children = [label for label in members if start[label] <= first_middle]
            members |= {label: [trunk, label] for label in children}
            notes.append(f"The cells labelled {trunk!r} are the trunk of {quote_some(children)}.")
    branches = {label: times.where(labels.isin(own)) for label, own in members.items()}
    return pd.DataFrame(branches, times.index)
