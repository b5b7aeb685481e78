"""The activities, time courses and link fits of the report, within a budget of bytes."""

import base64
import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from grn_jax.output.residuals import Equation, LinkFit, prepare_link_fits
from grn_jax.posterior.activities import activity_table
from grn_jax.posterior.containers import InferenceData, group, list_activity_regulators
from grn_jax.posterior.dense import find_genes

MAX_FITTED_LINKS = 4000
_MAX_FITTED_CANDIDATES = 400
_ACTIVITY_BUDGET_SHARE = 0.25
_FIT_BUDGET_SHARE = 0.5
_MISSING_LEVEL = 255


def build_evidence(
    idata: InferenceData, equation: Equation, pairs: pd.DataFrame, max_bytes: int
) -> dict[str, Any]:
    """Return ``fits`` by row of ``pairs``, and ``activities`` and ``timeCourses`` by gene.

    The links come first. ``activityOrder`` lists the keys of ``activities``, most targets first.
    """
    activities, _ = _take_within_budget(
        _encode_activities(idata, pairs), int(_ACTIVITY_BUDGET_SHARE * max_bytes)
    )
    evidence = {"activities": activities, "activityOrder": list(activities)}
    max_bytes -= _measure_json(evidence)
    is_link = pairs["link_type"] != ""
    ends = pd.concat([pairs[is_link], pairs[~is_link]])[["regulator", "target"]]
    fit_link = prepare_link_fits(idata, equation)
    fitted = ends.head(min(is_link.sum(), MAX_FITTED_LINKS) + _MAX_FITTED_CANDIDATES)
    fits, fit_bytes = _take_within_budget(
        ((row, _encode_fit(fit_link(*genes))) for row, *genes in fitted.itertuples()),
        int(_FIT_BUDGET_SHARE * max_bytes),
    )
    constant = group(idata, "constant_data")
    values = np.where(constant["measured"] > 0, constant["standardised"], np.nan)
    genes = dict.fromkeys([*activities, *ends.to_numpy().ravel().tolist()])
    time_courses, _ = _take_within_budget(
        ((gene, quantize_values(values[:, gene])) for gene in genes), max_bytes - fit_bytes
    )
    return evidence | {"fits": fits, "timeCourses": time_courses}


def quantize_values(values: NDArray[np.float64]) -> tuple[float, float, str]:
    """Return the lowest and highest value, and one byte a value over that range in base64."""
    low = round(float(np.fmin.reduce(values, initial=0)) - 0.005, 2)
    high = round(float(np.fmax.reduce(values, initial=0)) + 0.0051, 2)
    levels = np.round((values - low) * ((_MISSING_LEVEL - 1) / (high - low)))
    levels[np.isnan(levels)] = _MISSING_LEVEL
    return low, high, base64.b64encode(levels.astype(np.uint8).tobytes()).decode()


def _encode_activities(idata: InferenceData, pairs: pd.DataFrame) -> Iterator[tuple[int, Any]]:
    """Yield each gene's index with its activity, by descending expected number of targets."""
    names = list_activity_regulators(idata)
    if not len(names):
        return
    table = activity_table(idata)
    values, high = (table[name].to_numpy().reshape(len(names), -1) for name in ("activity", "high"))
    genes = find_genes(group(idata, "constant_data")["target"], names)
    target_counts = pairs.groupby("regulator")["probability"].sum().reindex(genes, fill_value=0)
    for row in np.argsort(-target_counts.to_numpy(), kind="stable"):
        margin = round(float(high[row, 0] - values[row, 0]), 3)
        yield int(genes[row]), {"values": quantize_values(values[row]), "margin": margin}


def _measure_json(value: Any) -> int:
    return len(json.dumps(value, separators=(",", ":")))


def _encode_fit(fit: LinkFit) -> dict[str, Any]:
    curve = {name: quantize_values(values) for name, values in (fit.curve or {}).items()} or None
    return {"x": quantize_values(fit.x), "y": quantize_values(fit.y), "curve": curve}


def _take_within_budget(
    entries: Iterable[tuple[int, Any]], max_bytes: int
) -> tuple[dict[int, Any], int]:
    """Return the leading ``entries`` whose JSON fits into ``max_bytes``, and its size."""
    taken, byte_count = {}, 0
    for key, value in entries:
        size = _measure_json({key: value})
        if byte_count + size > max_bytes:
            break
        taken[key], byte_count = value, byte_count + size
    return taken, byte_count
