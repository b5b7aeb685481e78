"""A table of expression, and the checks that every layout shares."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from grn_jax.data.limits import check_limit
from grn_jax.data.tables.grid import Grid
from grn_jax.data.tables.headings import is_counter, is_symbol_heading
from grn_jax.data.tables.labels import Label, tabulate_labels
from grn_jax.data.tables.options import DUPLICATES_OPTION, ReadingOptions
from grn_jax.data.tables.summaries import find_totals
from grn_jax.errors import InputError, quote_some

_NO_NAME = frozenset({"", "-", "---", ".", "na", "nan", "n/a", "#n/a", "null", "none"})


class GeneAxis(NamedTuple):
    names: list[str]
    position_word: str
    positions: NDArray
    """The line or column of each, for messages."""
    synonyms: Mapping[str, list[str]] = {}
    """The other columns that name the genes, by heading."""


class Table(NamedTuple):
    source: str
    values: NDArray[np.float64]
    """(sample, gene)"""
    genes: list[str]
    symbols: dict[str, str]
    aliases: list[tuple[str, str]]
    """(other name, gene)"""
    labels: pd.DataFrame
    """One row a sample, as ``tabulate_labels`` makes them, and its ``location`` for messages."""
    notes: list[str]


def build_table(
    grid: Grid,
    values: NDArray[np.float64],
    genes: GeneAxis,
    labels: Sequence[Label],
    locations: list[str],
    options: ReadingOptions,
    notes: list[str],
) -> Table:
    """Leave out counters and totals on both axes, combine duplicate genes, and check the names."""
    source = grid.source
    check_limit(source, len(genes.names), "genes")
    check_limit(source, len(locations), "samples")
    names = np.array([normalize("NFC", name).replace("\xa0", " ") for name in genes.names], object)
    is_kept = np.array([not is_counter(n) or options.get_explicit_role(n) == "gene" for n in names])
    is_kept[is_kept] = ~find_totals(values[:, is_kept].T)
    notes = notes + format_omitted(names[~is_kept].tolist())
    if not is_kept.any():
        raise InputError(f"{source} has no genes.")
    symbols, aliases = dict(grid.gene_symbols), [(b, a) for a, b in grid.gene_symbols.items()]
    for heading, cells in genes.synonyms.items():
        pairs = [(c, n) for c, n in zip(cells, names, strict=True) if c.lower() not in _NO_NAME]
        aliases += pairs
        if is_symbol_heading(heading) and not symbols:
            symbols = {name: cell for cell, name in pairs}
    if not is_kept.all():
        values, names = values[:, is_kept], names[is_kept]
    genes = genes._replace(names=names.tolist(), positions=genes.positions[is_kept])
    values, unique_names = resolve_gene_names(source, values, genes, options, notes)

    if (is_total := find_totals(values)).any():
        totals = quote_some(np.array(locations)[is_total])
        notes.append(f"Left out as the sum or the mean of the other samples: {totals}.")
        samples = np.flatnonzero(~is_total)
        values, locations = values[samples], [locations[sample] for sample in samples]
        labels = [label.select(samples) for label in labels]
    if undetected_count := grid.count_undetected():
        notes.append(f"{undetected_count} cell(s) such as 'Undetermined' were taken as missing.")
    frame = tabulate_labels(labels, source, options, notes).assign(location=locations)
    return Table(source, values, unique_names, symbols, aliases, frame, notes)


def format_omitted(names: list[str]) -> list[str]:
    return [f"Left out as neither genes nor samples: {quote_some(names, 24)}."] if names else []


def resolve_gene_names(
    source: str,
    values: NDArray[np.float64],
    genes: GeneAxis,
    options: ReadingOptions,
    notes: list[str],
) -> tuple[NDArray[np.float64], list[str]]:
    """Check that each name is printable, and combine the columns of a duplicate gene."""
    for name, position in zip(genes.names, genes.positions, strict=True):
        if not name or not name.isprintable() or "\ufffd" in name:
            raise InputError(
                f"{source}, {genes.position_word} {position}: {name!r} is not a gene's name."
            )
    names = pd.Index(genes.names)
    if not names.has_duplicates:
        return values, genes.names
    repeated = names[names.duplicated()].unique()
    if not options.duplicates:
        positions = " and ".join(map(str, genes.positions[names == repeated[0]][:2]))
        raise InputError(
            f"{source} has the duplicate gene {repeated[0]!r}, in {genes.position_word}s "
            f"{positions}. {DUPLICATES_OPTION}"
        )
    notes.append(f"Duplicate genes combined by their {options.duplicates}: {quote_some(repeated)}.")
    groups = pd.DataFrame(values.T).groupby(names, sort=False)
    combined = groups.sum(min_count=1) if options.duplicates == "sum" else groups.mean()
    return combined.to_numpy().T, combined.index.tolist()
