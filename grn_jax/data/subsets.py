"""Some of a time course's samples, and the options that apply to them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from grn_jax.data.experiment import Knockouts
from grn_jax.data.time_course import TimeCourse


def select_samples(data: TimeCourse, mask: NDArray[np.bool_]) -> TimeCourse:
    return replace(
        data,
        values=data.values[mask],
        times=data.times[mask],
        series=data.series[mask],
        replicates=data.replicates[mask],
        sample_names=None,
        conditions={name: values[mask] for name, values in data.conditions.items()},
    )


def select_knockouts(knockouts: Knockouts | None, series: NDArray[np.str_]) -> Knockouts:
    return {label: genes for label, genes in (knockouts or {}).items() if str(label) in series}


def get_input_column(data: TimeCourse, name: str) -> NDArray[np.float64]:
    """Return a declared input, which ``split_inputs`` would refuse where it is constant."""
    is_gene = name in data.genes
    return data.values[:, data.genes.index(name)] if is_gene else data.conditions[name.lower()]


def restrict_options(options: dict[str, Any], subset: TimeCourse) -> dict[str, Any]:
    """Drop the ``knockouts`` of absent series, and ``inputs`` that are constant in ``subset``."""
    names = options.get("inputs") or ()
    names = [names] if isinstance(names, str) else map(str, names)
    inputs = [name for name in names if pd.Series(get_input_column(subset, name)).nunique() > 1]
    knockouts = select_knockouts(options.get("knockouts"), subset.series)
    return options | {"inputs": inputs, "knockouts": knockouts}
