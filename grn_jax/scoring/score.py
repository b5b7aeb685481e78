"""An edge table against a gold standard."""

import os
import warnings
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd
import xarray as xr

from grn_jax.data.cells import FilePath
from grn_jax.data.link_lists import PAIR
from grn_jax.data.networks import read_edges, read_network
from grn_jax.errors import InferenceWarning, InputError, quote_some
from grn_jax.files.names import POSTERIOR_FILE
from grn_jax.files.transaction import locate_file
from grn_jax.interference.network import Network
from grn_jax.interference.storage import get_edges
from grn_jax.posterior.containers import EXPRESSION_GROUP, as_inference_data
from grn_jax.posterior.edges import edge_table, get_forced_mask
from grn_jax.posterior.netcdf import open_netcdf
from grn_jax.scoring import curves


@dataclass(frozen=True, eq=False)
class Scores:
    """``docs/scoring.md`` defines each. A score that does not apply is NaN."""

    auroc: float
    aupr: float
    early_precision: float
    threshold: float
    precision: float
    recall: float
    f: float
    best_threshold: float
    best_precision: float
    best_recall: float
    best_f: float
    sign_accuracy: float
    brier: float
    calibration_error: float
    pairs: int
    true_links: int
    chance_aupr: float
    unscored_links: int
    curve: pd.DataFrame = field(repr=False)
    calibration: pd.DataFrame = field(repr=False)

    def to_dict(self) -> dict[str, float]:
        """The numbers, without the two tables."""
        return {item.name: getattr(self, item.name) for item in fields(self) if item.repr}


def score(
    edges: Any,
    gold: pd.DataFrame | FilePath,
    *,
    corrected: bool = False,
    threshold: float = 0.55,
    all_pairs: bool = False,
) -> Scores:
    """Score a result, an edge table or its file, on the raw or the corrected probability.

    ``gold`` is a file or a table with ``regulator``, ``target`` and optionally ``value``. If it
    lists absent links (value 0), its own pairs are scored. Otherwise every pair from its
    regulators is. With ``all_pairs``, every pair of genes is scored, and unlisted ones are false.
    """
    predicted = _predictions(edges, corrected)
    if isinstance(gold, str | os.PathLike):
        gold = _read_gold_standard(gold, edges, predicted)
    gold = _pairs(gold, "The gold standard", [])
    gold = gold if "value" in gold else gold.assign(value=1.0)
    links = int((gold["value"] != 0).sum())
    listed = predicted.merge(gold.filter([*PAIR, "value", "sign"]), on=PAIR, how="left")
    lists_absent_links = links < len(gold)
    if lists_absent_links and not all_pairs:
        pairs, listed = len(gold), listed.dropna(subset="value")
    else:
        genes = {
            gene for table in (gold, predicted) for role in PAIR for gene in table[role].unique()
        }
        regulators = genes if all_pairs else set(gold["regulator"])
        pairs = len(regulators) * (len(genes) - 1)
        listed = listed[listed["regulator"].isin(regulators)].fillna({"value": 0})
    if not 0 < links < pairs:
        raise InputError(f"The gold standard has {links} links in {pairs} pairs: nothing to rank.")
    if listed.empty or (all_pairs and not gold["regulator"].isin(predicted["regulator"]).any()):
        raise InputError(
            "The edges and the gold standard have no pair in common. Their regulators are "
            f"{quote_some(predicted['regulator'].unique(), 3)} and "
            f"{quote_some(gold['regulator'].unique(), 3)}."
        )

    reported_count = int((predicted["score"] >= threshold).sum())
    unscored_count = reported_count - int((listed["score"] >= threshold).sum())
    if unscored_count and not lists_absent_links:
        message = (
            f"{unscored_count:,} of the {reported_count:,} links at threshold={threshold:g} are "
            "not scored, because their regulators are not in the gold standard. If it is complete, "
            "score all pairs (--all-pairs, or all_pairs=True)."
        )
        warnings.warn(message, InferenceWarning, stacklevel=2)

    values, signs = listed["score"].to_numpy(float), listed["value"].to_numpy(float)
    true = signs != 0
    missed = links - true.sum()
    ranking = curves.Ranking(
        scores=np.append(values, -np.inf),
        positives=np.append(true, missed).astype(float),
        negatives=np.append(~true, pairs - len(listed) - missed).astype(float),
    )
    # Float32 would tie scores that differ.
    with jax.enable_x64(True):
        numbers, curve, calibration = jax.device_get(
            curves.evaluate(ranking, np.float64(threshold))
        )
        numbers["sign_accuracy"] = np.nan
        if "effect" in listed and (gold["value"] < 0).any():
            effects = listed["effect"].to_numpy(float)
            is_signed = listed["sign"].to_numpy() != 0 if "sign" in listed else True
            numbers["sign_accuracy"] = curves.sign_accuracy(
                effects, signs, true & is_signed & (values >= threshold)
            )
    bins = pd.DataFrame(calibration._asdict()).dropna().astype({"pairs": int})
    if values.min() < 0 or values.max() > 1:
        numbers["brier"], numbers["calibration_error"], bins = np.nan, np.nan, bins[:0]
    return Scores(
        **{name: float(value) for name, value in numbers.items()},
        threshold=threshold,
        pairs=pairs,
        true_links=links,
        chance_aupr=links / pairs,
        unscored_links=unscored_count,
        curve=pd.DataFrame(curve._asdict()).drop_duplicates("selected", ignore_index=True),
        calibration=bins.reset_index(drop=True),
    )


