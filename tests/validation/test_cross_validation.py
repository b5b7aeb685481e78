"""The folds, the scores, and ``cross_validate`` from its input to its files."""

import numpy as np
import pandas as pd
import pytest

import grn_jax as grn
from benchmarks.uncoupled import FAMILIES, uncoupled
from grn_jax.cli import results as commands
from grn_jax.cli import validation
from grn_jax.files.names import CROSS_VALIDATION_FILE
from grn_jax.output import directories
from grn_jax.output.analyses import read_analyses
from grn_jax.validation.folds import split_folds
from grn_jax.validation.scores import summarize_errors
from tests.examples import simulate_relaxation, write_run_directory

QUICK = {"models": "linear", "folds": 2, "warmup": 100, "progress": False}


def list_points(data, mask=slice(None)):
    return set(zip(data.series[mask], data.times[mask], strict=True))


@pytest.mark.parametrize("mode", ["series", "times"])
def test_each_point_is_held_out_once_with_all_its_replicates(mode):
    data = grn.simulate(genes=4, series=6, times=15, replicates=2).data
    folds = split_folds(data, mode, 3)
    held_out = [list_points(fold.test, fold.is_held_out) for fold in folds]
    expected = list_points(data, data.times >= (0 if mode == "series" else 9))
    assert set.union(*held_out) == expected
    assert list(map(len, held_out)) == [len(expected) / 3] * 3
    for fold, points in zip(folds, held_out, strict=True):
        assert not points & list_points(fold.training)
        assert mode == "series" or fold.training.times.max() < min(time for _, time in points)


def test_a_sample_that_two_series_share_is_not_scored():
    data = grn.simulate(genes=4, series=2, times=8).data
    data.values[8:10] = data.values[:2]
    for fold in split_folds(data, "series", 2):
        assert list(fold.test.times[~fold.is_held_out]) == [0, 1]


def test_the_standard_error_of_the_gain_matches_its_spread():
    rng, rows = np.random.default_rng(0), []
    index = pd.MultiIndex.from_product(
        [range(12), range(4), range(15)], names=["series", "time", "gene"]
    )
    series, genes = (index.get_level_values(name) for name in ("series", "gene"))
    for _ in range(40):
        scale = np.exp(0.2 * rng.normal(size=12)[series] + 0.2 * rng.normal(size=15)[genes])
        noise = rng.normal(size=len(index))
        errors = pd.DataFrame(
            {"last value": 2 * noise, "own dynamics": noise, "x": 0.7 * scale * noise}, index
        )
        table = pd.concat({"error": errors, "covers": errors.abs() < 1}, axis=1)
        rows.append(summarize_errors([table], pd.Series(np.ones(15))).iloc[-1])
    table = pd.DataFrame(rows)
    assert table["gain"].mean() == pytest.approx(1 - 0.49 * np.exp(0.16), abs=0.04)
    assert table["gain_se"].mean() == pytest.approx(table["gain"].std(), rel=0.3)


def test_the_command_adds_a_table_that_stays_with_the_posterior(
    simulation, network, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr(directories, "write_report", lambda _, path: path.write_text("report"))
    run, source = write_run_directory(network, tmp_path / "run"), tmp_path / "data.parquet"
    simulation.data.to_frame().to_parquet(source)
    validation.cross_validate([source], ["linear"], folds=2, warmup=100, out=run, quiet=True)
    assert "The links of linear lower the squared error" in capsys.readouterr().out
    table = read_analyses(run)[CROSS_VALIDATION_FILE]
    assert list(table["model"]) == ["linear", "own dynamics", "last value"]
    assert list(table["verdict"]) == ["gain", "baseline", "baseline"]
    assert table["coverage"].between(0.83, 0.96).all()
    assert table["value_count"][0] == 8 * 3 * 24

    with pytest.raises(grn.InputError, match="already exists"):
        grn.cross_validate(source, out=run, **QUICK)
    with pytest.raises(grn.InputError, match="a run of other data"):
        grn.cross_validate(grn.simulate(genes=8).data, out=run, overwrite=True, **QUICK)
    commands.correct(run, threshold=0.99)
    pd.testing.assert_frame_equal(read_analyses(run)[CROSS_VALIDATION_FILE], table)
    with pytest.warns(grn.InferenceWarning, match="outdated"):
        grn.infer(source, "linear", out=run, chains=4, draws=100, overwrite=True, progress=False)
    assert not read_analyses(run)
    assert [path.name for path in run.glob("outdated/*/*")] == [CROSS_VALIDATION_FILE]


def test_unrelated_genes_show_no_gain():
    data = uncoupled("random_walks", 0, genes=8, times=40)
    table = grn.cross_validate(data, transform="none", **QUICK).set_index("model")
    assert list(table.loc["linear", ["verdict", "held_out"]]) == ["no gain", "times"]
    changes = np.diff(data.values, axis=0)[23:] / data.values.std(0, ddof=1)
    assert table.loc["last value", "rmse"] == pytest.approx(np.sqrt(np.mean(changes**2)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "linera"}, "Unknown model"),
        ({"models": []}, "must hold a model"),
        ({"models": {"last value": "linear"}}, "no label among"),
        ({"models": [grn.Model(self_term=False), grn.Model(intercept_scale=1)]}, "named 'custom'"),
        ({"hold_out": "genes"}, "Unknown hold_out"),
        ({"hold_out": "series"}, "at least 2 series"),
        ({"folds": 0}, "folds must be"),
        ({"level": 90}, "level must lie"),
        ({}, "over 6 times"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(grn.InputError, match=message):
        grn.cross_validate(uncoupled("white_noise", 0, genes=4, times=6), **options)


@pytest.mark.thorough
@pytest.mark.parametrize("model", list(grn.models.PRESETS))
def test_every_model_gains_on_an_autoregression(model):
    data = grn.simulate(genes=8, regulators=4, series=4, replicates=2, seed=1).data
    data.values[::17, 5] = np.nan
    row = grn.cross_validate(data, model, folds=2, progress=False).set_index("model").loc[model]
    assert row["rmse"] < 0.95 * row["rmse_without_links"]
    assert 0.8 < row["coverage"] < 0.97


@pytest.mark.thorough
@pytest.mark.filterwarnings("ignore::grn_jax.InferenceWarning")
@pytest.mark.parametrize("family", FAMILIES)
def test_the_default_model_shows_no_gain_among_unrelated_genes(family):
    table = grn.cross_validate(uncoupled(family, 0, genes=40, times=24), progress=False)
    assert "gain" not in set(table["verdict"])


@pytest.mark.thorough
def test_folds_take_inputs_knockouts_steady_states_and_a_prior_network():
    table, truth = simulate_relaxation()
    steady_states = truth.drop(columns=["series", "time"]).iloc[::9]
    known = [("R1", "slow"), ("R1", "fast"), ("R2", "repressed"), ("R2", "pulsed")]
    result = grn.cross_validate(
        table,
        inputs=["light"],
        knockouts={"c": "fast"},
        regulators=iter(["R1", "R2", "R3"]),
        steady_states=steady_states,
        prior_network=known,
        progress=False,
    )
    # The baseline's autoregression suits these sums of sines, so a gain over it is not expected.
    row = result.set_index("model").loc["kinetic"]
    assert row["rmse"] < min(
        row["rmse_without_links"], result.set_index("model")["rmse"]["last value"]
    )
    assert row["value_count"] == 9 * 3 * 27 - 27 - 3 * 2
