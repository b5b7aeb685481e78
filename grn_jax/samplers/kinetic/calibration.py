"""The two settings that the data choose before any chain runs, so all seeds share them."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from grn_jax.data.candidates import Candidates
from grn_jax.data.time_course import STEADY_STATE, TIME_COURSE
from grn_jax.features.filters import Clock, apply_decay_filter, apply_protein_filter
from grn_jax.features.whitening import Whitener
from grn_jax.models import kinetics
from grn_jax.models.kinetics import ProteinLag

_LAGS = kinetics.SHORT_LAG, kinetics.STEP_DELAY, ProteinLag(0.4), kinetics.LONG_LAG
# A coarse model suffices to compare the lags.
_DECAY_RATES, _VARIANCE_GRIDS, _POWER = (0.1, 0.4, 1.2, 20.0), ((1,), (0, 4, 40), (0, 200)), 0.5
_MAX_PAIR_COUNT = 200_000


def choose_protein_lag(values: NDArray, clock: Clock, candidates: Candidates) -> ProteinLag:
    """The long lag, unless the evidence is clear: without a lag, links may point both ways."""
    if clock.kinds.all():
        return kinetics.LONG_LAG
    evidence = compute_lag_evidence(values[clock.kinds == 0], clock.select_course(), candidates)
    margin = kinetics.LAG_LOG_EVIDENCE_MARGIN
    # Unbounded, one pair of near copies would choose the short lag for all targets.
    totals = np.maximum(evidence - evidence.max(1, keepdims=True), -margin).sum(0)
    is_clear = totals[:2].max() > totals[2:].max() + margin
    return _LAGS[totals.argmax()] if is_clear else kinetics.LONG_LAG


def compute_lag_evidence(values: NDArray, clock: Clock, candidates: Candidates) -> NDArray:
    """(target, lag): the log evidence with no parent or one, under a unit-information prior.

    That needs no chain. On many pairs, evenly spaced targets stand for all.
    """
    targets = slice(None, None, -(-candidates.factors.size // _MAX_PAIR_COUNT))
    allowed, regulators = candidates.factors[targets] > 0, values[:, candidates.regulators]
    proteins = np.hstack([apply_protein_filter(regulators, clock, *lag) for lag in _LAGS])
    size, by_level = _POWER * (len(values) - 1), []
    for rate in _DECAY_RATES:
        whitener = Whitener(clock, np.ones(len(values)), rate, _VARIANCE_GRIDS)
        columns = whitener.whiten(apply_decay_filter(proteins, clock, rate))
        for response, design in zip(whitener.whiten(values[:, targets]), columns, strict=True):
            square = (response**2).sum(0)[:, None] + 1e-12
            explained = (response.T @ design) ** 2 / (square * ((design**2).sum(0) + 1e-12))
            factors = -(size * np.log1p(-explained * size / (1 + size)) + np.log1p(size)) / 2
            factors = factors.reshape(len(allowed), len(_LAGS), -1)
            one_parent = logsumexp(factors, 2, allowed[:, None] / allowed.shape[1])
            by_level.append(np.logaddexp(0, one_parent) - size * np.log(square) / 2)
    return np.asarray(logsumexp(by_level, 0))


def choose_likelihood_power(values: NDArray, clock: Clock) -> float:
    """It falls with the design effect: how far correlations exceed those of independent steps.

    With m transitions, two unrelated genes' increments have a mean squared correlation of
    1/(m - 1). Where the typical pair has D times that, unmeasured causes move many genes together,
    and a transition holds less evidence than the likelihood claims. A steady state counts as one
    more transition.
    """
    blocks = [values[clock.kinds == kind] for kind in set(clock.kinds) - {TIME_COURSE}]
    blocks.append(np.diff(values, axis=0)[clock.elapsed[1:] > 0])
    count, excess = sum(map(len, blocks)), max(_estimate_design_effect(blocks) - 1, 0)
    power = 1 / (1 + kinetics.DESIGN_EFFECT_WEIGHT * excess)
    if (is_steady := clock.kinds == STEADY_STATE).any():
        # They are often unmarked replicates, and then their whole design effect applies.
        power = min(power, 1 / max(_estimate_design_effect([values[is_steady]]), 1))
    power = max(power, kinetics.MIN_LIKELIHOOD_POWER)
    return float(min(power, count / (count + kinetics.SMALL_SAMPLE_COUNT)))


def _estimate_design_effect(blocks: list[NDArray]) -> float:
    """From blocks of (sample, gene), each with its own mean and scale."""
    blocks = [block - block.mean(0) for block in blocks if len(block)]
    values = np.vstack([block / (block.std(0) + 1e-12) for block in blocks])
    count, gene_count = values.shape
    values /= np.linalg.norm(values, axis=0) + 1e-12
    gram = values @ values.T if count < gene_count else values.T @ values
    mean_square = ((gram**2).sum() - gram.trace()) / (gene_count * (gene_count - 1))
    return float((count - 1) * mean_square)
