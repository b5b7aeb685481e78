"""Response curves, effects and predictions, on data with a U-shaped and a falling response."""

from functools import cache

import arviz as az
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import grn_jax as grn
from benchmarks.common import PAIR
from tests.examples import sample, thorough

SPLINES = ["pspline", thorough("group-lasso"), thorough("group-lasso-flat")]
EXACT = ["linear", "lasso", *SPLINES]


def table():
    rng = np.random.default_rng(0)
    noise = 0.3 * rng.normal(size=(2, 90))
    drive = pd.Series(rng.permutation(np.linspace(-2, 2, 90)))
    before = drive.shift(fill_value=0)
    frame = pd.DataFrame({"time": range(90), "drive": 10 + 3 * drive, "other": rng.normal(size=90)})
    return frame.assign(u=before**2 + noise[0], falls=50 - 20 * (np.tanh(before) + noise[1]))


@cache
def fitted(model):
    return sample(table(), model, chains=4, draws=500)


def link(model, target):
    return grn.edge_table(fitted(model)).set_index(PAIR).loc["drive", target]


@pytest.mark.parametrize("model", SPLINES)
def test_splines_find_the_u_that_linear_misses(model):
    assert link(model, "u")["probability"] > 0.95
    assert link("linear", "u")["probability"] < 0.1
    signs = grn.correct_interference(fitted(model)).edges.set_index(PAIR)["sign"]
    assert (signs["drive", "u"], signs["drive", "falls"]) == (0, -1)
    curve = grn.response_curve(fitted(model), "drive", "u")
    truth = ((curve["expression"] - 10) / 3) ** 2 - np.mean(np.linspace(-2, 2, 90) ** 2)
    assert (curve["response"] - truth).abs().mean() < 0.12
    assert truth.between(curve["low"], curve["high"]).mean() > 0.7
    assert (curve["high"] - curve["low"]).median() < 0.5


@pytest.mark.parametrize("model", EXACT)
def test_the_effect_is_the_mean_slope(model):
    frame = table()
    slope = np.corrcoef(frame["drive"][:-1], frame["falls"][1:])[0, 1]
    assert link(model, "falls")["effect"] == pytest.approx(slope, abs=0.04)
    curve = grn.response_curve(fitted(model), "drive", "falls", points=90)
    in_units = slope * frame["falls"].std() / frame["drive"].std()
    assert np.polyfit(curve["expression"], curve["response"], 1)[0] == pytest.approx(
        in_units, rel=0.06
    )


def test_curves_of_self_terms_and_of_links_without_draws():
    assert grn.response_curve(fitted("pspline"), "u", "u").attrs["draws"] == 2000
    with pytest.raises(grn.InputError, match="No stored draw"):
        grn.response_curve(fitted("lasso"), "u", "u")


def test_a_spline_result_survives_netcdf_and_has_dense_traces(tmp_path):
    grn.save(grn.with_predictions(fitted("pspline"), draws=2000), tmp_path / "p.nc")
    again = grn.load(tmp_path / "p.nc")
    curves = (grn.response_curve(idata, "drive", "u") for idata in (again, fitted("pspline")))
    pd.testing.assert_frame_equal(*curves)
    assert grn.link_traces(again, "u", "drive")["posterior"]["coefficient"].shape == (
        4,
        500,
        1,
        1,
        12,
    )


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_loo_prefers_a_spline():
    models = {name: grn.with_predictions(fitted(name)) for name in ("linear", "pspline")}
    assert az.loo(models["linear"]) is not None
    assert az.compare(models).index[0] == "pspline"


def test_the_log_likelihood_follows_the_model_on_uneven_times():
    frame = table()[:30]
    frame = frame.assign(
        time=np.cumsum(np.resize([1, 1, 0.5, 2], 30)), falls=frame["falls"].drop(7)
    )
    idata = grn.with_predictions(sample(frame, chains=2, draws=300), "falls")
    draw = idata["posterior"].isel(chain=1, draw=5).sel(target="falls")
    links = grn.link_traces(idata, "falls")["posterior"]["coefficient"][1, 5, 0].to_numpy()
    values = idata["constant_data"]["standardised"].to_numpy()
    before, after, step = values[:-1, 3], values[1:, 3], np.diff(frame["time"])
    one_step = (
        float(draw["intercept"]) + float(draw["self_coefficient"]) * before + values[:-1] @ links
    )
    law = stats.norm(
        before + step * (one_step - before), np.sqrt(step / float(draw["noise_precision"]))
    )
    expected = np.delete(law.logpdf(after), 6) - np.log(frame["falls"].std())
    np.testing.assert_allclose(idata["log_likelihood"]["response"][1, 5], expected, atol=1e-4)


@pytest.mark.parametrize("model", EXACT)
def test_predictive_intervals_cover_the_observations(model):
    idata = grn.with_predictions(fitted(model), ["falls", "other"], draws=1000)
    low, high = idata["posterior_predictive"]["response"].quantile([0.1, 0.9], ("chain", "draw"))
    observed = idata["observed_data"]["response"]
    assert 0.7 < ((low < observed) & (observed < high)).mean() < 0.9
    assert (high - low)[:89].mean() < 1.3 * table()["falls"].std()
