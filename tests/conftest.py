import os
import shutil
import tempfile

import jax
import pytest

import grn_jax as grn
from benchmarks.common import ROOT, SHARED
from grn_jax.backend import layout
from tests.examples import ODD_NAMES, renamed, simulate_relaxation


def pytest_configure(config):
    """Workers and commands share compiled programs, and leave the user's cache alone."""
    os.environ["PYTHONPATH"] = str(ROOT)
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        cache = tempfile.TemporaryDirectory()
        config.add_cleanup(cache.cleanup)
        os.environ["JAX_COMPILATION_CACHE_DIR"] = cache.name
        jax.config.update("jax_compilation_cache_dir", cache.name)
        os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.1"
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip(f"The public data are not at {SHARED}; set GRN_JAX_SHARED.")
    return SHARED


@pytest.fixture(scope="session")
def simulation():
    return grn.simulate(genes=8, regulators=4, seed=1)


@pytest.fixture(scope="session")
def idata(simulation):
    return grn.sample(simulation.data, "linear", chains=4, draws=300, progress=False)


@pytest.fixture(scope="session")
def network(idata):
    return grn.correct_interference(idata)


@pytest.fixture(scope="session")
def kinetic_run(tmp_path_factory):
    """The directory of a run of the default model on ``simulate_relaxation``."""
    directory = tmp_path_factory.mktemp("kinetic_run")
    grn.infer(
        simulate_relaxation()[0],
        out=directory,
        regulators=["R1", "R2", "R3"],
        inputs=["light"],
        knockouts={"c": "fast"},
        force_on=[("R2", "pulsed")],
        chains=2,
        warmup=80,
        draws=200,
        progress=False,
    )
    return directory


@pytest.fixture(scope="session")
def kinetic_network(kinetic_run):
    return grn.load(kinetic_run)


@pytest.fixture(scope="session")
def odd_network(idata):
    return grn.correct_interference(renamed(idata, ODD_NAMES))


@pytest.fixture(scope="session")
def released_runs(tmp_path_factory):
    """From version 0.2.1, on simulated data: a run for each preset, a file for each transform."""
    directory = tmp_path_factory.mktemp("released_runs")
    shutil.unpack_archive(ROOT / "tests/stored/runs_0.2.1.tar.xz", directory, filter="data")
    return directory


@pytest.fixture
def vectorized_layout(monkeypatch):
    """The layout of a GPU, on whichever device is present."""
    monkeypatch.setattr(layout, "is_vectorized_on", lambda _: True)
