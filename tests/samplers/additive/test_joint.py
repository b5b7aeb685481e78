"""The two evaluations of the joint move against the Gaussian closed form."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from grn_jax.samplers.additive import joint


@pytest.mark.device
@pytest.mark.parametrize("refactorizes", [False, True])
def test_a_flip_gives_the_bayes_factor_and_then_the_posterior(refactorizes):
    rng = np.random.default_rng(0)
    columns, response = rng.normal(size=(8, 10)), rng.normal(size=10)
    matrix, score = columns @ columns.T + np.eye(8), columns @ response

    @jax.jit
    def flip_groups():
        unswept = joint.Tableau(jnp.array(matrix), jnp.array(score), jnp.zeros(4, int), 0.0)
        system = joint.SweptSystem(unswept.matrix.diagonal())
        system = joint.RefactorizedSystem(unswept) if refactorizes else system
        state, log_factors = system.start(unswept, jnp.array([True, True, False, False])), []
        for group in jnp.array([3, 1]):
            log_factor, flip = system.propose(state, group)
            state, log_factors = flip(state), [*log_factors, log_factor]
        return log_factors, jax.lax.map(lambda x: system.sample(state, x), jnp.eye(9, 8, -1))

    def compute_log_evidence(indices):
        covariance = columns[indices].T @ columns[indices] + np.eye(10)
        return stats.multivariate_normal(cov=covariance).logpdf(response)

    log_factors, draws = jax.device_get(flip_groups())
    present, total = [0, 1, 6, 7], compute_log_evidence([0, 1, 2, 3, 6, 7])
    expected = [total - compute_log_evidence(others) for others in ([0, 1, 2, 3], present)]
    np.testing.assert_allclose(log_factors, expected, atol=1e-4)
    covariance, root = np.zeros((8, 8)), draws[1:] - draws[0]
    covariance[np.ix_(present, present)] = np.linalg.inv(matrix[np.ix_(present, present)])
    np.testing.assert_allclose(draws[0], covariance @ score, atol=1e-5)
    np.testing.assert_allclose(root.T @ root, covariance, atol=1e-5)
