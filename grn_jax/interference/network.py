"""The interference-corrected network."""

import warnings
from dataclasses import dataclass

import jax
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from grn_jax.data.candidates import is_free
from grn_jax.errors import InferenceWarning, InputError
from grn_jax.interference.clustering import Merges, cluster_regulators
from grn_jax.interference.conditionals import (
    FEWEST_CONDITIONING_DRAWS,
    TargetDraws,
    choose_block_size,
    conditionals_at,
    count_beta_links,
)
from grn_jax.interference.padding import MOST_PADDED_DRAWS, pad_problem, pad_to, padded_draws
from grn_jax.interference.summaries import classify_targets, find_synergy, relative_weights
from grn_jax.posterior.containers import InferenceData, as_inference_data, get_draws, group
from grn_jax.posterior.edges import get_forced_mask, link_probabilities, ranked_edges
from grn_jax.posterior.signs import RESPONSE_TYPES, compute_link_signs

DEFAULT_THRESHOLD = 0.55
SCANNED_THRESHOLDS = (0.4, 0.55, 0.6, 0.65, 0.7)


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """The corrected links and their evidence. ``docs/results.md`` describes each table."""

    edges: pd.DataFrame
    clusters: pd.DataFrame
    threshold_scan: pd.DataFrame
    target_classes: pd.DataFrame
    synergy: pd.DataFrame
    threshold: float
    """φ"""
    omega: float
    """ω*: the correlation down to which regulators were clustered."""
    source: InferenceData
    """The run's InferenceData."""
    fdr: float | None = None
    """The false discovery rate by which the links were picked, if they were."""

    @property
    def idata(self) -> InferenceData:
        return self.source

    @property
    def links(self) -> pd.DataFrame:
        """The α- and β-links, with the links forced on."""
        return self.edges[self.edges["link_type"] != ""]

    @property
    def inferred_links(self) -> pd.DataFrame:
        """The ``links`` that were not forced on."""
        links = self.links
        return links[~get_forced_mask(links)]

    def __repr__(self) -> str:
        link_types = self.inferred_links["link_type"]
        alpha, beta = ((link_types == kind).sum() for kind in ("alpha", "beta"))
        forced_count = get_forced_mask(self.edges).sum()
        forced = f"{forced_count} forced, " if forced_count else ""
        rule = f"threshold={self.threshold:g}" if self.fdr is None else f"fdr={self.fdr:g}"
        counts = f"{alpha} alpha-links, {beta} beta-links"
        return f"Network({counts}, {forced}{rule}, omega={self.omega:.3f})"


def check_threshold(threshold: float) -> None:
    if not 0 < threshold <= 1:
        raise InputError(f"The threshold must be above 0 and at most 1, not {threshold!r}.")


