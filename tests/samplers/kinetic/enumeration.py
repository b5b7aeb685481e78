"""The kinetic model's exact posterior at fixed shared parameters, from the manual's equations.

It uses dense covariances over each target's observed points, and SciPy's matrix exponential.
"""

from itertools import combinations, product

import numpy as np
from scipy.linalg import expm, null_space
from scipy.special import logsumexp

LOG_NOISE = np.linspace(-3, 8, 90)


def build_filter(elapsed, rate):
    """The state (x, v, v') follows a linear system between two points."""
    matrix = np.eye(len(elapsed))
    for point in np.flatnonzero(elapsed > 0):
        step = elapsed[point] - elapsed[point - 1]
        decay, level, slope = expm(step * np.array([[-rate, rate, 0], [0, 0, 1], [0, 0, 0]]))[0]
        matrix[point] = decay * matrix[point - 1]
        matrix[point, point - 1 : point + 1] += level - slope / step, slope / step
    return matrix


def build_covariance(elapsed, noise, level, kinds=None):
    rate, process, drive, transient, *steady = level
    kinds = np.zeros(len(elapsed)) if kinds is None else kinds
    series = np.cumsum(elapsed == 0)
    same, distance = series[:, None] == series, np.abs(elapsed[:, None] - elapsed)
    decay = build_filter(elapsed, rate)
    covariance = process * same * np.exp(-rate * distance)
    covariance += drive * decay @ (same * np.exp(-distance / 4)) @ decay.T
    covariance += transient * same * np.outer(*[np.exp(-rate * elapsed)] * 2)
    covariance = covariance * (kinds == 0) + np.diag(noise + sum(steady) * (kinds > 0))
    contrasts = build_contrasts(kinds)
    return covariance / np.exp(
        np.linalg.slogdet(contrasts.T @ covariance @ contrasts)[1] / len(contrasts.T)
    )


def build_contrasts(kinds):
    return null_space(1.0 * (np.unique(kinds)[:, None] == kinds))


def enumerate_target(response, elapsed, noise, kinetics, groups, log_odds, noise_prior, kinds=None):
    """Each candidate's probability and each level's, and the mean noise precision.

    ``groups`` has each candidate's drives as (function, point), with its slab's precisions and
    means. The response is NaN where it is missing, and log odds of inf force a candidate on.
    """
    seen, power = ~np.isnan(response), kinetics.likelihood_power
    kinds = np.zeros(len(elapsed)) if kinds is None else kinds
    contrasts = build_contrasts(kinds[seen])
    free, forced = np.flatnonzero(np.isfinite(log_odds)), np.flatnonzero(log_odds == np.inf)
    subsets = [
        [*forced, *chosen] for size in range(len(free) + 1) for chosen in combinations(free, size)
    ]
    levels = list(product(kinetics.decay_rates, *kinetics.variance_grids))
    log_joint = np.empty((len(levels), len(subsets), len(LOG_NOISE)))
    precision = np.exp(LOG_NOISE)
    for index, level in enumerate(levels):
        covariance = (
            contrasts.T
            @ build_covariance(elapsed, noise, level, kinds)[np.ix_(seen, seen)]
            @ contrasts
        )
        whiten = np.linalg.inv(np.linalg.cholesky(covariance)) @ contrasts.T
        constant = (len(whiten) * LOG_NOISE - np.linalg.slogdet(covariance)[1]) * power / 2
        constant += noise_prior[0] * LOG_NOISE - noise_prior[1] * precision
        decay = build_filter(elapsed, level[0])[seen]
        for column, parents in enumerate(subsets):
            drives, slab, mean = (
                np.concatenate([groups[j][k] for j in parents] or [groups[0][k][:0]])
                for k in range(3)
            )
            design = whiten @ decay @ drives.T
            residual = whiten @ response[seen] - design @ mean
            left, singular, _ = np.linalg.svd(design / np.sqrt(slab), full_matrices=False)
            gain = power * precision[:, None] * singular**2
            rss = residual @ residual - ((left.T @ residual) ** 2 * gain / (1 + gain)).sum(1)
            log_joint[index, column] = (
                constant - (power * precision * rss + np.log1p(gain).sum(1)) / 2
            )
            log_joint[index, column] += log_odds[parents[len(forced) :]].sum()
    weights = np.exp(log_joint - logsumexp(log_joint))
    is_present = np.array([np.isin(np.arange(len(groups)), parents) for parents in subsets])
    return weights.sum((0, 2)) @ is_present, weights.sum((1, 2)), weights.sum((0, 1)) @ precision


def build_link_group(protein, sign=1):
    """A regulator's drives, with the initial slab."""
    curves = [np.ones(len(protein)), protein, np.sqrt(1 + protein**2), np.tanh(0.8 * protein)]
    basis, upper = np.linalg.qr(np.column_stack(curves))
    drives = (basis * np.sign(upper.diagonal())).T[1:] * np.sqrt(len(protein)) * protein.std()
    return drives, np.array([4.0, 50, 200]), np.array([0.3 * sign, 0, 0])
