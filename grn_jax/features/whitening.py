"""The covariance of a target's unexplained path under the kinetic model, and its inverse.

Within one series, with decay filter F(α) and times t from its start:

    K = diag(noise) + r exp(-α|t - t'|) + q F exp(-|t - t'|/4) Fᵀ + s exp(-αt) exp(-αt')

A steady state has K = noise + v. A flat intercept for each kind of point is projected out, and K
is scaled to determinant 1 on what remains. Otherwise the noise precision and the level would hold
each other in place.
"""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grn_jax.features.filters import Clock, apply_decay_filter
from grn_jax.models.kinetics import DRIVE_TIME_SCALE


class Whitener:
    """W with WᵀW = K⁻¹, for one decay rate and each combination (r, q, s, v) of the variances.

    Without steady states, v may be left out.
    """

    def __init__(
        self, clock: Clock, noise: NDArray, rate: float, variance_grids: Sequence[Sequence[float]]
    ) -> None:
        variances = np.array(list(product(*variance_grids)), float)
        self._series = [part for part in clock.series if not clock.kinds[part.start]]
        self._blocks, self.level_count = [], len(variances)
        known: dict[bytes, NDArray] = {}
        for part in self._series:
            key = clock.elapsed[part].tobytes() + noise[part].tobytes()
            if key not in known:
                covariance = build_covariance(clock, part, noise, rate, variances)
                known[key] = np.linalg.inv(np.linalg.cholesky(covariance))
            self._blocks.append(known[key])
        self._steady = slice(len(noise) - np.count_nonzero(clock.kinds), None)
        self._steady_weights = (noise[self._steady] + variances[:, -1:])[..., None] ** -0.5
        # The kinds have no point in common, so their whitened constants are orthogonal.
        intercepts = self._apply_blocks(clock.intercepts)
        norms = np.linalg.norm(intercepts, axis=1)
        self._intercepts = intercepts / norms[:, None]
        log_root = sum(-np.log(np.einsum("vii->vi", block)).sum(1) for block in self._blocks)
        log_root += np.log(norms / np.sqrt(clock.intercepts.sum(0))).sum(1)
        log_root -= np.log(self._steady_weights).sum((1, 2))
        self.scale = np.exp(log_root / (len(noise) - norms.shape[1]))
        """The covariance is K / scale²."""

    def whiten(self, columns: NDArray) -> NDArray[np.float64]:
        """From (point, column) to (level, point, column)."""
        whitened = self._apply_blocks(columns)
        whitened -= self._intercepts @ (self._intercepts.mT @ whitened)
        whitened *= self.scale[:, None, None]
        return whitened

    def apply_transpose(self, whitened: NDArray) -> NDArray[np.float64]:
        """Wᵀ, which takes whitened columns to K⁻¹ times the columns."""
        return self.scale[:, None, None] * self._apply_blocks(whitened, transposed=True)

    def _apply_blocks(self, columns: NDArray, transposed: bool = False) -> NDArray[np.float64]:
        result = np.empty((self.level_count, *columns.shape[-2:]))
        for part, block in zip(self._series, self._blocks, strict=True):
            np.matmul(block.mT if transposed else block, columns[..., part, :], out=result[:, part])
        np.multiply(
            self._steady_weights, columns[..., self._steady, :], out=result[:, self._steady]
        )
        return result


def build_covariance(
    clock: Clock, series: slice, noise: NDArray, rate: float, variances: NDArray
) -> NDArray[np.float64]:
    """K of one series as (level, time, time), from ``variances`` as (level, component)."""
    # Without these annotations, mypy needs minutes to resolve NumPy's overloads.
    time: Any = clock.elapsed[series]
    diagonal: Any = np.diag(noise[series])
    if clock.kinds[series.start]:
        return diagonal + variances[:, -1:, None]
    distance: Any = np.abs(time[:, None] - time)
    decay: Any = apply_decay_filter(np.eye(len(time)), clock._replace(elapsed=time), rate)
    terms: Any = (
        np.exp(-rate * distance),
        decay @ np.exp(-distance / DRIVE_TIME_SCALE) @ decay.T,
        np.exp(-rate * (time[:, None] + time)),
    )
    return diagonal + np.tensordot(variances[:, : len(terms)], terms, 1)
