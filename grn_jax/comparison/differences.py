"""From the joint fit's draws to the table of differences."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from grn_jax.comparison.design import LINK_KINDS, Values, estimate_variation
from grn_jax.run.config import RunConfig
from grn_jax.samplers.protocol import EMPTY

CHANGES = "A only", "B only", "different effect"
UNTESTED = "regulator constant in A", "regulator constant in B"
CONFIDENT_PROBABILITY = 0.9
_MIN_LISTED_PROBABILITY, _MIN_PRESENT_PROBABILITY = 0.02, 0.55
# A shared link and a condition's own can cancel, but never exactly.
_MIN_EFFECT_RATIO = 1 / 4
_INTERVAL_QUANTILES = 0.05, 0.95
# Below this share of its deviation in the other condition, a regulator counts as constant.
_MIN_DEVIATION_RATIO = 1 / 3


def tabulate_differences(
    draws: dict[str, NDArray], pooled: RunConfig, masks: NDArray[np.bool_]
) -> pd.DataFrame:
    """Return one row for each pair that the ``draws`` link, with the likeliest changes first."""
    genes, regulators = np.array(pooled.trajectories.genes, object), pooled.candidates.regulators
    parents, slopes = (draws[name] for name in ("parents", "coefficients"))
    parts = [
        _summarize_target(parents[:, :, row], slopes[:, :, row, :, 0], len(regulators))
        for row in range(len(genes))
    ]
    targets = np.repeat(genes, [len(part["regulator"]) for part in parts])
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    sources = regulators[columns.pop("regulator")]
    table = pd.DataFrame({"regulator": genes[sources], "target": targets, **columns})
    deviation = estimate_variation(pooled.trajectories, masks)[0][:, sources]
    table["regulator_sd_a"], table["regulator_sd_b"] = deviation
    table.insert(2, "status", _classify_links(table, deviation))
    table = table.sort_values(["probability_changed", "probability_both"], ascending=False)
    return table.astype({"regulator": str, "target": str, "status": str}).reset_index(drop=True)


def _summarize_target(
    parents: NDArray, slopes: NDArray, regulator_count: int
) -> dict[str, NDArray]:
    """``parents`` and ``slopes`` are (chain, draw, slot). The last candidates are inputs."""
    is_link = (parents != EMPTY) & (parents < len(LINK_KINDS) * regulator_count)
    chains, draws, _ = np.nonzero(is_link)
    kinds, sources = np.divmod(parents[is_link], regulator_count)
    regulators, indices = np.unique(sources, return_inverse=True)
    effects = np.full((len(LINK_KINDS), len(regulators), *parents.shape[:2]), np.nan)
    effects[kinds, indices, chains, draws] = slopes[is_link]
    is_listed = (~np.isnan(effects)).any(0).mean((1, 2)) >= _MIN_LISTED_PROBABILITY
    has, effects = ~np.isnan(effects[:, is_listed]), np.nan_to_num(effects[:, is_listed])

    is_linked, is_changed = has.any(0), has[1:].any(0)
    effect_a, effect_b = np.tensordot(LINK_KINDS.T, effects, 1)
    in_a = is_linked & (np.abs(effect_a) >= _MIN_EFFECT_RATIO * np.abs(effect_b))
    in_b = is_linked & (np.abs(effect_b) >= _MIN_EFFECT_RATIO * np.abs(effect_a))
    differences = np.where(is_linked, effect_b - effect_a, np.nan)
    bounds = [np.nanquantile(pair, _INTERVAL_QUANTILES) for pair in differences]
    low, high = np.reshape(bounds, (-1, 2)).T
    by_chain = is_changed.mean(2)
    chain_count = by_chain.shape[1]
    return {
        "regulator": regulators[is_listed],
        "probability_a_only": (in_a & ~in_b).mean((1, 2)),
        "probability_b_only": (in_b & ~in_a).mean((1, 2)),
        "probability_both": (in_a & in_b).mean((1, 2)),
        "probability_changed": by_chain.mean(1),
        "mcse": by_chain.std(1) / np.sqrt(chain_count - 1 or np.nan),
        "effect_a": effect_a.mean((1, 2), where=is_linked),
        "effect_b": effect_b.mean((1, 2), where=is_linked),
        "difference": differences.mean((1, 2), where=is_linked),
        "difference_low": low,
        "difference_high": high,
    }


def _classify_links(table: pd.DataFrame, deviation: Values) -> NDArray[np.str_]:
    by_state = table[["probability_a_only", "probability_b_only", "probability_both"]].to_numpy()
    is_linked, changed = by_state.sum(1) >= _MIN_PRESENT_PROBABILITY, table["probability_changed"]
    is_constant = deviation < _MIN_DEVIATION_RATIO * deviation.max(0)
    statuses = {
        "uncertain": ~is_linked,
        **dict(zip(UNTESTED, is_constant, strict=True)),
        **{
            name: (changed >= CONFIDENT_PROBABILITY) & (by_state.argmax(1) == index)
            for index, name in enumerate(CHANGES)
        },
        "both": by_state[:, 2] >= _MIN_PRESENT_PROBABILITY,
    }
    return np.select(list(statuses.values()), list(statuses), "uncertain")
