"""Writing a network or a simulation into a run directory."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import pandas as pd

from grn_jax.data.simulation import Simulation
from grn_jax.errors import InputError
from grn_jax.files import check_writable, compute_checksum, refuse_existing, replacing
from grn_jax.files.names import (
    ACTIVITIES_FILE,
    CHECKPOINT_FILE,
    HALF_LIVES_FILE,
    HUBS_FILE,
    METHODS_FILE,
    POSTERIOR_FILE,
    REPORT_FILE,
    SIMULATION_FILES,
    TABLE_FILES,
)
from grn_jax.files.run_directory import RunDirectory
from grn_jax.interference.network import Network, check_threshold
from grn_jax.interference.storage import describe_result, save
from grn_jax.interference.tables import write_table
from grn_jax.output.analyses import read_analyses
from grn_jax.output.failures import warn_on_failure
from grn_jax.output.methods import describe_methods
from grn_jax.output.report.analyses import Analyses
from grn_jax.output.report.page import write_page, write_report
from grn_jax.output.selection import choose_links
from grn_jax.posterior.activities import activity_table
from grn_jax.posterior.containers import as_inference_data, list_activity_regulators
from grn_jax.posterior.half_lives import half_life_table, has_half_lives
from grn_jax.posterior.hubs import hub_table
from grn_jax.posterior.provenance import get_run_record


def write_run(network: Network, directory: RunDirectory, checkpoint: Path) -> None:
    """Replace the result in a locked directory with that of the run of ``checkpoint``."""
    staging = directory.create_staging(checkpoint)
    save(network.source, staging / POSTERIOR_FILE)
    keep = [CHECKPOINT_FILE] if checkpoint.parent == directory.path else []
    _commit_network(network, directory, staging, keep)


def correct_run(
    source: Path, destination: Path, threshold: float, fdr: float | None, overwrite: bool
) -> Network:
    """Select the links of the run in ``source`` again, and write it into ``destination``."""
    check_threshold(threshold)
    posterior = RunDirectory(source).locate(POSTERIOR_FILE)
    if not posterior.is_file():
        raise InputError(f"{posterior} does not exist. Name a directory that infer wrote.")
    directory, in_place = RunDirectory(destination), source.resolve() == destination.resolve()
    directory.check_replaceable(overwrite or in_place, [] if in_place else [posterior])
    with directory.lock():
        directory.check_replaceable(overwrite or in_place)
        staging = directory.create_staging()
        posterior = RunDirectory(source).locate(POSTERIOR_FILE)
        if not in_place:
            with replacing(staging / POSTERIOR_FILE, overwrite=True) as temporary:
                shutil.copyfile(posterior, temporary)
            # The copy is read, since another command may replace the original meanwhile.
            posterior = staging / POSTERIOR_FILE
        network = choose_links(as_inference_data(posterior), threshold, fdr)
        keep = [POSTERIOR_FILE, CHECKPOINT_FILE] if in_place else []
        _commit_network(network, directory, staging, keep)
    return network


def write_simulation(simulation: Simulation, path: Path, overwrite: bool) -> None:
    """Write the simulation's files. A run in that directory no longer matches, and is removed."""
    directory = RunDirectory(path)
    check_writable(path, SIMULATION_FILES)
    with directory.lock():
        if directory.holds_result():
            directory.check_replaceable(overwrite)
        refuse_existing([] if overwrite else [path / name for name in SIMULATION_FILES])
        staging = directory.create_staging()
        expression, gold, regulators = (staging / name for name in SIMULATION_FILES)
        write_table(simulation.data.to_frame(), expression)
        write_table(simulation.network, gold, header=False)
        write_table(pd.DataFrame(simulation.regulators), regulators, header=False)
        directory.commit_without_result(staging, SIMULATION_FILES)


def _commit_network(
    network: Network, directory: RunDirectory, staging: Path, keep: Sequence[str]
) -> None:
    for table, name in TABLE_FILES.items():
        write_table(getattr(network, table), staging / name)
    analyses = _read_retained_analyses(directory, staging / POSTERIOR_FILE)
    for name, write in (
        (HUBS_FILE, _write_hubs),
        (HALF_LIVES_FILE, _write_half_lives),
        (ACTIVITIES_FILE, _write_activities),
        (METHODS_FILE, _write_methods),
        (REPORT_FILE, partial(write_page, analyses=analyses) if analyses else write_report),
    ):
        with warn_on_failure(name):
            write(network, staging / name)
    metadata = describe_result(network) | {"run": get_run_record(network)}
    directory.commit_result(staging, metadata, keep)


def _read_retained_analyses(directory: RunDirectory, staged_posterior: Path) -> Analyses:
    """Return the directory's analyses, unless ``staged_posterior`` replaces their posterior."""
    with suppress(InputError):  # a damaged manifest is about to be replaced
        manifest, analyses = directory.read_manifest(), read_analyses(directory.path)
        if manifest and analyses:
            checksum = manifest["files"][POSTERIOR_FILE]
            if not staged_posterior.exists() or compute_checksum(staged_posterior) == checksum:
                return analyses
    return {}


def _write_hubs(network: Network, path: Path) -> None:
    write_table(hub_table(network), path)


def _write_half_lives(network: Network, path: Path) -> None:
    if has_half_lives(network):
        write_table(half_life_table(network), path)


def _write_activities(network: Network, path: Path) -> None:
    if len(list_activity_regulators(network)):
        write_table(activity_table(network), path)


def _write_methods(network: Network, path: Path) -> None:
    with replacing(path, overwrite=True) as temporary:
        temporary.write_text(f"{describe_methods(network)}\n", "utf-8", newline="\n")
