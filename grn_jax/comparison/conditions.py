"""Resolving two conditions to series."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from grn_jax.data.limits import MIN_TIME_COUNT
from grn_jax.data.time_course import TimeCourse
from grn_jax.errors import InputError, quote_some

type ConditionNames = str | int | Iterable[str | int]


class Condition(NamedTuple):
    label: str
    series: list[str]


def resolve_conditions(
    data: TimeCourse, a: ConditionNames, b: ConditionNames
) -> tuple[Condition, Condition]:
    lengths = pd.Series(data.times).groupby(data.series).nunique()
    first, second = (_resolve_condition(names, list(lengths.index)) for names in (a, b))
    if shared := sorted(set(first.series) & set(second.series)):
        raise InputError(f"The series {quote_some(shared)} belong to both conditions.")
    for label, series in first, second:
        if (count := np.sum(lengths[series] - 1)) < MIN_TIME_COUNT - 1:
            raise InputError(
                f"The condition {label!r} has {count} transition(s), and a comparison needs at "
                f"least {MIN_TIME_COUNT - 1}."
            )
    return first, second


def _resolve_condition(names: ConditionNames, labels: list[str]) -> Condition:
    """A name is a series, or one part of labels such as ``mock:1``. Commas separate names."""
    if isinstance(names, str) and names not in labels:
        names = [name.strip() for name in names.split(",")]
    listed = list(
        map(str, [names] if not isinstance(names, Iterable) or isinstance(names, str) else names)
    )
    series = set()
    for name in listed or [""]:
        matches = [name] if name in labels else [x for x in labels if f":{name}:" in f":{x}:"]
        if not matches:
            raise InputError(
                f"The condition {name!r} is not among the series {quote_some(labels)}."
            )
        series.update(matches)
    return Condition(",".join(listed), sorted(series))
