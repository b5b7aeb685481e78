"""The steps of preparing data that differ between versions.

A checkpoint holds a sampler's state but not its data, so a run must resume under its own rules.
"""

from collections.abc import Callable, Collection
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from grn_jax.data.selection import score_variation, select_dynamic_genes
from grn_jax.data.time_course import TimeCourse
from grn_jax.data.transforms import apply_transform, choose_stabiliser, choose_transform
from grn_jax.data.transitions import GapPolicy, Timeline, build_timeline, merge_jittered_times


class PreparationRules(NamedTuple):
    version: str | None
    """As a checkpoint records it. None for the current rules."""
    choose_transform: Callable[[TimeCourse, str, bool], str]
    apply_transform: Callable[[NDArray, str], NDArray]
    merge_times: Callable[[TimeCourse, list[str]], NDArray]
    build_timeline: Callable[[NDArray, NDArray, GapPolicy, list[str]], Timeline]
    select_genes: Callable[[TimeCourse, int | None, Collection[str]], NDArray]
    joins_sheet_steady_states: bool = True
    """Whether the steady states that a sample sheet lists are evidence."""


def _choose_transform_0_2(data: TimeCourse, transform: str, stabilise: bool) -> str:
    if transform != "auto":
        return choose_transform(data, transform, stabilise)
    present = data.values[~np.isnan(data.values)]
    if (present < 0).any():
        return "none"
    if len(data.genes) >= 10 and (present % 1 == 0).all() and present.max(initial=0) > 1:
        return "counts"
    return choose_stabiliser(data, data.values) if stabilise else "none"


def _apply_transform_0_2(values: NDArray, transform: str) -> NDArray:
    """Depth was the library size, and all genes had one offset."""
    match transform:
        case "counts":
            table = pd.DataFrame(values)
            depth = table.sum(axis=1) / (table.notna() * table.mean()).sum(axis=1)
            return np.log1p(table.div(depth, axis=0).to_numpy())
        case "log":
            return np.log(values + np.nanquantile(np.where(values > 0, values, np.nan), 0.05))
    return apply_transform(values, transform)


def _select_genes_0_2(data: TimeCourse, keep: int | None, _: Collection[str]) -> NDArray:
    def score_genes(data: TimeCourse) -> NDArray:
        values = data.values
        if (values > 30).any() and not (values < 0).any():
            depth = (table := pd.DataFrame(values)).mean(axis=1)
            values = np.log1p(table.div(depth / depth.mean(), axis=0).to_numpy())
        return score_variation(data, values, is_relative=False)

    return select_dynamic_genes(data, keep, score_genes=score_genes)


CURRENT_RULES = PreparationRules(
    None,
    choose_transform,
    apply_transform,
    merge_jittered_times,
    build_timeline,
    select_dynamic_genes,
)
RULES_0_2 = PreparationRules(
    "0.2",
    _choose_transform_0_2,
    _apply_transform_0_2,
    lambda data, _: data.times.astype(float),
    partial(build_timeline, adjusts_steps=False),
    _select_genes_0_2,
    joins_sheet_steady_states=False,
)
