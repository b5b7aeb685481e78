"""Beta priors of a rate, as masses on a grid of its log odds."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc, expit, logit

RATE_LEVELS = 32
_FEWEST_PARENTS = 0.02
_CONCENTRATIONS = np.geomspace(0.1, 50, 8)
_MEANS = 24


def beta_on_grid(
    log_odds: NDArray[np.float64], a: NDArray[np.float64], b: NDArray[np.float64]
) -> NDArray[np.float64]:
    """(prior, level): the mass of Beta(a, b) near each level, with none above the last."""
    upper = np.append((log_odds[1:] + log_odds[:-1]) / 2, log_odds[-1])
    below = betainc(a[:, None], b[:, None], expit(upper))
    return np.asarray(np.diff(below, prepend=0) / below[:, -1:])


def hub_grid(
    most_parents: float, largest_rate: float, regulators: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The levels of logit ρ[j], and their masses under each equally likely (a, b)."""
    levels = np.linspace(logit(0.002 / regulators), logit(largest_rate), RATE_LEVELS)
    highest = min(most_parents / regulators, largest_rate)
    means = np.geomspace(min(_FEWEST_PARENTS / regulators, highest), highest, _MEANS)
    a, mean = (axis.ravel() for axis in np.meshgrid(_CONCENTRATIONS, means))
    return levels, beta_on_grid(levels, a, a / mean - a)
