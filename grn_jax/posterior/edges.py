"""The edge table."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from grn_jax.posterior.containers import InferenceData, as_inference_data, group

MOST_EDGES = 1_000_000


def link_probabilities(idata: InferenceData) -> NDArray[np.float64]:
    """(target, regulator), averaged over the chains."""
    return np.asarray(group(idata, "links")["probability"].to_numpy().mean(0, dtype=np.float64))


def edge_table(idata: InferenceData) -> pd.DataFrame:
    """``regulator``, ``target``, ``probability``, ``mcse`` and ``effect``, best first.

    It lists every free or forced-on pair up to a million, and the best million beyond that.
    If any link is forced on, the boolean column ``forced`` marks those. With a prior network,
    ``known`` marks its links.
    """
    idata = as_inference_data(idata)
    probability = link_probabilities(idata)
    return ranked_edges(idata, probability, probability, {})


def get_forced_mask(edges: pd.DataFrame) -> NDArray[np.bool_]:
    """Return whether each row of an edge table is a link that the user forced on."""
    return edges["forced"].to_numpy(bool) if "forced" in edges else np.zeros(len(edges), bool)


def ranked_edges(
    idata: InferenceData,
    probability: NDArray[np.float64],
    ranking: NDArray[np.float64],
    extra: Mapping[str, NDArray],
) -> pd.DataFrame:
    """The edge table in the order of ``ranking``, with ``extra`` matrices as further columns."""
    listed = np.flatnonzero(group(idata, "constant_data")["prior_odds"].to_numpy() > 0)
    if len(listed) > MOST_EDGES:
        listed = np.sort(listed[np.argpartition(-ranking.flat[listed], MOST_EDGES)[:MOST_EDGES]])
    listed = listed[np.lexsort((-probability.flat[listed], -ranking.flat[listed]))]
    return tabulate_pairs(idata, listed, probability, extra)


def tabulate_pairs(
    idata: InferenceData,
    flat_indices: NDArray[np.intp],
    probability: NDArray[np.float64],
    extra: Mapping[str, NDArray],
) -> pd.DataFrame:
    """Return the rows of the edge table for these indices into a (target, regulator) matrix."""
    links = group(idata, "links")
    constant = group(idata, "constant_data")
    forced = np.isinf(constant["prior_odds"].to_numpy())
    targets, regulators = np.unravel_index(flat_indices, probability.shape)
    matrices = {
        "probability": probability,
        **{name: links[name].to_numpy() for name in ("mcse", "effect")},
        **extra,
        **({"forced": forced} if forced.any() else {}),
        **({"known": constant["known"].to_numpy() > 0} if "known" in constant else {}),
    }
    return pd.DataFrame(
        {
            "regulator": links["regulator"].to_numpy()[regulators],
            "target": links["target"].to_numpy()[targets],
            **{name: matrix[targets, regulators] for name, matrix in matrices.items()},
        }
    )