def fdr_cutoff(edges: Any, rate: float = 0.05, *, corrected: bool = False) -> float:
    """The lowest probability to accept for a Bayesian false discovery rate of at most ``rate``.

    It is infinite where even the best link is too doubtful. Links forced on are assumptions, and
    do not count towards the rate.
    """
    check_rate(rate)
    predicted = _predictions(edges, corrected)
    probabilities = predicted["score"].to_numpy(float)[~get_forced_mask(predicted)]
    with jax.enable_x64(True):
        return float(curves.fdr_cutoff(probabilities, np.float64(rate)))


def check_rate(rate: float) -> None:
    if not 0 <= rate <= 1:
        raise InputError(f"The false discovery rate must lie between 0 and 1, not {rate!r}.")


def _read_gold_standard(path: FilePath, edges: Any, predicted: pd.DataFrame) -> pd.DataFrame:
    """Read it with the genes spelled as in ``predicted``. A result also matches their symbols."""
    genes = list(dict.fromkeys(gene for role in PAIR for gene in predicted[role].unique()))
    return read_network(path, genes, _read_aliases(edges))


def _read_aliases(edges: Any) -> list[tuple[str, str]]:
    """A result's (symbol, gene). A stored posterior stays on disk, and a run may lack it."""
    if isinstance(edges, xr.DataTree | Network):
        return _list_aliases(as_inference_data(edges))
    if _is_result_path(edges):
        path = locate_file(Path(edges), POSTERIOR_FILE) if Path(edges).is_dir() else Path(edges)
        if path.exists():
            with open_netcdf(path) as tree:
                return _list_aliases(tree)
    return []


def _list_aliases(tree: xr.DataTree) -> list[tuple[str, str]]:
    observed = tree.children.get(EXPRESSION_GROUP, tree.children.get("observed_data"))
    if observed is None or "symbol" not in observed.coords:
        return []
    return list(zip(observed["symbol"].to_numpy(), observed["gene"].to_numpy(), strict=True))


def _is_result_path(edges: Any) -> bool:
    return isinstance(edges, str | os.PathLike) and (
        Path(edges).is_dir() or Path(edges).suffix == ".nc"
    )


def _resolve_edges(edges: Any, corrected: bool) -> pd.DataFrame:
    if isinstance(edges, xr.DataTree):
        return get_edges(edges) if corrected else edge_table(edges)
    if isinstance(edges, str | os.PathLike):
        return get_edges(edges) if _is_result_path(edges) else read_edges(edges)
    return getattr(edges, "edges", edges)


def _predictions(edges: Any, corrected: bool) -> pd.DataFrame:
    column = "corrected_probability" if corrected else "probability"
    table = _pairs(_resolve_edges(edges, corrected), "The edge table", [column])
    return table.filter([*PAIR, "effect", "forced"]).assign(score=table[column])


def _pairs(table: pd.DataFrame, label: str, numbers: list[str]) -> pd.DataFrame:
    """The table without self-links, once its columns and pairs have been checked."""
    needed = PAIR + numbers
    if absent := [column for column in needed if column not in getattr(table, "columns", ())]:
        raise InputError(f"{label} must be a table with the column(s) {quote_some(absent)}.")
    for column in table.filter([*needed, "value"]):
        if table[column].isna().any():
            raise InputError(f"{label} has a missing value in the column {column!r}.")
    table = table.astype(dict.fromkeys(PAIR, str))
    for regulator, target in table.loc[table.duplicated(PAIR), PAIR].to_numpy()[:1]:
        raise InputError(f"{label} lists {regulator!r} -> {target!r} twice.")
    return table[table["regulator"] != table["target"]]
