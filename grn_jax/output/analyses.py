"""The tables that later commands add to a run directory, and so to its report."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from grn_jax.data.cells import FilePath
from grn_jax.data.time_course import TimeCourse
from grn_jax.errors import InputError
from grn_jax.files import check_writable, refuse_existing
from grn_jax.files.names import ANALYSIS_FILES, EXPERIMENTS_FILE, KNOCKOUTS_FILE, REPORT_FILE
from grn_jax.files.run_directory import RunDirectory, check_output_file
from grn_jax.interference.network import Network
from grn_jax.interference.storage import compute_result_id, load
from grn_jax.interference.tables import read_table, write_table
from grn_jax.output.failures import warn_on_failure
from grn_jax.output.report.analyses import Analyses, collect_analyses
from grn_jax.output.report.page import write_page
from grn_jax.posterior.containers import group


def check_analysis_output(
    path: FilePath, name: str, data: TimeCourse, overwrite: bool, inputs: Iterable[Path]
) -> None:
    """Fail before the work if the table ``name`` of ``data`` cannot be written into ``path``."""
    directory = RunDirectory(path)
    check_writable(directory.path, [name])
    check_output_file(directory.path / name, overwrite, inputs)
    _check_same_data(directory, data)


def write_analysis(
    table: pd.DataFrame, path: FilePath, name: str, data: TimeCourse, overwrite: bool
) -> None:
    """Write the table. If the directory holds a run of ``data``, its report gets the table."""
    directory = RunDirectory(path)
    with directory.lock():
        refuse_existing([] if overwrite else [directory.path / name])
        manifest = directory.read_manifest()
        # Another run may have replaced the result during the analysis.
        if manifest is None or not _has_same_data(directory, data):
            write_table(table, directory.path / name)
            return
        _commit_analyses(directory, {name: table})


def check_experiment_output(path: Path, overwrite: bool) -> None:
    """Fail unless ``path`` is a run directory that can take the files of ``write_experiments``.

    Without ``overwrite``, these replace only the unedited files of an earlier ranking.
    """
    directory, names = RunDirectory(path), (EXPERIMENTS_FILE, KNOCKOUTS_FILE)
    if not (path.is_dir() and directory.read_manifest()):
        raise InputError(f"--report needs a directory that infer or correct wrote, not {path}.")
    check_writable(path, [*names, REPORT_FILE])
    if not overwrite:
        refuse_existing(path / name for name in names if not directory.find_analysis(name))


def write_experiments(network: Network, ranking: pd.DataFrame, path: Path, overwrite: bool) -> None:
    """Add ``ranking`` and the predictions of its first knockouts to the run of ``network``."""
    analyses, directory = collect_analyses(network, experiments=ranking), RunDirectory(path)
    with directory.lock():
        check_experiment_output(path, overwrite)
        if (directory.read_manifest() or {}).get("result_id") != compute_result_id(network):
            raise InputError(f"Another run replaced the one in {path}. Run this command again.")
        _commit_analyses(directory, analyses)


def read_analyses(path: FilePath) -> dict[str, pd.DataFrame]:
    """Return the tables of the run in ``path``, by their names in ``ANALYSIS_FILES``."""
    paths = {name: RunDirectory(path).find_analysis(name) for name in ANALYSIS_FILES}
    return {name: read_table(path, {}) for name, path in paths.items() if path}


def _commit_analyses(directory: RunDirectory, analyses: Analyses) -> None:
    """The tables are committed first, so that a failure of the report cannot lose them."""

    def commit_file(staging: Path, name: str, section: str) -> None:
        manifest = directory.read_manifest()
        assert manifest is not None
        directory.commit_export(staging, name, manifest, section)

    for name, table in analyses.items():
        staging = directory.create_staging()
        write_table(table, staging / name)
        commit_file(staging, name, "analyses")
    with warn_on_failure(REPORT_FILE):
        staging = directory.create_staging()
        write_page(load(directory.path), staging / REPORT_FILE, read_analyses(directory.path))
        commit_file(staging, REPORT_FILE, "files")


def _has_same_data(directory: RunDirectory, data: TimeCourse) -> bool:
    """Any further evidence follows the time course's samples."""
    stored = group(directory.path, "observed_data")["expression"][: len(data.times)]
    stored = stored.reindex(gene=list(data.genes))
    return np.array_equal(stored, data.values, equal_nan=True)


def _check_same_data(directory: RunDirectory, data: TimeCourse) -> None:
    if directory.read_manifest() and not _has_same_data(directory, data):
        raise InputError(
            f"{directory.path} holds a run of other data. Read the table with that run's options, "
            "or choose another output directory."
        )
