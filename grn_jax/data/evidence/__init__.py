"""Steady states and knockout panels, joined to a time course as series of one sample."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from grn_jax.data.evidence.reading import SteadySamples, SteadySource, read_steady_samples
from grn_jax.data.evidence.scales import reconcile_scale, remove_depth
from grn_jax.data.gene_names import GeneIndex
from grn_jax.data.limits import check_limit
from grn_jax.data.time_course import KIND_NAMES, KNOCKOUT_PANEL, STEADY_STATE, TimeCourse
from grn_jax.errors import InputError, quote_some

type SteadySources = SteadySource | Sequence[SteadySource] | None

_MIN_SAMPLE_COUNT, _MIN_SAMPLE_COUNT_ALONE = 2, 6
_MIN_SHARED_GENE_FRACTION = 0.5


def join_evidence(
    course: TimeCourse | None,
    steady_states: SteadySources,
    knockout_panel: SteadySources,
    transform: str = "auto",
    **reading_options: Any,
) -> tuple[TimeCourse, dict[str, list[str]]]:
    """Return all samples, and the genes that are knocked out in each added series.

    The time course, or else the first table, sets the genes and their scale.
    """
    data, knockouts = course, dict[str, list[str]]()
    own = None if course is None else course.steady_states
    for kind, sources in (
        (STEADY_STATE, [*_list_sources(own), *_list_sources(steady_states)]),
        (KNOCKOUT_PANEL, _list_sources(knockout_panel)),
    ):
        for source in sources:
            index = None if data is None else GeneIndex(data.genes, data.list_aliases())
            samples = read_steady_samples(source, kind, index, **reading_options)
            data = _append_samples(
                data or _create_empty(samples), samples, kind, transform == "auto"
            )
            series = data.series[-len(samples.values) :]
            knockouts |= {str(s): g for s, g in zip(series, samples.knockouts, strict=True) if g}
    if data is None:
        raise InputError("Give a time course, steady states or a knockout panel.")
    _check_sample_counts(data)
    return data, knockouts


def _list_sources(sources: SteadySources) -> list[SteadySource]:
    if sources is None:
        return []
    return list(sources) if isinstance(sources, list | tuple) else [sources]  # type: ignore[list-item]


def _create_empty(samples: SteadySamples) -> TimeCourse:
    genes, labels = tuple(samples.values.columns), np.array([], str)
    symbols = tuple(samples.symbols.get(gene, gene) for gene in genes) if samples.symbols else None
    values, aliases = np.empty((0, len(genes))), tuple(samples.aliases)
    return TimeCourse(values, genes, np.empty(0), labels, labels, (), symbols, aliases)


def _append_samples(
    data: TimeCourse, samples: SteadySamples, kind: int, removes_depth: bool
) -> TimeCourse:
    notes, count = [*samples.notes], len(samples.values)
    values = _align_genes(data, samples, notes)
    if len(data.values):
        values = remove_depth(values, samples.source, notes) if removes_depth else values
        values = reconcile_scale(values, data.values, samples.source, notes)
    check_limit("The experiment", int((data.get_kinds() > 0).sum()) + count, "steady states")
    check_limit("The experiment", data.values.size + values.size, "cells")
    first = 1 + int((data.get_kinds() == kind).sum())
    series = [
        f"{KIND_NAMES[kind]} {number}{f' ({name})' if name else ''}"
        for number, name in enumerate(samples.values.index, first)
    ]
    return replace(
        data,
        values=np.vstack([data.values, values]),
        times=np.append(data.times, np.zeros(count)),
        series=np.append(data.series, series),
        replicates=np.append(data.replicates, ["1"] * count),
        kinds=np.append(data.get_kinds(), np.full(count, kind, np.int8)),
        notes=(*data.notes, *notes),
        sample_names=None,
        steady_states=None,
        conditions={
            name: np.append(column, np.full(count, np.nan))
            for name, column in data.conditions.items()
        },
    )


def _align_genes(data: TimeCourse, samples: SteadySamples, notes: list[str]) -> np.ndarray:
    """(sample, gene), in the order of ``data``. A gene that the table lacks is missing there."""
    values, source, genes = samples.values, samples.source, pd.Index(data.genes)
    absent, extra = genes.difference(values.columns), values.columns.difference(genes)
    if len(absent) > (1 - _MIN_SHARED_GENE_FRACTION) * len(genes):
        raise InputError(
            f"{source} lacks {len(absent):,} of the {len(genes):,} genes, such as "
            f"{quote_some(absent, 3)}. Its own are {quote_some(values.columns, 3)}. Give tables "
            "with the same identifiers, or only the genes that they share."
        )
    if len(absent):
        notes.append(f"{len(absent):,} gene(s) are missing in {source}: {quote_some(absent)}.")
    if len(extra):
        notes.append(f"Left out {len(extra):,} gene(s) only in {source}: {quote_some(extra)}.")
    return values.reindex(columns=genes).to_numpy(float)


def _check_sample_counts(data: TimeCourse) -> None:
    """Each kind has its own intercept, which would absorb a single sample."""
    course_count, *counts = np.bincount(data.get_kinds(), minlength=len(KIND_NAMES))
    for name, count in zip(KIND_NAMES[1:], counts, strict=True):
        if 0 < count < _MIN_SAMPLE_COUNT:
            raise InputError(
                f"There is only one {name} sample, and at least {_MIN_SAMPLE_COUNT} are needed: "
                "they are compared with each other. Add a wild type or a control."
            )
    if not course_count and sum(counts) < _MIN_SAMPLE_COUNT_ALONE:
        raise InputError(
            f"Without a time course, a network needs at least {_MIN_SAMPLE_COUNT_ALONE} samples, "
            f"and there are {sum(counts)}."
        )