def correct_interference(idata: InferenceData, threshold: float = DEFAULT_THRESHOLD) -> Network:
    """Recover the links that similar regulators hide from each other.

    An α-link has a probability of at least ``threshold``. A β-link reaches it only given that
    the other regulators of its cluster are off.
    """
    check_threshold(threshold)
    idata = as_inference_data(idata)
    posterior, constant = get_draws(idata), group(idata, "constant_data")
    genes, regulators = constant["target"].to_numpy(), constant["regulator"].to_numpy()
    parents = posterior["parents"].transpose("target", "chain", "draw", "slot").to_numpy()
    parents = parents.reshape(len(genes), -1, parents.shape[-1])
    if parents.shape[1] < FEWEST_CONDITIONING_DRAWS:
        message = f"With under {FEWEST_CONDITIONING_DRAWS} draws, no β-link can be found."
        warnings.warn(message, InferenceWarning, stacklevel=2)
    marginal, free = link_probabilities(idata), is_free(constant["prior_odds"].to_numpy())
    merges = cluster_regulators(constant["standardised"].sel(target=regulators).to_numpy())
    thresholds = np.union1d(SCANNED_THRESHOLDS, [threshold])

    # Shares such as 55/100 must meet a threshold of 0.55 exactly.
    with jax.enable_x64(True):
        draws, tree = jax.device_put(pad_problem(TargetDraws(parents, free, marginal), merges))
        block_size = choose_block_size()
        beta_links = np.asarray(count_beta_links(draws, tree, thresholds, block_size))
        beta_links = beta_links[: len(merges.omega)]
        scan = _scan_thresholds(merges, beta_links, marginal[free], thresholds)
        best = scan.loc[scan.loc[scan["threshold"] == threshold, "score"].round(9).idxmax()]
        depth = merges.depth_at(len(regulators) - int(best["clusters"]))
        padded = conditionals_at(
            draws, tree, pad_to(depth, tree.ancestors.shape[:1], -1), block_size
        )
        conditional = jax.tree.map(
            lambda matrix: np.asarray(matrix)[: len(genes), : len(regulators)], padded
        )
        alpha = marginal >= threshold
        synergy = find_synergy(draws.parents, alpha & free, threshold)

    cluster = _number_clusters(merges, depth)
    beta = ~alpha & (conditional.probability >= threshold)
    corrected = np.fmax(marginal, conditional.probability)
    columns = {
        "corrected_probability": corrected,
        "link_type": alpha + 2 * beta.astype(np.int8),
        "cluster": np.broadcast_to(cluster, marginal.shape),
        "conditional_probability": conditional.probability,
        "conditional_low": conditional.low,
        "conditional_high": conditional.high,
        "conditioning_draws": conditional.draws,
        "relative_weight": relative_weights(marginal, free, cluster),
        **compute_link_signs(idata, cluster, beta)._asdict(),
    }
    edges = ranked_edges(idata, marginal, corrected, columns)
    edges["link_type"] = np.array(["", "alpha", "beta"], object)[edges["link_type"]]
    edges["response_type"] = RESPONSE_TYPES[edges["response_type"]]
    synergy["same_cluster"] = cluster[synergy["regulator_1"]] == cluster[synergy["regulator_2"]]
    for column, names in (
        ("target", genes),
        ("regulator_1", regulators),
        ("regulator_2", regulators),
    ):
        synergy[column] = names[synergy[column]]
    clusters = pd.DataFrame(
        {"regulator": regulators, "cluster": cluster, "size": np.bincount(cluster)[cluster]}
    )
    return Network(
        edges=edges,
        clusters=clusters.sort_values("cluster", kind="stable", ignore_index=True),
        threshold_scan=scan,
        target_classes=classify_targets(alpha & free, beta, free, cluster, genes),
        synergy=synergy,
        threshold=threshold,
        omega=float(best["omega"]),
        source=idata,
    )


def compile_ahead(targets: int, regulators: int, most_draws: int, threshold: float) -> None:
    """Compile what correcting a small network of this size will need, by correcting no draws."""
    if min(most_draws, MOST_PADDED_DRAWS) > padded_draws(targets):
        return
    parents, marginal = np.empty((targets, 0, 1), np.int16), np.zeros((targets, regulators))
    merges = cluster_regulators(np.eye(regulators + 2, regulators))
    block_size = choose_block_size()
    with jax.enable_x64(True):
        draws, tree = jax.device_put(
            pad_problem(TargetDraws(parents, marginal > 0, marginal), merges)
        )
        count_beta_links(draws, tree, np.union1d(SCANNED_THRESHOLDS, [threshold]), block_size)
        conditionals_at(draws, tree, np.full(len(tree.ancestors), -1), block_size)


def _scan_thresholds(
    merges: Merges, beta_links: NDArray, marginal: NDArray, thresholds: NDArray
) -> pd.DataFrame:
    """S(ω, φ) = Σ over β-links of 1/|cluster|, and the number of links, from high ω to low."""
    levels = merges.levels()

    def total_by_level(by_cluster: NDArray) -> NDArray:
        change = np.pad(by_cluster, ((1, 1), (0, 0)))
        np.subtract.at(change, merges.absorbed_by + 1, by_cluster)
        return change.cumsum(0)[levels].T.ravel()

    alpha = np.repeat([(marginal >= threshold).sum() for threshold in thresholds], len(levels))
    beta = total_by_level(beta_links)
    return pd.DataFrame(
        {
            "threshold": np.repeat(thresholds, len(levels)),
            "omega": np.tile(np.append(1.0, merges.omega)[levels], len(thresholds)),
            "clusters": np.tile(len(merges.ancestors) - levels, len(thresholds)),
            "score": total_by_level(beta_links / merges.size[:, None]).round(10).clip(0),
            "alpha_links": alpha,
            "beta_links": beta,
            "links": alpha + beta,
        }
    )


def _number_clusters(merges: Merges, depth: NDArray[np.intp]) -> NDArray[np.int32]:
    """Each regulator's cluster, numbered from 1 in the order of their first members."""
    regulator = np.arange(len(depth))
    label = np.where(depth >= 0, merges.ancestors[regulator, depth], -1 - regulator)
    return pd.factorize(label)[0].astype(np.int32) + 1
