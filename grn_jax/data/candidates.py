"""Which links may exist, and what is known about them beforehand."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from grn_jax.data.cells import FilePath
from grn_jax.data.gene_names import Aliases, GeneIndex, read_names
from grn_jax.data.link_lists import PAIR, parse_link_list
from grn_jax.data.networks import (
    add_signs,
    check_unique,
    merge_reports,
    parse_link_matrix,
    read_links,
)
from grn_jax.data.tables.formats import convert_frame
from grn_jax.data.tables.headings import get_link_end
from grn_jax.errors import InferenceWarning, InputError, quote_some

type Names = FilePath | Iterable[str]
type Links = FilePath | pd.DataFrame | Mapping[tuple[str, str], float] | Iterable[tuple[str, str]]

MAX_PAIR_COUNT = 40_000_000
FOLD_COUNT = 5
"""Of the targets, for cross-fitted activities: those without a known link, and four of the rest."""
_MAX_FACTOR = 1e9
_NETWORK_FACTOR = 10.0
_NETWORK_OPTION = "Give a network of known links as --prior-network, or prior_network=."


class Candidates(NamedTuple):
    regulators: NDArray[np.intp]
    """Their indices among the genes."""
    factors: NDArray[np.float32]
    """(target, regulator): the factor on the prior odds; 0 is off and infinity is on."""
    signs: NDArray[np.int8] | None = None
    """(target, regulator): the prior network's signs, with 0 for unknown. None without any."""
    known: NDArray[np.bool_] | None = None
    """(target, regulator): the prior network's links that are not forced off. None without any."""

    @property
    def fold_count(self) -> int:
        return 1 if self.known is None else FOLD_COUNT

    @property
    def free(self) -> NDArray[np.bool_]:
        return is_free(self.factors)


def is_free(factors: NDArray[np.floating]) -> NDArray[np.bool_]:
    """Whether the data decide a link, which is so unless it is forced on or off."""
    return (factors > 0) & np.isfinite(factors)


def find_candidates(
    genes: tuple[str, ...],
    left_out: tuple[str, ...] = (),
    regulators: Names | None = None,
    force_on: Links = (),
    force_off: Links = (),
    prior_odds: Links = (),
    prior_network: Links = (),
    *,
    aliases: Aliases = (),
) -> Candidates:
    """Match prior knowledge to ``genes``, also by their ``aliases``.

    Warnings list the names that match nothing, and the regulators and forced links that concern
    the genes ``left_out``. A list of which nothing matches is an error.
    """
    index = GeneIndex(genes + left_out, aliases)
    allowed = index.genes if regulators is None else _match_regulators(regulators, index)
    if regulators is not None and (dropped := sorted(set(allowed) & set(left_out))):
        _warn(
            f"{len(dropped):,} listed regulator(s) were left out, by keep (--keep) or as constant: "
            f"{quote_some(dropped, 50)}."
        )
    targets = pd.Index(genes)
    regulator_indices = np.flatnonzero(targets.isin(allowed))
    if len(genes) * len(regulator_indices) > MAX_PAIR_COUNT:
        raise InputError(
            f"{len(genes):,} genes and {len(regulator_indices):,} regulators make more than "
            f"{MAX_PAIR_COUNT:,} pairs, the limit. Give a list of regulators (--regulators), or "
            "keep fewer genes (--keep)."
        )
    on = _match_links(_read_present(force_on, "force_on", index), index, "links forced on")
    off = _match_links(_read_present(force_off, "force_off", index), index, "links forced off")
    _check_forced(on, off, allowed, left_out)
    network = _read_present(prior_network, "prior_network", index)
    network = merge_reports(_match_links(network, index, "prior network"))

    def assign_links(matrix: NDArray, links: pd.DataFrame, column: str) -> None:
        rows = targets.get_indexer(pd.Index(links["target"]))
        columns = targets[regulator_indices].get_indexer(pd.Index(links["regulator"]))
        is_inside = (rows >= 0) & (columns >= 0)
        matrix[rows[is_inside], columns[is_inside]] = links[column].to_numpy()[is_inside]

    factors = np.ones((len(genes), len(regulator_indices)), np.float32)
    for links in (
        _compute_network_odds(network),
        _match_links(_read_odds(prior_odds, index), index, "prior odds"),
        off.assign(value=0.0),
        on.assign(value=np.inf),
    ):
        assign_links(factors, links, "value")
    factors[regulator_indices, np.arange(len(regulator_indices))] = 0
    if not is_free(factors).any():
        raise InputError("No link is left to infer: all are forced, or no regulator varies.")
    signs = None
    if network["sign"].any():
        assign_links(signs := np.zeros(factors.shape, np.int8), network, "sign")
    known = np.zeros(factors.shape, bool)
    assign_links(known, network.assign(value=True), "value")
    known &= factors > 0
    return Candidates(regulator_indices, factors, signs, known if known.any() else None)


def find_linked_genes(links: Links, option: str, index: GeneIndex) -> set[str]:
    """The genes at either end of the links. ``find_candidates`` gives the warnings."""
    with warnings.catch_warnings(action="ignore", category=InferenceWarning):
        names = _read_present(links, option, index)[PAIR].to_numpy().flat
    return {gene for name in set(names) if (gene := index.find(name)) is not None}


def _warn(message: str) -> None:
    warnings.warn(message, InferenceWarning, stacklevel=4)


