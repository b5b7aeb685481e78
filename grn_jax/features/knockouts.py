"""Which genes change in each sample of a knockout panel, and what that says of the links.

Most knockouts leave most genes unchanged, so a gene's median and spread over the panel describe
its wild type. A changed gene has a wider Student distribution of its z-score.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, gammaln, logit

from grn_jax.data.time_course import KNOCKOUT_PANEL
from grn_jax.data.trajectories import Trajectories

type Values = NDArray[np.float64]

_MIN_SAMPLE_COUNT = 8
_CHANGE_SCALE, _CHANGE_DEGREES = 4.0, 3.0
_NORMAL_MAD = 0.6745
# The median absolute deviation of n values is as precise as a variance from this share of them.
_MAD_EFFICIENCY = 0.37
# The probability that a knockout changes a direct target, and any other gene. The second is
# set high, since the regression sees these samples too.
_TARGET_CHANGE_RATE, _OTHER_CHANGE_RATE = 0.8, 0.4
_PRIOR_CHANGE_RATE = 0.1


def compute_knockout_log_odds(trajectories: Trajectories, regulators: NDArray[np.intp]) -> Values:
    """(target, regulator): the log Bayes factor of a link, from single knockouts."""
    log_odds = np.zeros((len(trajectories.genes), len(regulators)), np.float32)
    is_panel = trajectories.kinds == KNOCKOUT_PANEL
    if is_panel.sum() >= _MIN_SAMPLE_COUNT:
        scores, _ = _standardize_panel(trajectories)
        knocked_out = trajectories.knocked_out[is_panel]
        is_single = knocked_out[:, regulators] & (knocked_out.sum(1) == 1)[:, None]
        tested = np.flatnonzero(is_single.any(0))
        factors = np.nan_to_num(_compute_change_log_factors(scores)).T @ is_single[:, tested]
        linked, other = (
            np.logaddexp(np.log(rate) + factors, np.log1p(-rate))
            for rate in (_TARGET_CHANGE_RATE, _OTHER_CHANGE_RATE)
        )
        log_odds[:, tested] = linked - other
    return np.asarray(log_odds)


def shrink_unchanged(trajectories: Trajectories) -> Values:
    """The values, with each gene drawn to its wild type in the samples where it hardly changes.

    There it varies by measurement noise, which its targets do not follow, and that would count
    against every link.
    """
    values, is_panel = trajectories.values.copy(), trajectories.kinds == KNOCKOUT_PANEL
    if is_panel.sum() >= _MIN_SAMPLE_COUNT:
        scores, medians = _standardize_panel(trajectories)
        changed = expit(logit(_PRIOR_CHANGE_RATE) + _compute_change_log_factors(scores))
        values[is_panel] += np.nan_to_num((1 - changed) * (medians - values[is_panel]))
    return values


def _standardize_panel(trajectories: Trajectories) -> tuple[Values, Values]:
    """The z-scores as (sample, gene), NaN where knocked out or missing, and the genes' medians."""
    is_panel = trajectories.kinds == KNOCKOUT_PANEL
    is_measured = (trajectories.observed & ~trajectories.knocked_out)[is_panel]
    values = pd.DataFrame(trajectories.values[is_panel]).where(is_measured)
    deviations = values - values.median()
    # Counts near zero can have no median deviation.
    spread = np.maximum(deviations.abs().median() / _NORMAL_MAD, deviations.abs().mean() / 2)
    return (deviations / spread.where(spread > 0)).to_numpy(), values.median().to_numpy()


def _compute_change_log_factors(scores: Values) -> Values:
    unchanged = _compute_student_log_density(scores, _MAD_EFFICIENCY * len(scores))
    changed = _compute_student_log_density(scores / _CHANGE_SCALE, _CHANGE_DEGREES)
    return np.asarray(changed - np.log(_CHANGE_SCALE) - unchanged)


def _compute_student_log_density(scores: Values, degrees: float) -> Values:
    constant = gammaln((degrees + 1) / 2) - gammaln(degrees / 2) - np.log(degrees * np.pi) / 2
    return np.asarray(constant - (degrees + 1) / 2 * np.log1p(scores**2 / degrees))
