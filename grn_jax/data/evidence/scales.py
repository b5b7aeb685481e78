"""Whether two tables of the same genes are on one scale, judged by the genes' medians."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from grn_jax.data.depth import estimate_depth
from grn_jax.data.time_course import TimeCourse
from grn_jax.data.transforms import choose_transform
from grn_jax.errors import InputError

type Values = NDArray[np.float64]

_MIN_GENE_COUNT = 5
# A conversion must leave this many times less of the medians' difference than the next simpler.
_MIN_ERROR_RATIO = 2.5
_MAX_SPREAD_RATIO = 10.0
_LOGARITHM_BASES = 2, np.e, 10


def remove_depth(values: Values, source: str, notes: list[str]) -> Values:
    """The first table chooses the transform, so a later one of raw counts needs its own depths."""
    order, labels = np.arange(len(values), dtype=float), np.full(len(values), "1")
    samples = TimeCourse(values, ("",) * values.shape[1], order, labels, labels)
    if choose_transform(samples, "auto", stabilise=False) != "counts":
        return values
    notes.append(f"The samples of {source} differ in depth, and were divided by it.")
    return np.asarray(values / estimate_depth(values)[:, None])


def reconcile_scale(values: Values, reference: Values, source: str, notes: list[str]) -> Values:
    """Undo one factor or one offset on all genes, and refuse other differences of scale."""
    medians = pd.DataFrame([pd.DataFrame(x).median() for x in (values, reference)]).dropna(axis=1)
    own, expected = medians.to_numpy()
    error = _measure_error(own, expected)
    if len(own) >= _MIN_GENE_COUNT and error > pd.DataFrame(reference).std().median() / 2:
        for logged, unlogged, state in (own, expected, "is"), (expected, own, "is not"):
            if _is_logarithm(logged, unlogged):
                raise InputError(
                    f"{source} {state} on a logarithmic scale, unlike the other samples: a "
                    f"typical gene has {np.median(own):.3g} there and {np.median(expected):.3g} "
                    "in the others. Give all tables on one scale."
                )
        offset, factor = np.median(own - expected), _estimate_factor(own, expected)
        offset_error, factor_error = (
            _measure_error(x, expected) for x in (own - offset, own / factor)
        )
        if error > _MIN_ERROR_RATIO * min(offset_error, factor_error):
            is_factor = factor_error < offset_error
            values = values / factor if is_factor else values - offset
            change = f"divided by {factor:.3g}" if is_factor else f"shifted by {-offset:+.3g}"
            notes.append(f"The values of {source} were {change}, to match the other samples.")
    own_range, expected_range = (
        np.ptp(np.nanquantile(x, [0.01, 0.99])) for x in (values, reference)
    )
    if max(own_range, expected_range) > _MAX_SPREAD_RATIO * min(own_range, expected_range):
        raise InputError(
            f"The values of {source} span {own_range:.3g}, and those of the other samples "
            f"{expected_range:.3g}. No one factor explains that. Give all tables on one scale."
        )
    return values


def _measure_error(values: Values, expected: Values) -> float:
    return float(np.median(np.abs(values - expected)))


def _estimate_factor(values: Values, expected: Values) -> float:
    is_positive = (values > 0) & (expected > 0)
    is_usable = 2 * is_positive.sum() > len(values)
    return float(np.median(values[is_positive] / expected[is_positive])) if is_usable else 1.0


def _is_logarithm(logged: Values, unlogged: Values) -> bool:
    """Whether a logarithm of ``unlogged`` fits much better than any multiple or shift of it."""
    logged, unlogged = logged[unlogged > 0], unlogged[unlogged > 0]
    if len(logged) < _MIN_GENE_COUNT:
        return False

    def measure_shifted(values: Values) -> float:
        return _measure_error(values - np.median(values - logged), logged)

    # Over a narrow range a logarithm is a line, and then only its exact value is telling.
    exact_error = min(
        _measure_error(np.log(unlogged) / np.log(b), logged) for b in _LOGARITHM_BASES
    )
    log_error = min(measure_shifted(np.log(unlogged) / np.log(base)) for base in _LOGARITHM_BASES)
    multiple = unlogged / _estimate_factor(unlogged, logged)
    linear_error = min(measure_shifted(unlogged), _measure_error(multiple, logged))
    spread = measure_shifted(np.zeros(len(logged)))
    is_better = _MIN_ERROR_RATIO * log_error < min(linear_error, spread)
    return bool(is_better or _MIN_ERROR_RATIO * exact_error < spread)
