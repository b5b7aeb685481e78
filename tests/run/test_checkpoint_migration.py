"""Checkpoints that version 0.2.1 wrote, for every preset of that version."""

import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import grn_jax as grn
from grn_jax.posterior.containers import get_draws
from grn_jax.posterior.provenance import get_run_record
from tests.examples import probabilities, simulate_relaxation, thorough

STORED = Path(__file__).parents[1] / "stored"
TABLE = pd.DataFrame(np.arange(60).reshape(15, 4) ** 2 % 17 / 4, columns=[*"abcd"]).assign(
    time=range(15)
)
OPTIONS = {"chains": 2, "warmup": 24, "force_on": [("a", "c")], "progress": False}

pytestmark = pytest.mark.filterwarnings("ignore:With under 100 draws")


def resume(name, directory, draws):
    shutil.copy(STORED / "checkpoints_1" / f"{name}.npz", directory / "checkpoint.npz")
    return grn.infer(
        TABLE, name.split(".")[0], out=directory, resume=True, draws=draws, **OPTIONS
    ).idata


def read_stored(name):
    with np.load(STORED / "checkpoints_1" / f"{name}.npz") as stored:
        return dict(stored)


@pytest.mark.parametrize(
    "model", sorted(x.stem for x in STORED.glob("checkpoints_1/*") if "." not in x.stem)
)
def test_a_finished_run_gives_its_stored_result(model, tmp_path):
    idata, stored = resume(model, tmp_path, draws=4), read_stored(model)
    expected = stored["averages.1"].mean(0) / 4
    expected[2, 0] = 1
    np.testing.assert_allclose(probabilities(idata), expected, atol=1e-6)
    noise = np.concatenate([stored[f"trace.{index}"] for index in range(5, 33, 8)], 1)
    np.testing.assert_array_equal(idata["posterior"]["noise_precision"], noise)
    assert (get_draws(idata)["parents"][:, :, 2] == 0).any("slot").all()


@pytest.mark.parametrize(
    "name",
    [
        *("linear", "group-lasso", "group-lasso.warmup", "latent", "latent.warmup"),
        *map(thorough, ("linear.warmup", "pspline", "lasso", "group-lasso-flat")),
        *map(thorough, ("linear-gaussian", "linear-student")),
    ],
)
def test_a_stored_run_goes_on_to_the_posterior_of_a_new_one(name, tmp_path):
    resumed = resume(name, tmp_path, draws=600)
    new = grn.sample(TABLE, name.split(".")[0], draws=600, **OPTIONS)
    assert resumed["posterior"].sweeps == 600
    assert np.abs(probabilities(resumed) - probabilities(new)).mean() < 0.04
    if "warmup" not in name:
        np.testing.assert_array_equal(
            resumed["posterior"]["noise_precision"][:, :1], read_stored(name)["trace.5"]
        )


def test_a_checkpoint_of_version_0_2_0_resumes(tmp_path):
    shutil.copy(STORED / "checkpoint_1.npz", tmp_path / "checkpoint.npz")
    with np.load(tmp_path / "checkpoint.npz") as stored:
        rates = np.concatenate([stored[f"trace.{index}"] for index in range(7, 64, 8)], 1)[..., 0]
    network = grn.infer(
        TABLE, "linear", out=tmp_path, resume=True, chains=4, draws=120, progress=False
    )
    assert network.idata["posterior"].sweeps == 120
    np.testing.assert_array_equal(network.idata["posterior"]["rho"][:, :8], rates)


@pytest.mark.filterwarnings("ignore::grn_jax.InferenceWarning")
@pytest.mark.parametrize(
    ("name", "model", "transform"),
    [("counts", "linear", "auto"), ("log", "linear", "log"), thorough("latent", "latent", "auto")],
)
def test_a_run_resumes_on_the_values_that_it_began_with(name, model, transform, tmp_path):
    """The table has a short step, jittered replicates and a slow series. Version 0.2.1 wrote each
    checkpoint, and beside it the arrays that it had prepared."""
    source = STORED / "rules_0.2"
    shutil.copy(source / f"{name}.npz", tmp_path / "checkpoint.npz")
    options = {"transform": transform, "keep": 4, "chains": 2, "warmup": 24, "progress": False}
    infer = partial(grn.infer, source / "counts.csv", model, out=tmp_path, **options)
    with np.load(source / f"{name}.prepared.npz") as file:
        expected = dict(file)
    # The second call reads the checkpoint of format 2 that the first one wrote.
    for draws in 8, 12:
        idata = infer(resume=True, draws=draws).idata
        constant = idata["constant_data"]
        assert idata["posterior"].sweeps == draws
        assert idata["posterior"].transform == expected["transform"]
        np.testing.assert_array_equal(constant["target"], expected["genes"])
        np.testing.assert_allclose(constant["standardised"], expected["values"], atol=1e-12)
        np.testing.assert_allclose(
            constant["standardised_samples"], expected["samples"], atol=1e-12
        )
        np.testing.assert_allclose(constant["step"][expected["starts"]], expected["steps"])
    assert infer(overwrite=True, draws=4).idata["constant_data"]["step"].min() >= 0.1


@pytest.mark.filterwarnings("ignore::grn_jax.InferenceWarning")
def test_a_run_that_ignored_its_sheets_steady_states_resumes_without_them(kinetic_run, tmp_path):
    shutil.copy(kinetic_run / "checkpoint.npz", tmp_path)
    data = grn.TimeCourse.from_frame(simulate_relaxation()[0])
    data = replace(data, steady_states=pd.DataFrame(data.values[:10], columns=data.genes))
    options = get_run_record(kinetic_run)["options"]
    resumed = grn.infer(data, out=tmp_path, resume=True, progress=False, **options)
    np.testing.assert_array_equal(
        probabilities(resumed.idata), probabilities(grn.load(kinetic_run).idata)
    )
