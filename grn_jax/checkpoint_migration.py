"""Migration of ``checkpoint.npz`` from format 1, which stored its arrays by position."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grn_jax.backend.padding import pad_axis
from grn_jax.data.rules import CURRENT_RULES, RULES_0_2, PreparationRules
from grn_jax.models.migration import parse_model_repr
from grn_jax.run.checkpoint import RULES_KEY, StoredRun

_ROUND_COUNT = 24
_TARGET_FIELDS = (
    "slots/parents",
    "slots/coefficients",
    "slots/variances",
    "fixed_coefficients",
    "fixed_variances",
    "noise_precision",
    "shrinkage",
)
_DRAW_FIELDS = (
    "parents",
    "coefficients",
    "intercept",
    "self_coefficient",
    "noise_precision",
    "shrinkage",
    "rate",
    "measurement",
)


def read_preparation_rules(path: Path) -> PreparationRules:
    """The rules under which the checkpoint's run began, however often it was resumed since."""
    # Checkpoint.read reports a damaged file.
    with suppress(Exception), path.open("rb") as file, np.load(file) as arrays:
        header = json.loads(arrays["header"].item())
        if header["format"] == 1 or header["identity"].get(RULES_KEY) == RULES_0_2.version:
            return RULES_0_2
        # A run that uses steady states has variances for them.
        if "steady_variances" not in json.loads(header["identity"]["model"])["observation"]:
            return CURRENT_RULES._replace(joins_sheet_steady_states=False)
    return CURRENT_RULES


def migrate_checkpoint(stored: StoredRun) -> StoredRun:
    """Return ``stored`` in format 2. Its keys may be a superset of those that a sampler reads."""
    header, arrays = stored
    if header["format"] != 1:
        return stored
    plan, model = header["plan"], parse_model_repr(header["identity"]["model"])
    parts = {
        part: [arrays[f"{part}.{index}"] for index in range(length)]
        for part, length in header["lengths"].items()
    }
    # Format 1 had a window for each round, whether or not it ran several in one chunk.
    header = {
        "format": 2,
        "identity": header["identity"]
        | {"model": json.dumps(model, sort_keys=True), RULES_KEY: RULES_0_2.version},
        "layout": {
            "vectorized": plan["wide"],
            "chain_count": plan["chains"],
            "block_size": plan["width"],
            "padded_target_count": plan["blocks"] * plan["width"],
        },
        "schedule": {
            "warmup": plan["warmup"],
            "window_count": _ROUND_COUNT,
            "chunk_length": plan["chunk"],
        },
    }
    (round_count, visits), (sweep_count, _) = parts["warm_up"], parts["averages"][0]
    if round_count < _ROUND_COUNT:
        ends = np.linspace(0, plan["warmup"], _ROUND_COUNT + 1).astype(int)
        sweep_index = ends[round_count] - plan["warmup"]
    else:
        sweep_index = sweep_count
    arrays = {
        "window_count": round_count,
        "sweep_index": np.array(sweep_index),
        "dtype": parts["chains"][0],
        "parameters/per_target/visit_count": np.repeat(visits, plan["width"]),
        **_migrate_states(parts["chains"][1:], model),
        **_migrate_trace(parts["trace"], model, parts["chains"][1 + len(_TARGET_FIELDS)].ndim > 1),
    }
    if sweep_count:
        arrays |= _migrate_sums(parts, model, plan)
    return StoredRun(header, arrays)


def _is_latent(model: dict[str, Any]) -> bool:
    return bool(model["observation"]["type"] == "Replicates")


def _is_linear(model: dict[str, Any]) -> bool:
    return (model["basis"]["type"], model["slab"]["type"]) == ("LinearBasis", "NormalSlab")