def _match_regulators(regulators: Names, index: GeneIndex) -> list[str]:
    if isinstance(regulators, str) and index.is_known(regulators):
        regulators = [regulators]
    if isinstance(regulators, str | os.PathLike):
        names, description = read_names(regulators, index), f"regulators in {regulators}"
    else:
        names, description = [str(name) for name in regulators], "regulators"
    if not names:
        raise InputError(f"There are no {description}.")
    return list(index.match(names, description).values())


def _check_forced(
    on: pd.DataFrame, off: pd.DataFrame, allowed: Sequence[str], left_out: Sequence[str]
) -> None:
    for regulator, target, *_ in on.merge(off, on=PAIR).to_numpy()[:1]:
        raise InputError(f"The link {regulator!r} -> {target!r} is forced both on and off.")
    if barred := sorted(set(on["regulator"]) - set(allowed)):
        raise InputError(
            f"Links are forced on from {quote_some(barred)}: not among the regulators."
        )
    if dropped := sorted(set(on[PAIR].to_numpy().flat) & set(left_out)):
        _warn(f"The links forced on at {quote_some(dropped)} are void: those genes were left out.")


def _read_present(links: Links, option: str, index: GeneIndex) -> pd.DataFrame:
    """The links whose value is not 0."""
    table = _convert_to_table(links, option, index)
    for regulator, target, *_ in table[~np.isfinite(table["value"])].to_numpy()[:1]:
        raise InputError(f"In {option}, {regulator!r} -> {target!r} has no finite value.")
    return table[table["value"] != 0]


def _match_links(links: pd.DataFrame, index: GeneIndex, description: str) -> pd.DataFrame:
    if links.empty:
        return links
    spellings = index.match(links[PAIR].to_numpy().flat, f"genes in the {description}")
    return links.assign(**{end: links[end].map(spellings) for end in PAIR}).dropna(subset=PAIR)


def _compute_network_odds(links: pd.DataFrame) -> pd.DataFrame:
    """The heaviest link, of either sign, gets the full factor. Lighter ones get nearer to 1."""
    weights = links["value"].abs().groupby([links[end] for end in PAIR]).max()
    return (_NETWORK_FACTOR ** (weights / weights.max())).reset_index()


def _read_odds(prior_odds: Links, index: GeneIndex) -> pd.DataFrame:
    if isinstance(prior_odds, str | os.PathLike):
        grid, odds = read_links(prior_odds, index=index)
        check_unique(grid, odds := odds.drop_duplicates())
    else:
        odds = _convert_to_table(prior_odds, "prior_odds", index)
    for regulator, target, value, _ in odds[~odds["value"].between(0, _MAX_FACTOR)].to_numpy()[:1]:
        raise InputError(
            f"The prior odds of {regulator!r} -> {target!r} have the factor {value:g}. "
            f"It must be between 0 and {_MAX_FACTOR:g}. {_NETWORK_OPTION}"
        )
    if isinstance(prior_odds, str | os.PathLike | pd.DataFrame) and 0 < odds["value"].max() <= 1:
        _warn(f"No factor on the prior odds is above 1, so none favours a link. {_NETWORK_OPTION}")
    return odds


def _convert_to_table(links: Links, option: str, index: GeneIndex) -> pd.DataFrame:
    """The columns ``regulator``, ``target``, ``value`` and ``sign``."""
    if isinstance(links, str | os.PathLike):
        return read_links(links, index=index)[1].reset_index(drop=True)
    if isinstance(links, pd.DataFrame) and not links.empty:
        return _convert_link_frame(links, option, index).reset_index(drop=True)
    try:
        if isinstance(links, Mapping):
            rows = [(*pair, value) for pair, value in links.items()]
        else:
            pairs = [] if isinstance(links, pd.DataFrame) else links
            rows = [() if isinstance(pair, str) else pair for pair in pairs]
        table = [(str(a), str(b), float(rest[0]) if rest else 1.0) for a, b, *rest in rows]
    except (TypeError, ValueError):
        raise InputError(f"{option} must list (regulator, target) pairs, with numbers.") from None
    return add_signs(pd.DataFrame(table, columns=[*PAIR, "value"]).astype({"value": float}))


def _convert_link_frame(frame: pd.DataFrame, option: str, index: GeneIndex) -> pd.DataFrame:
    is_labelled = not pd.api.types.is_integer_dtype(frame.index) or frame.index.equals(
        frame.columns
    )
    if is_labelled and all(map(pd.api.types.is_numeric_dtype, frame.dtypes)):
        matrix = parse_link_matrix(convert_frame(frame.astype(float), option))
        if matrix is not None:
            return matrix
    if frame.shape[1] < len(PAIR):
        raise InputError(f"{option} must list (regulator, target) pairs, with numbers.")
    if not set(PAIR) <= set(map(get_link_end, frame.columns)):
        frame = frame.set_axis([*PAIR, *frame.columns[2:]], axis=1)
    # The first column of numbers holds the values, wherever it is.
    ends = [name for name in frame if get_link_end(name)]
    numeric = frame.drop(columns=ends).select_dtypes(["number", "bool"]).columns
    frame = frame[list(dict.fromkeys([*ends, *numeric, *frame.columns]))].reset_index(drop=True)
    return parse_link_list(convert_frame(frame, option), index=index)
