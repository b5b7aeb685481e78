"""Which regulators act through an activity, and a copy of it for each fold of known targets.

A known target meets only activities that were fitted without it, so no known link confirms itself.
The same held-out targets test each regulator's part of the prior network against other genes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit, logsumexp, softmax

from grn_jax.data.candidates import FOLD_COUNT, Candidates
from grn_jax.data.trajectories import Trajectories
from grn_jax.features.activities import Values, fit_activities, subtract_trend
from grn_jax.features.filters import Clock, apply_decay_filter

MIN_KNOWN_TARGET_COUNT = 2
_MAX_BACKGROUND_COUNT = 1000
_DECAY_RATES = 0.15, 0.7, 20.0
# The rank u of a true link among other genes has the density k u^(k - 1).
_RANK_EXPONENT = 0.3
_TRUE_LINK_SHARES = np.array([0.2, 0.5, 0.8, 1.0])
_VALID_SHARES = np.linspace(0.025, 0.975, 20)
# Without signs, an activity rises with its known targets, unless its transcript clearly falls.
_MAX_TRANSCRIPT_CORRELATION = -0.3


class Activities(NamedTuple):
    regressors: Values
    """(fold, point, regulator): the activity, or else the protein. Fold 0 uses all known links."""
    folds: NDArray[np.int32]
    """(target,): 0 unless it has a known link."""
    is_used: NDArray[np.bool_]
    deviation: Values
    orientation: Values
    """(regulator,): the sign that most of its effects are expected to have."""
    support: Values
    """(regulator,): the probability that its known targets are more than a random set of genes."""
    log_odds: NDArray[np.float32]
    """(target, regulator): a regulator with many known targets is likely to have more."""


def cross_fit_activities(
    trajectories: Trajectories, clock: Clock, candidates: Candidates, proteins: Values
) -> Activities:
    """``proteins`` are the regulators' filtered transcripts, as (point, regulator)."""
    known, values = candidates.known, clock.centre(trajectories.values)
    assert known is not None
    signs = np.zeros(known.shape, np.int8) if candidates.signs is None else candidates.signs
    is_measured = trajectories.observed & ~trajectories.knocked_out
    folds = _assign_folds(known, trajectories.genes)
    subsets = [known & ((folds != fold) | (fold == 0))[:, None] for fold in range(FOLD_COUNT)]
    fits = [fit_activities(values, is_measured, clock, subset, signs) for subset in subsets]
    means = np.array([fit.mean for fit in fits])
    means *= np.where((means * means[0]).sum(1, keepdims=True) < 0, -1, 1)
    is_fitted = np.array([subset.any(0) for subset in subsets])

    support, is_better = _test_held_out(values, clock, known, folds, means, is_fitted, proteins)
    is_used = (known.sum(0) >= MIN_KNOWN_TARGET_COUNT) & (support > 0.5) & is_better
    correlation = (means[0] * clock.centre(proteins)).mean(0) / (proteins.std(0) + 1e-12)
    is_opposite = np.where(
        signs.any(0), False, fits[0].orientation * correlation < _MAX_TRANSCRIPT_CORRELATION
    )
    flips = np.where(signs.any(0), 1, fits[0].orientation * np.where(is_opposite, -1, 1))
    regressors = np.where((is_used & is_fitted)[:, None], flips * means, proteins)

    degrees = 1 + (support * known.sum(0)).astype(np.float32)
    log_odds = np.log((degrees - support.astype(np.float32) * known) / degrees.mean())
    orientation = np.where(is_used, flips * fits[0].orientation, 1)
    return Activities(regressors, folds, is_used, fits[0].deviation, orientation, support, log_odds)


def _assign_folds(known: NDArray[np.bool_], genes: tuple[str, ...]) -> NDArray[np.int32]:
    """Spread each regulator's targets over the folds, beginning with those that have few."""
    folds, counts = np.zeros(len(known), np.int32), np.zeros((FOLD_COUNT - 1, known.shape[1]))
    degrees, rows = known.sum(0), np.flatnonzero(known.any(1))
    smallest = np.where(known[rows], degrees, len(known)).min(1)
    for row in rows[np.lexsort((np.array(genes)[rows], smallest))]:
        links = np.flatnonzero(known[row])
        fold = np.lexsort((counts.sum(1), (counts[:, links] / degrees[links] ** 2).sum(1)))[0]
        folds[row] = 1 + fold
        counts[fold, links] += 1
    return folds


def _test_held_out(
    values: Values,
    clock: Clock,
    known: NDArray[np.bool_],
    folds: NDArray[np.int32],
    means: Values,
    is_fitted: NDArray[np.bool_],
    proteins: Values,
) -> tuple[Values, NDArray[np.bool_]]:
    """Each regulator's support, and whether its activity explains more than its protein."""
    responses = _normalize(subtract_trend(values, clock))
    background = slice(None, None, -(-len(known) // _MAX_BACKGROUND_COUNT))
    is_other = ~known[background]
    by_protein = _compute_explained_shares(responses, proteins, clock)
    log_factors, gains = (
        np.zeros((len(_TRUE_LINK_SHARES), known.shape[1])),
        np.zeros(known.shape[1]),
    )
    for fold in range(1, FOLD_COUNT):
        rows = np.flatnonzero(folds == fold)
        explained = _compute_explained_shares(responses[:, rows], means[fold], clock)
        others = _compute_explained_shares(responses[:, background], means[fold], clock)
        target, regulator = np.nonzero(known[rows] & is_fitted[fold])
        own = explained[target, regulator]
        higher_counts = (is_other[:, regulator] & (others[:, regulator] >= own)).sum(0)
        ranks = (higher_counts + 0.5) / (is_other.sum(0)[regulator] + 1)
        density = _RANK_EXPONENT * ranks ** (_RANK_EXPONENT - 1)
        # Each pair of targets is compared twice, once from either side.
        terms = np.log1p(_TRUE_LINK_SHARES[:, None] * (density - 1)) / 2
        np.add.at(log_factors, (slice(None), regulator), terms)
        np.add.at(gains, regulator, own - by_protein[rows[target], regulator])
    return _pool_support(logsumexp(log_factors, 0) - np.log(len(log_factors))), gains > 0


def _compute_explained_shares(responses: Values, regressors: Values, clock: Clock) -> Values:
    """(target, regulator): the squared correlation, at the decay rate that suits the pair."""
    shares = np.zeros((responses.shape[1], regressors.shape[1]))
    for rate in _DECAY_RATES:
        columns = _normalize(subtract_trend(apply_decay_filter(regressors, clock, rate), clock))
        np.maximum(shares, (responses.T @ columns) ** 2, out=shares)
    return shares


def _pool_support(log_factors: Values) -> Values:
    """From each regulator's Bayes factor, with a uniform prior on the share of valid ones."""
    shares = _VALID_SHARES[:, None]
    log_likelihood = np.logaddexp(np.log(shares) + log_factors, np.log1p(-shares)).sum(1)
    return np.asarray(softmax(log_likelihood) @ expit(logit(shares) + log_factors))


def _normalize(columns: Values) -> Values:
    return np.asarray(columns / (np.linalg.norm(columns, axis=0) + 1e-12))
