"""Link priors written outside the package, against priors that they must equal."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit

import grn_jax as grn
from grn_jax.models import FlatPrior, HubPrior, RegulatorPrior, SizePrior
from tests.examples import autoregression, probabilities, sample
from tests.samplers.enumeration import exact_posterior

FRAME = autoregression(0)


@dataclass(frozen=True)
class Constant(SizePrior):
    def log_odds(self, regulators):
        return [logit(0.2)]


@dataclass(frozen=True)
class OneRateForAll(RegulatorPrior):
    """Each law fixes every rate at one level, and the levels are the quantiles of Beta(2, 5)."""

    def rate_grid(self, regulators):
        return logit(stats.beta(2, 5).ppf((np.arange(27) + 0.5) / 27)), np.eye(27)


@pytest.mark.thorough
def test_a_constant_size_prior_is_the_flat_prior():
    own, flat = (sample(FRAME, grn.Model(links=links)) for links in (Constant(), FlatPrior(0.2)))
    np.testing.assert_allclose(probabilities(own), probabilities(flat), atol=0.02)


def test_a_regulator_prior_matches_enumeration():
    idata = sample(FRAME, grn.Model(links=OneRateForAll()), chains=4, draws=1000)
    exact = exact_posterior(FRAME, rho=(2, 5))
    np.testing.assert_allclose(probabilities(idata), exact["probability"], atol=0.02)
    np.testing.assert_allclose(idata["posterior"]["hub_rate"].mean(), exact["rho"], atol=0.01)


def test_the_hub_prior_keeps_its_limits():
    levels, masses = HubPrior().rate_grid(100)
    np.testing.assert_allclose(masses.sum(1), 1)
    assert np.isclose(expit(levels[-1]), 0.4)
    assert np.isclose((masses @ expit(levels)).max() * 100, 3, rtol=0.1)
