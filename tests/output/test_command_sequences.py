"""Random sequences of commands, with kills and failed writes at random file operations."""

import errno
import itertools
import os
import random
import shutil
from contextlib import suppress
from functools import partial

import pytest

import grn_jax as grn
from grn_jax.cli import results as commands
from grn_jax.files.names import EXPORT_FILES, RESULT_FILES
from grn_jax.files.run_directory import RunDirectory
from grn_jax.files.transaction import commit_files, complete_commit, locate_file
from grn_jax.output.directories import write_simulation
from grn_jax.posterior.provenance import get_run_record
from tests.examples import thorough
from tests.output.test_run_directory import infer, read_files

SEEDS, THRESHOLDS = (0, 1), (0.55, 0.3)
EXPORT_FORMATS = "sif", "dream"
pytestmark = pytest.mark.usefixtures("short_report")


class Killed(BaseException):
    pass


def inject_fault(patch, kind, index):
    """Fail the operation ``index``. After a kill all later ones fail too, so no clean-up runs."""
    calls = []

    def call(operation, *args, **kwargs):
        calls.append(operation)
        if kind == "kill" and len(calls) > index:
            raise Killed
        if kind == "error" and len(calls) == index + 1:
            raise OSError(errno.ENOSPC, "No space left on device")
        return operation(*args, **kwargs)

    for name in "fsync", "replace", "rename", "unlink", "rmdir":
        patch.setattr(os, name, partial(call, getattr(os, name)))


def write_references(root):
    """Return the files of each (seed, threshold), from commands without a fault."""
    references = {}
    for seed in SEEDS:
        directory = root / str(seed)
        infer(directory, seed=seed)
        for threshold in THRESHOLDS:
            commands.correct(directory, threshold)
            for format in EXPORT_FORMATS:
                commands.export(directory, format, overwrite=True)
            references[seed, threshold] = read_files(directory)
    return references


def identify_result(directory, references):
    """Return the (seed, threshold) of the directory's result, after checking that it is whole."""
    names = {*RESULT_FILES, *EXPORT_FILES.values()} - {"posterior.nc"}
    visible = {name: content for name, content in read_files(directory).items() if name in names}
    assert any(visible.items() <= files.items() for files in references.values())
    # The model linear has no half-lives and no activities.
    paths = {name: RunDirectory(directory).locate(name) for name in RESULT_FILES}
    assert not paths.pop("half_lives.tsv").exists()
    assert not paths.pop("activities.tsv").exists()
    if not any(path.exists() for path in paths.values()):
        return None
    network = grn.load(directory)
    identity = get_run_record(network)["options"]["seed"], network.threshold
    for name in names.intersection(paths):
        assert paths[name].read_bytes() == references[identity][name]
    return identity


def check_checkpoints(directory, copy, identity, references):
    """A checkpoint in the directory resumes, and belongs to the result beside it."""
    if not RunDirectory(directory).locate("checkpoint.npz").exists():
        return
    for seed in identity[:1] if identity else SEEDS:
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(directory, copy)
        with suppress(grn.InputError):
            assert get_run_record(infer(copy, seed=seed, resume=True))["resumed"]
            assert identify_result(copy, references) == (seed, THRESHOLDS[0])
            return
    pytest.fail("The checkpoint does not resume.")


@pytest.mark.parametrize(
    ("sequence_seed", "step_count"), [(0, 8), thorough(1, 40), thorough(2, 40)]
)
def test_the_directory_always_holds_one_result(
    sequence_seed, step_count, tmp_path, monkeypatch, simulation
):
    references, rng = write_references(tmp_path), random.Random(sequence_seed)
    directory, identity, fault_count = tmp_path / "run", None, 0
    directory.mkdir()
    (directory / "notes.txt").write_text("kept")
    for _ in range(step_count):
        seed, threshold = rng.choice(SEEDS), rng.choice(THRESHOLDS)
        source, format = tmp_path / str(seed), rng.choice(EXPORT_FORMATS)
        run = partial(infer, directory, seed=seed, threshold=threshold)
        outcomes = [
            (partial(run, overwrite=True), (seed, threshold)),
            (partial(run, resume=True), (seed, threshold)),
            (
                partial(commands.correct, directory, threshold),
                identity and (identity[0], threshold),
            ),
            (
                partial(commands.correct, source, threshold, None, directory, True),
                (seed, threshold),
            ),
            (partial(commands.export, directory, format, overwrite=True), identity),
            (partial(write_simulation, simulation, directory, True), None),
        ]
        ((command, expected),) = rng.choices(outcomes, [4, 3, 2, 2, 3, 1])
        allowed = {expected}
        with monkeypatch.context() as patch:
            inject_fault(patch, rng.choice(["kill", "kill", "error", None]), rng.randrange(60))
            try:
                command()
            except grn.InputError:
                allowed = {identity}
            except (Killed, OSError):
                allowed, fault_count = {identity, expected}, fault_count + 1
        identity = identify_result(directory, references)
        assert identity in allowed
        assert (directory / "notes.txt").read_text() == "kept"
        check_checkpoints(directory, tmp_path / "copy", identity, references)
    assert fault_count >= step_count // 5


def test_a_commit_is_atomic_at_every_operation(tmp_path, monkeypatch):
    old = {"a": b"old", "b": b"old", "removed": b"old", "edited": b"old"}
    new = {"a": b"new", "b": b"new"}
    for index in itertools.count():
        directory = tmp_path / str(index)
        (directory / "staging").mkdir(parents=True)
        for parent, files in (directory, old), (directory / "staging", new):
            for name, content in files.items():
                (parent / name).write_bytes(content)
        with monkeypatch.context() as patch, suppress(Killed):
            inject_fault(patch, "kill", index)
            commit_files(directory / "staging", list(new), ["removed", "edited"], ["edited"])
            break
        assert len(set(read_files(directory).values())) <= 1
        paths = {name: locate_file(directory, name) for name in old}
        committed = {name: path.read_bytes() for name, path in paths.items() if path.exists()}
        assert committed in (old, new)
        complete_commit(directory)
        assert read_files(directory) == committed
        assert len(list(directory.glob("outdated/*/edited"))) == (committed == new)
    assert index > 10
