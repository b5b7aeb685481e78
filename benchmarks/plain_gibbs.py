"""The group-lasso paper's Gibbs scan in plain NumPy: the cost baseline, and an oracle for tests.

It shares no code with the package. It takes evenly spaced series without missing values.
"""

import numpy as np
from scipy.interpolate import BSpline
from scipy.special import expit


def spline_columns(values, functions=13, margin=0.0):
    """Cubic B-splines on equally spaced knots over the range of ``values``."""
    low, high = values.min() - margin, values.max() + margin
    knots = low + (high - low) / (functions - 3) * np.arange(-3, functions + 1)
    return BSpline.design_matrix(values, knots, 3, extrapolate=True).toarray()


def regression_data(values, series, functions):
    """Each gene's centred basis at the transitions' starts, and the responses at their ends."""
    values = (values - values.mean(0)) / values.std(0, ddof=1)
    starts = np.flatnonzero(series[1:] == series[:-1])
    bases = [spline_columns(x, functions) if functions > 1 else x[:, None] for x in values.T]
    return [basis[starts] - basis[starts].mean(0) for basis in bases], values[starts + 1].T


def sample_target(bases, response, sweeps, rng, *, cap=5, shrinkage=None, em_rounds=24):
    """The share of draws with each link, over the second half of ``sweeps``.

    ``cap=None`` is the flat prior. Without ``shrinkage``, EM fits λ in the first half.
    """
    count, size = len(bases), bases[0].shape[1]
    grams = [basis.T @ basis for basis in bases]
    on, beta, tau2 = np.zeros(count, bool), np.zeros((count, size)), np.ones(count)
    lam, sigma2, mu, k = shrinkage or 1.0, 1.0, 0.0, cap or count
    residual, kept, included = response.copy(), np.zeros(count), []
    for sweep in range(sweeps):
        for j, basis in enumerate(bases):
            residual += basis @ beta[j]
            on[j] = False
            root = np.linalg.cholesky(grams[j] + np.eye(size) / tau2[j])
            whitened = np.linalg.solve(root, basis.T @ residual)
            log_odds = whitened @ whitened / (2 * sigma2)
            log_odds -= np.log(np.diag(root)).sum() + size / 2 * np.log(tau2[j])
            on[j] = on.sum() < k and rng.random() < expit(log_odds)
            if on[j]:
                beta[j] = np.linalg.solve(
                    root.T, whitened + np.sqrt(sigma2) * rng.normal(size=size)
                )
                tau2[j] = 1 / rng.wald(lam * np.sqrt(sigma2) / np.linalg.norm(beta[j]), lam**2)
            else:
                beta[j], tau2[j] = 0, rng.gamma((size + 1) / 2, 2 / lam**2)
            residual -= basis @ beta[j]

        residual += mu
        mu = rng.normal(residual.mean(), np.sqrt(sigma2 / len(response)))
        residual -= mu
        square = residual @ residual + ((beta**2).sum(1) / tau2).sum()
        sigma2 = (0.01 + square / 2) / rng.gamma(0.01 + (len(response) + size * on.sum()) / 2)
        if cap:
            k = rng.integers(max(on.sum(), 1), cap + 1)

        if sweep >= sweeps // 2:
            kept += on
        elif shrinkage is None:
            included.extend(tau2[on])
            if included and (sweep + 1) % (sweeps // 2 // em_rounds) == 0:
                lam, included = np.clip(np.sqrt((size + 1) / np.mean(included)), 0.01, 100), []
    return kept / (sweeps - sweeps // 2)
