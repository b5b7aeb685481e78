"""The kinetic model with four candidates for each regulator, one for each of ``LINK_KINDS``.

    effect in A = shared + A's own + opposite,        effect in B = shared + B's own - opposite

The sampler is unchanged. Its slot move swaps one kind of link for another in one step.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, logit

from grn_jax.backend.hardware import get_host_memory
from grn_jax.data.candidates import MAX_PAIR_COUNT, Candidates
from grn_jax.data.trajectories import Trajectories
from grn_jax.errors import InputError
from grn_jax.models import Model
from grn_jax.run.config import RunConfig, configure_run
from grn_jax.samplers.kinetic.data import prepare_data
from grn_jax.samplers.protocol import Partitioned

type Values = NDArray[np.float64]

LINK_KINDS = np.array([[1, 1], [1, 0], [0, 1], [1, -1]])
"""(kind, condition): shared, in A only, in B only, and with opposite signs."""
_KIND_PSEUDOCOUNTS, _KIND_CONCENTRATION = np.array([[12.0], [4.0], [4.0], [2.0]]), 8.0
# A regulator whose links can be detected has at most this share of noise in one condition.
_MAX_NOISE_FRACTION = 1 / 3
_MAX_RATE = 0.5
# Four times the columns would lose the stored Gram matrices early, and sweep far more slowly.
_MAX_GRAM_SIZE, _MEMORY_BYTES_PER_GRAM_VALUE = 400_000_000, 32


def configure_joint_run(pooled: RunConfig, model: Model, masks: NDArray[np.bool_]) -> RunConfig:
    """``masks`` is (condition, point): which points of ``pooled`` belong to A and to B."""
    trajectories, (regulators, factors, *_) = pooled.trajectories, pooled.candidates
    if len(LINK_KINDS) * factors.size > MAX_PAIR_COUNT:
        raise InputError(
            f"A comparison takes at most {MAX_PAIR_COUNT // len(LINK_KINDS):,} pairs, not "
            f"{factors.size:,}. Give a list of regulators (--regulators), or keep fewer genes "
            "(--keep)."
        )
    # A link that is forced on is in both conditions, and its effect may still differ.
    own = np.where(np.isinf(factors), 1, factors)
    candidates = Candidates(
        np.tile(regulators, len(LINK_KINDS)), np.hstack([factors, *[own] * (len(LINK_KINDS) - 1)])
    )
    reliability = estimate_variation(trajectories, masks)[1][:, regulators]
    split = partial(_split_functions, masks, reliability)
    gram_size = min(_MAX_GRAM_SIZE, get_host_memory() // _MEMORY_BYTES_PER_GRAM_VALUE)
    algorithm = pooled.algorithm._replace(
        prepare_data=partial(
            prepare_data, model, transform_functions=split, max_gram_size=gram_size
        ),
        adapt=partial(_adapt_rates, pooled.algorithm.adapt, len(regulators)),
        build_datasets=lambda *_: {},
    )
    # Without this input, a gene's change of level would need a link.
    offset = pd.Series(masks[1] - masks[1].mean(), trajectories.inputs.index, name="\0condition")
    trajectories = trajectories._replace(
        inputs=pd.concat([trajectories.inputs, 2 * offset], axis=1)
    )
    names = pooled.model_name, pooled.model_definition
    return configure_run(algorithm, *names, pooled.data, trajectories, candidates, pooled.settings)


def estimate_variation(
    trajectories: Trajectories, masks: NDArray[np.bool_]
) -> tuple[Values, Values]:
    """Return each gene's standard deviation beyond noise, and its reliability: (condition, gene).

    Reliability is the share of the variance that is not noise, relative to the better condition.
    """
    values = np.where(trajectories.observed, trajectories.values, np.nan)
    inner = np.intersect1d(trajectories.starts, trajectories.starts + 1)
    curvature = (values[inner - 1] - 2 * values[inner] + values[inner + 1]) ** 2 / 6
    variance = np.array([pd.DataFrame(values[mask]).var().fillna(0) for mask in masks]) + 1e-12
    noise = np.array([pd.DataFrame(curvature[mask[inner]]).mean().fillna(0) for mask in masks])
    signal = (variance - np.minimum(noise, _MAX_NOISE_FRACTION * variance.max(0))).clip(0)
    reliability = signal / variance
    return np.sqrt(signal), reliability / reliability.max(0)


def _adapt_rates(
    adapt: Callable[..., Partitioned], regulator_count: int, *arguments: Any
) -> Partitioned:
    """Fit as the kinetic model does, and then divide each regulator's rate between the kinds.

    The shares follow its other targets' kinds, shrunk towards those of the whole network. So a hub
    is a hub in each kind, and a change is the less surprising the more changes there are.
    """
    own, shared = adapt(*arguments)
    columns, log_odds = len(LINK_KINDS) * regulator_count, own["rate_log_odds"].copy()
    expected, rates = (
        matrix[:, :columns].reshape(len(matrix), len(LINK_KINDS), -1)
        for matrix in (own["expected"], expit(log_odds))
    )
    totals = expected.sum((0, 2))[:, None] + _KIND_PSEUDOCOUNTS
    counts = (expected.sum(0) - expected).clip(0) + _KIND_CONCENTRATION * totals / totals.sum()
    shares = counts / counts.sum(1, keepdims=True)
    rates = rates.sum(1, keepdims=True).clip(max=_MAX_RATE) * shares
    log_odds[:, :columns] = logit(rates).reshape(len(rates), -1)
    return Partitioned(own | {"rate_log_odds": log_odds}, shared)


def _split_functions(masks: NDArray[np.bool_], reliability: Values, functions: Values) -> Values:
    """Turn the copies of the functions, as (..., point, function, candidate), into the kinds.

    A regulator's noise moves no target, so it would count as evidence that a link is absent.
    Each condition's variation is therefore shrunk by its ``reliability``: regression calibration.
    """
    original = np.split(functions, len(LINK_KINDS), -1)[0]
    kinds = np.zeros((len(LINK_KINDS), *original.shape))
    for mask, weights, signs in zip(masks, reliability, LINK_KINDS.T, strict=True):
        own = original[..., mask, :, :]
        mean = own.mean(-3, keepdims=True)
        kinds[..., mask, :, :] = np.multiply.outer(signs, weights * (own - mean))
        # Only a shared link carries the regulator's change of level between the conditions.
        kinds[0][..., mask, :, :] += mean
    return np.concatenate(kinds, -1)
