"""How often a sweep visits each target."""

import numpy as np
from numpy.typing import NDArray

from grn_jax.backend.layout import SCHEDULED_VISIT_COUNT, DeviceLayout
from grn_jax.samplers.protocol import Partitioned, Window

MEAN_VISIT_COUNT = 2
_MAX_VISIT_COUNT = 64
_MAX_REALLOCATED_VISIT_COUNT, _MAX_MEAN_VISIT_COUNT = 128, 3
# Of the spare visits, so that precise targets share them when no target needs any.
_MIN_SHARE = 0.01


def init_visit_counts(is_real: NDArray[np.bool_]) -> dict[str, NDArray]:
    """The parameter of each target. Padding gets no visit."""
    return {"visit_count": is_real.astype(np.int32)}


def allocate_visits(variances: NDArray[np.floating]) -> NDArray[np.int32]:
    """Visits a sweep for each target, from the variance of its link probabilities.

    A few targets hold most of the error. Visits in proportion to the standard deviation give
    the least total variance for the work.
    """
    deviations = np.sqrt(variances + 0.02 * variances.mean() + 1e-30)
    visits = np.round(MEAN_VISIT_COUNT * deviations / deviations.mean())
    return np.asarray(np.clip(visits, 1, _MAX_VISIT_COUNT), np.int32)


def adapt_visit_counts(parameters: Partitioned, window: Window, _data: object) -> Partitioned:
    """The counts change once, at the end of the warm-up."""
    if window.link_variance is None:
        return parameters
    counts = parameters.per_target["visit_count"].copy()
    counts[counts > 0] = allocate_visits(window.link_variance[counts > 0])
    return parameters._replace(per_target=parameters.per_target | {"visit_count": counts})


def reallocate_visits(
    parameters: Partitioned, needed: NDArray, layout: DeviceLayout
) -> Partitioned:
    """While sampling, visits go to the targets that are still imprecise. The others get one."""
    is_real = parameters.per_target["visit_count"] > 0
    visits = np.nan_to_num(needed).clip(0, _MAX_REALLOCATED_VISIT_COUNT)
    if layout.vectorized:
        counts = _fill_schedule(visits, is_real, layout)
    else:
        visits /= max(visits[is_real].mean() / _MAX_MEAN_VISIT_COUNT, 1)
        counts = is_real * np.maximum(np.ceil(visits), 1)
    changed = {"visit_count": counts.astype(np.int32)}
    return parameters._replace(per_target=parameters.per_target | changed)


def _fill_schedule(visits: NDArray, is_real: NDArray[np.bool_], layout: DeviceLayout) -> NDArray:
    """Share out each device's fixed number of visits. A target gets at most one in each round."""
    visits, is_real = (array.reshape(len(layout.devices), -1) for array in (visits, is_real))
    capacity = SCHEDULED_VISIT_COUNT * visits.shape[1]
    round_count = capacity // layout.block_size
    shares = np.cumsum(is_real * (visits.clip(1, round_count) - 1 + _MIN_SHARE), 1, float)
    shares /= np.maximum(shares[:, -1:], _MIN_SHARE)
    totals = np.round(shares * (capacity - is_real.sum(1, keepdims=True)))
    return np.asarray(np.minimum(is_real + np.diff(totals, prepend=0), round_count).ravel())
