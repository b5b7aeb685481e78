"""What a sample does to all its genes: an offset, as depth gives, and its own level of noise."""

import numpy as np
from numpy.typing import NDArray

from grn_jax.data.trajectories import Trajectories
from grn_jax.features.filters import Clock

_MIN_GENE_COUNT = 20
# A point is noisy once its spikes have this many times the typical variance.
_OUTLIER_VARIANCE_RATIO = 4.0


def estimate_sample_offsets(trajectories: Trajectories, clock: Clock) -> NDArray[np.float64]:
    """(point, 1): by how much the median gene leaves the line between its neighbours.

    At a steady state, it is by how much that gene leaves its mean. The column has the variance 1.
    Among few genes there is none.
    """
    spikes, inner = _compute_spikes(trajectories.values, clock)
    if spikes.shape[1] < _MIN_GENE_COUNT:
        return trajectories.values[:, :0]
    offsets = np.zeros((len(clock.elapsed), 1))
    offsets[inner, 0] = np.median(spikes, 1)
    offsets[clock.kinds > 0, 0] = np.median(clock.centre(trajectories.values)[clock.kinds > 0], 1)
    return offsets / offsets.std() if offsets.any() else offsets[:, :0]


def estimate_noise_factors(trajectories: Trajectories, clock: Clock, with_quality: bool) -> NDArray:
    """(point,): the relative variance of the replicates' mean.

    It falls with the number of replicates. With ``with_quality``, it rises at a point where most
    genes lie far outside both their neighbours.
    """
    shares = (~np.isnan(trajectories.samples)).mean(1)
    counts = np.maximum(np.bincount(trajectories.sample_points, shares, len(clock.elapsed)), 1)
    factors = np.median(counts[clock.kinds == clock.kinds[0]]) / counts
    spikes, inner = _compute_spikes(trajectories.values, clock)
    if with_quality and spikes.shape[1] >= _MIN_GENE_COUNT and len(inner):
        variance = spikes.var(1) / factors[inner]
        typical = _OUTLIER_VARIANCE_RATIO * np.median(variance)
        factors[inner] *= np.maximum(variance / typical, 1) if typical > 0 else 1
    return np.asarray(factors)


def _compute_spikes(values: NDArray, clock: Clock) -> tuple[NDArray, NDArray]:
    """How far each value inside a series lies outside its two neighbours, and those points."""
    continues = clock.elapsed > 0
    inner = np.flatnonzero(continues[:-1] & continues[1:])
    # The median of three neighbours ignores a spike, so its neighbours keep their own offset.
    medians = np.median([values[inner - 1], values[inner], values[inner + 1]], 0)
    return values[inner] - medians, inner
