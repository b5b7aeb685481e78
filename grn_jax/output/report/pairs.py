"""Which pairs of regulator and target the report holds, and their columns."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from grn_jax.interference.network import Network
from grn_jax.output.summary import DOUBTFUL_ERROR
from grn_jax.posterior.edges import get_forced_mask
from grn_jax.posterior.signs import NON_MONOTONE

MAX_RANKED_PAIRS = 50_000
PROBABILITY_SCALE = 10**8
_PAIRS_PER_GENE = 3
_ROLES = ("regulator", "target")


def select_pairs(network: Network, genes: pd.Index) -> tuple[pd.DataFrame, dict[str, float]]:
    """Return the edges for the page by descending probability, and bounds on the omitted ones.

    These are the first ``MAX_RANKED_PAIRS`` of the links and then of the other pairs, and each
    gene's most probable pairs. ``regulator`` and ``target`` become indices into ``genes``.
    """
    edges = network.edges.assign(
        **{role: genes.get_indexer(network.edges[role]) for role in _ROLES}
    )
    edges = edges.sort_values("probability", ascending=False, kind="stable", ignore_index=True)
    is_link = (edges["link_type"] != "").to_numpy()
    score = np.where(is_link, 2 + edges["probability"], edges["corrected_probability"])
    is_ranked = np.zeros(len(edges), bool)
    is_ranked[np.argsort(-score, kind="stable")[:MAX_RANKED_PAIRS]] = True
    ends = pd.Series(edges[list(_ROLES)].to_numpy().ravel())
    is_closest = (ends.groupby(ends).cumcount() < _PAIRS_PER_GENE).to_numpy().reshape(-1, 2).any(1)
    is_kept = is_ranked | is_closest
    omitted = edges[~is_kept]
    bounds = {
        column.removesuffix("_probability"): float(np.max(omitted[column].to_numpy(), initial=-1))
        for column in ("probability", "corrected_probability")
    }
    return edges[is_kept].reset_index(drop=True), bounds


def encode_pairs(pairs: pd.DataFrame) -> dict[str, list[Any]]:
    """Return the columns that ``buildPairs`` of ``data.js`` reads."""
    flags = {
        "negative": pairs["effect"] < 0,
        "forced": get_forced_mask(pairs),
        "nonMonotone": pairs["response_type"] == NON_MONOTONE,
        "known": pairs.get("known", np.zeros(len(pairs), bool)),
        "doubtful": pairs["mcse"] > DOUBTFUL_ERROR,
    }
    return {
        **{role: pairs[role].tolist() for role in _ROLES},
        "sign": pairs["sign"].tolist(),
        **{name: np.asarray(flag, int).tolist() for name, flag in flags.items()},
        # These are rounded once, here, to the decimals that the page shows.
        **{name: round_values(pairs[name], 3) for name in ("mcse", "effect")},
        "activation": round_values(pairs["activation_probability"], 2),
        "probability": _truncate_probabilities(pairs["probability"]),
        "conditional": _truncate_probabilities(pairs["conditional_probability"]),
    }


def round_values(values: ArrayLike, decimals: int) -> list[float | None]:
    """Return None for each value that is not finite."""
    return list(np.ma.masked_invalid(np.asarray(values, float).round(decimals)).tolist())


def _truncate_probabilities(values: pd.Series) -> list[int | None]:
    """Unlike rounding, truncation keeps a value on its side of any threshold of 8 decimals."""
    scaled: NDArray[np.float64] = np.floor(values.to_numpy(float) * PROBABILITY_SCALE + 1e-6)
    return list(np.ma.array(np.nan_to_num(scaled).astype(int), mask=np.isnan(scaled)).tolist())
