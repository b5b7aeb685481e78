"""Forecasts agree with closed forms, and read no value at or after their own time."""

from dataclasses import replace

import numpy as np
import pytest

import grn_jax as grn
from grn_jax.data.subsets import select_samples
from grn_jax.data.trajectories import prepare
from grn_jax.features.filters import build_clock
from grn_jax.features.whitening import build_covariance
from grn_jax.posterior.containers import get_draws
from grn_jax.posterior.forecasts import thin_draws
from grn_jax.validation.autoregressive import forecast_autoregressive
from grn_jax.validation.baselines import forecast_last_value, forecast_own_dynamics
from grn_jax.validation.folds import Fold
from grn_jax.validation.held_out import standardize_test_samples
from grn_jax.validation.kalman import PathParameters, predict_columns
from grn_jax.validation.kinetic import forecast_kinetic
from tests.examples import simulate_relaxation


def build_held_out(training, test, **options):
    fold = Fold(training, test, np.ones(len(test.times), bool))
    return standardize_test_samples(fold, prepare(training, **options))


def compute_rmse(held_out, forecast, genes):
    errors = (held_out.values - forecast.mean)[1:, held_out.genes.get_indexer(genes)]
    return np.sqrt(np.nanmean(errors**2))


@pytest.mark.parametrize("frequency", [0.0, 0.9])
def test_the_filter_equals_gaussian_conditioning(frequency):
    rng, times = np.random.default_rng(0), np.array([0, 0.5, 2, 3, 4, 7, 0, 1, 2.0])
    clock, noise = build_clock(np.repeat(["a", "b"], [6, 3]), times), rng.uniform(0.5, 2, 9)
    values = np.where(times == 3, np.nan, rng.normal(size=9))
    rate = 1e6 if frequency else 0.4
    level = PathParameters(rate, 2.0, 15.0, 0.0 if frequency else 200.0, 4.0, frequency)
    trend_steps = 0.3 * (times > 0)
    predicted, variance = predict_columns(
        level, clock.elapsed, values[:, None, None], noise[:, None], trend_steps[:, None]
    )
    for part in clock.series:
        covariance = build_covariance(clock, part, noise, rate, np.array([level[1:4]]))[0]
        if frequency:
            distance = np.abs(np.subtract.outer(times[part], times[part]))
            covariance += 15 * np.exp(-distance / 4) * (np.cos(frequency * distance) - 1)
        walk = trend_steps[part].cumsum()
        covariance += np.minimum.outer(walk, walk)
        for index in range(len(covariance)):
            known = np.flatnonzero(~np.isnan(values[part][:index]))
            gain = np.linalg.solve(covariance[np.ix_(known, known)], covariance[known, index])
            expected = (
                gain @ values[part][known],
                covariance[index, index] - gain @ covariance[known, index],
            )
            actual = predicted[part][index, 0, 0], variance[part][index, 0]
            np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("transform", ["none", "sqrt", "log", "counts"])
def test_test_samples_get_the_training_samples_transform(transform):
    data = grn.simulate_kinetics(genes=12, series=2, times=8, seed=0).data
    data = replace(data, values=1000 * data.values)
    test = select_samples(data, data.series == "2")
    held_out = build_held_out(data, test, transform=transform)
    np.testing.assert_allclose(held_out.values, held_out.training.values[8:], atol=1e-9)
    np.testing.assert_allclose(held_out.invert_transform(held_out.values), test.values)
    deeper = build_held_out(data, replace(test, values=3 * test.values), transform=transform)
    assert np.allclose(deeper.values, held_out.values) == (transform == "counts")


def test_kinetic_forecasts_beat_the_baselines_on_linked_genes_and_read_no_later_value(
    kinetic_network,
):
    training, test = (grn.TimeCourse.from_frame(simulate_relaxation(seed)[0]) for seed in (0, 1))
    test = select_samples(test, test.series == "b")
    test = replace(test, series=np.full(len(test.times), "new"))
    test.values[test.times == 450, test.genes.index("R1")] = np.nan
    options = {"inputs": ["light"], "knockouts": {"c": "fast"}, "gaps": "keep"}
    idata = kinetic_network.source

    def forecast_all(test):
        held_out = build_held_out(training, test, **options)
        own = forecast_own_dynamics(held_out)
        kinetic = forecast_kinetic(idata, held_out, own, thin_draws(get_draws(idata), 8))
        return held_out, (forecast_last_value(held_out), own, kinetic)

    held_out, forecasts = forecast_all(test)
    last, own, kinetic = (compute_rmse(held_out, x, ["fast", "repressed"]) for x in forecasts)
    assert kinetic < 0.6 * min(own, last)
    last, own, kinetic = (compute_rmse(held_out, x, ["lit"]) for x in forecasts)
    assert max(own, kinetic) < 0.7 * last

    is_changed = (test.times >= 480)[:, None] & (np.array(test.genes) != "light")
    changed = forecast_all(replace(test, values=test.values + 5 * is_changed))[1]
    points = (held_out.times > 0) & (held_out.times <= 480)
    for before, after in zip(np.array(forecasts), np.array(changed), strict=True):
        np.testing.assert_allclose(after[:, points], before[:, points], atol=1e-5)
        assert not np.allclose(after[0, held_out.times == 510], before[0, held_out.times == 510])


def test_linear_forecasts_equal_the_posterior_mean_equation(simulation, idata):
    test = select_samples(simulation.data, simulation.data.series == "1")
    held_out, draws = build_held_out(simulation.data, test), get_draws(idata)
    forecast = forecast_autoregressive(idata, held_out, draws)
    means = draws[["intercept", "self_coefficient"]].mean(("chain", "draw"))
    matrix = grn.link_traces(idata)["posterior"]["coefficient"].mean(("chain", "draw")).to_numpy()
    matrix = matrix + np.diag(means["self_coefficient"])
    expected = held_out.values[:-1] @ matrix.T + means["intercept"].to_numpy()
    np.testing.assert_allclose(forecast.mean[1:], expected, atol=1e-4)