def _migrate_states(leaves: list[NDArray], model: dict[str, Any]) -> dict[str, NDArray]:
    remaining = iter(leaves)

    def read_targets(*names: str) -> dict[str, NDArray]:
        """From (chain, block, target, ...) to (chain, target, ...)."""
        return {name: np.concatenate(next(remaining).swapaxes(0, 1), 1) for name in names}

    targets, log_odds = read_targets(*_TARGET_FIELDS), next(remaining)
    arrays = {"parameters/per_target/shrinkage": targets["shrinkage"][0]}
    fixed = targets["fixed_coefficients"]
    if _is_latent(model):
        observation = model["observation"]
        targets["own_coefficients"] = np.concatenate([fixed[:, :, ::2, 0], fixed[:, :, 1]], -1)
        measurement = [f"measurement/{x}" for x in ("precision", "degrees_of_freedom", "loading")]
        weights = ["weights"] * observation["student"]
        targets |= read_targets("path", "noise_spectrum_index", *measurement, *weights)
        names = [f"scales/{name}" for name in ("slab", "input_slab", "own", "noise_rates")]
        names += ["own_mean", "spectrum_weights", "input_log_odds"]
        names += ["sample_effects/offset", "sample_effects/quality"] * observation["sample_effects"]
        adaptation = "log_step_size", "average_log_step_size", "average_error", "step_count"
        names += [f"step_size/{name}" for name in adaptation]
        shared = dict(zip(names, remaining, strict=True)) | {"log_odds": log_odds}
        arrays |= {f"states/shared/{name}": array for name, array in shared.items()}
    else:
        arrays["states/shared"] = log_odds
        # The linear sampler's fixed coefficients were rotated, but no sweep reads them.
        if not (model["self_term"] or _is_linear(model)):
            targets["fixed_coefficients"] = np.insert(fixed, 1, 0, axis=2)
            targets["fixed_variances"] = np.insert(targets["fixed_variances"], 1, 1, axis=2)
    return arrays | {f"states/per_target/{name}": array for name, array in targets.items()}


def _migrate_sums(parts: dict[str, list], model: dict[str, Any], plan: dict) -> dict[str, NDArray]:
    (sweep_count, chunk_count), by_chain, effect, mean, scatter = parts["averages"]
    target_count = plan["blocks"] * plan["width"]

    def pad_targets(array: NDArray) -> NDArray:
        return pad_axis(array, -2, size=target_count)

    pooled = {"probability": pad_targets(mean * sweep_count), "effect": pad_targets(effect)}
    if _is_latent(model):
        totals = (pad_axis(x / plan["chains"], 0, size=target_count) for x in parts["latent"][1:])
        pooled = {name: np.hstack([links, next(totals)]) for name, links in pooled.items()}
        pooled |= dict(zip(("path", "path_square", "weight"), totals, strict=False))
    else:
        pooled = {name: pad_axis(links, 1) for name, links in pooled.items()}
    if not (_is_latent(model) or _is_linear(model)):
        # Only the warm-up's single windows read these.
        pooled |= dict.fromkeys(("group_count", "variance_sum"), np.zeros(target_count))
    batches = np.split(pad_targets(by_chain), plan["chains"] // plan["batch"])
    return {
        "sums/weight": np.full((target_count, 1), sweep_count, float),
        "sums/chunk_count": np.array(chunk_count, np.int32),
        "sums/scatter": pad_targets(scatter),
        **{f"sums/by_chain/{index}": batch for index, batch in enumerate(batches)},
        **{f"sums/pooled/per_target/{name}": total for name, total in pooled.items()},
    }


def _migrate_trace(
    leaves: list[NDArray], model: dict[str, Any], has_hub_rates: bool
) -> dict[str, NDArray]:
    arrays = {"trace/thinning": leaves[0]}
    for index, start in enumerate(range(1, len(leaves), len(_DRAW_FIELDS))):
        draws = dict(zip(_DRAW_FIELDS, leaves[start:], strict=False))
        measurement, _ = draws.pop("measurement"), draws.pop("shrinkage")
        if _is_latent(model):
            draws["measurement_precision"], draws["degrees_of_freedom"] = np.moveaxis(
                measurement, -1, 0
            )
        elif has_hub_rates:
            draws["rate"] = pad_axis(draws["rate"], 2)
        arrays |= {f"trace/parts/{index}/{name}": array for name, array in draws.items()}
    return arrays
