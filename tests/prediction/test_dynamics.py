"""The simulation's kernels against closed forms, SciPy's integrators and quadrature."""

import jax
import numpy as np
import pytest
from scipy import integrate, stats

from grn_jax.prediction.dynamics import (
    Baseline,
    Constants,
    Draw,
    Links,
    Perturbations,
    simulate_changes,
)
from grn_jax.prediction.information import compute_mixture_information
from grn_jax.prediction.panel import MeasuredKnockouts, sample_errors

RATES, LAG = np.array([1.0, 0.4, 2.0]), 0.8
FEEDBACK = np.array([[0, 0, 0], [0.8, 0, -0.6], [0, 0.9, 0]])


def simulate_linear(matrix, times=None, delay_count=0, data_range=5.0):
    """Three genes at 0, of which the first is held at -2."""
    targets, sources = np.nonzero(np.ones((3, 3)))
    links = Links(sources, targets, np.outer(matrix[targets, sources], [1, 0, 0, 1, 1]))
    bounds = data_range * np.outer([-1, 1], np.ones(3))
    constants = Constants(np.arange(3), np.ones(3, bool), bounds, bounds, 2 * bounds, LAG)
    baseline = Baseline(np.zeros(1), np.zeros((1, 3)), np.zeros((1, 3)), np.zeros(3, bool))
    held = Perturbations(np.array([[-2], [np.nan], [np.nan]]), np.full((3, 1), np.nan))
    draws = jax.tree.map(lambda x: x[None], Draw(links, RATES))
    return np.asarray(simulate_changes(draws, constants, baseline, held, times, delay_count))[
        0, ..., 0
    ]


def test_a_steady_state_solves_the_linear_system():
    expected = np.linalg.solve(np.eye(3) - FEEDBACK, [-2, 0, 0])
    np.testing.assert_allclose(simulate_linear(FEEDBACK)[0], expected, atol=1e-3)


def test_a_time_course_solves_the_differential_equations():
    def compute_derivative(_, state):
        genes, proteins = state[:3], state[3:]
        resting = FEEDBACK @ proteins + [-2, 0, 0]
        return np.append(RATES * (resting - genes), (genes - proteins) / LAG)

    times = np.array([0, 0.3, 1, 2.55, 6, 40])
    expected = integrate.solve_ivp(
        compute_derivative, (0, 40), np.zeros(6), t_eval=times, rtol=1e-6
    )
    np.testing.assert_allclose(simulate_linear(FEEDBACK, times), expected.y[:3].T, atol=0.03)


def test_a_delay_shifts_the_response_of_a_direct_target():
    chain, times = np.tril(FEEDBACK), np.arange(6.0)
    prompt, delayed = (simulate_linear(chain, times, count)[:, 1] for count in (0, 8))
    np.testing.assert_allclose(delayed, [0, *prompt[:-1]], atol=1e-6)
    assert prompt[-1] < -1


@pytest.mark.parametrize("sign", [-1, 1])
def test_unstable_feedback_stays_within_the_limits(sign):
    matrix = 50 * np.array([[0, 0, 0], [1, 0, sign], [0, 1, 0]])
    for times in None, np.linspace(0, 500, 6):
        assert 0.5 < np.abs(simulate_linear(matrix, times, data_range=1.0)[:, 1:]).max() <= 2.001


@pytest.mark.parametrize(
    ("probability", "mean", "deviation"),
    [(0.5, 0, 1), (0.5, 30, 1), (0.3, 2, 1), (0.1, 1, 2), (0, 3, 1)],
)
def test_mixture_information_matches_quadrature(probability, mean, deviation):
    grid, step = np.linspace(-20, 50, 20_000, retstep=True)
    present, absent = stats.norm(mean, deviation), stats.norm()
    density = probability * present.pdf(grid) + (1 - probability) * absent.pdf(grid)
    conditional = probability * present.entropy() + (1 - probability) * absent.entropy()
    expected = (stats.entropy(density) + np.log(step) - conditional) / np.log(2)
    bits = compute_mixture_information(float(probability), (mean, deviation), (0.0, 1.0))
    assert bits == pytest.approx(expected, abs=0.01)


def test_measurements_select_draws_and_correct_missed_responses():
    # Half of the draws link gene 0, and none links the others. Gene 3 is not measured.
    simulated = np.zeros((256, 4, 1))
    simulated[::2, 0] = 3
    variances = np.array([[0.09, 0.09, 0.09, 1e8]])
    measured = MeasuredKnockouts(np.arange(1), np.array([[3.1, 0.3, -4, 0]]), variances)
    indices, errors = sample_errors(jax.random.key(0), simulated, measured)
    assert (indices[:, 0] % 2 == 0).mean() > 0.98
    changes = np.take_along_axis(simulated[..., 0], indices, 0) + errors[..., 0]
    np.testing.assert_allclose(changes.mean(0), [3.05, 0, -4, 0], atol=0.12)
    assert changes[:, 2].std() == pytest.approx(0.3, rel=0.2)
