"""Transforms that make the noise of a gene's values independent of their level."""

import numpy as np
from numpy.typing import NDArray

from grn_jax.data.depth import estimate_depth, select_triples, varies_in_depth
from grn_jax.data.time_course import TimeCourse
from grn_jax.errors import InputError, quote_some

TRANSFORMS = ("auto", "counts", "sqrt", "log", "none")
_LOG_OFFSET_QUANTILE = 0.05
_MAX_NEGATIVE_FRACTION, _MAX_LARGE_NEGATIVE_FRACTION = 0.02, 0.0005
_NEAR_ZERO_FRACTION = 0.01
# Noise in proportion to level^0, ^0.5 and ^1 calls for none, sqrt and log.
_MIN_SQRT_POWER, _MIN_LOG_POWER = 0.25, 0.85


def choose_transform(data: TimeCourse, transform: str, stabilise: bool) -> str:
    """What ``auto`` means for these data. Without ``stabilise``, only ``counts`` or ``none``."""
    if transform not in TRANSFORMS:
        raise InputError(f"Unknown transform {transform!r}. Choose from {quote_some(TRANSFORMS)}.")
    if transform != "auto":
        return transform
    if is_signed(data.values):
        return "none"
    values = replace_negatives(data.values)
    if varies_in_depth(data, values):
        return "counts"
    return choose_stabiliser(data, values) if stabilise else "none"


def choose_stabiliser(data: TimeCourse, values: NDArray[np.float64]) -> str:
    power = estimate_noise_power(data, values)
    return "log" if power > _MIN_LOG_POWER else "sqrt" if power > _MIN_SQRT_POWER else "none"


def apply_transform(values: NDArray[np.float64], transform: str) -> NDArray[np.float64]:
    if transform == "none":
        return values
    if is_signed(values):
        raise InputError(
            f"The transform {transform!r} takes no negative values beyond a stray few, but "
            f"{(values < 0).sum()} are negative, down to {np.nanmin(values):g}."
        )
    values = replace_negatives(values)
    if transform == "counts":
        return np.log1p(values / estimate_depth(values)[:, None])
    if transform == "sqrt":
        return np.sqrt(values)
    return np.log(values + compute_log_offsets(values))


def is_signed(values: NDArray[np.float64]) -> bool:
    """Whether negative values belong to the scale, as in log ratios, rather than being strays."""
    negatives = values[values < 0]
    # One repeated value is a code or a floor.
    if negatives.size < values.size / 10 and np.unique(negatives).size <= 1:
        return False
    large_count = (negatives < -_NEAR_ZERO_FRACTION * np.nanmedian(np.abs(values))).sum()
    return bool(
        negatives.size > max(_MAX_NEGATIVE_FRACTION * values.size, 1)
        or large_count > max(_MAX_LARGE_NEGATIVE_FRACTION * values.size, 2)
    )


def replace_negatives(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """A stray negative value is 0 in a gene that comes near 0, and missing in any other."""
    if not (is_negative := values < 0).any():
        return values
    positive = np.where(values > 0, values, np.nan)
    floor, ceiling = np.fmin.reduce(positive), np.fmax.reduce(positive)
    is_near_zero = (values == 0).any(0) | ~(floor > _NEAR_ZERO_FRACTION * ceiling)
    return np.where(is_negative, np.where(is_near_zero, 0, np.nan), values)


def compute_log_offsets(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each gene's low quantile of positive values, which keeps noise near zero from dominating."""
    ordered = np.sort(np.where(values > 0, values, np.inf), axis=0)
    counts = (values > 0).sum(0)
    offsets = ordered[(_LOG_OFFSET_QUANTILE * counts).astype(int), np.arange(len(counts))]
    return np.where(counts > 0, offsets, 1.0)


def estimate_noise_power(data: TimeCourse, values: NDArray[np.float64]) -> float:
    """A cautious estimate of k in ``noise ∝ level^k``, from how each gene's own level varies.

    Noise is the second difference of successive samples, and the level their mean.
    """
    before, middle, after = select_triples(data, values)
    with np.errstate(divide="ignore"):
        pairs = np.log([np.abs(before - 2 * middle + after), before + middle + after])
    usable = np.isfinite(pairs).all(0)
    pairs = np.where(usable, pairs, 0)
    noise, level = usable * (pairs - pairs.sum(1, keepdims=True) / np.maximum(usable.sum(0), 1))
    spread = (level**2).sum()
    if spread == 0:
        return 0.0
    slope = (noise * level).sum() / spread
    # Each sample enters three differences.
    error = np.sqrt(3 * ((noise - slope * level) ** 2).sum() / usable.sum() / spread)
    return float(slope - error)
