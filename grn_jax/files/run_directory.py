"""A run directory: one result, the manifest of its files, and its checkpoint."""

import json
import os
import shutil
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from grn_jax.errors import InferenceWarning, InputError, quote_some
from grn_jax.files import check_writable, compute_checksum, refuse_existing, replacing
from grn_jax.files.locking import lock_directory
from grn_jax.files.names import (
    ANALYSIS_FILES,
    CHECKPOINT_FILE,
    EDGES_FILE,
    EXPORT_FILES,
    MANIFEST_FILE,
    POSTERIOR_FILE,
    RESULT_FILES,
    RUN_FILES,
    SUMMARY_FILES,
    TABLE_FILES,
)
from grn_jax.files.transaction import OUTDATED_DIRECTORY, commit_files, complete_commit, locate_file

MANIFEST_FORMAT = 1
_STAGING_DIRECTORY = ".grn-jax.partial"
# The staging directory of a run that replaces another. It also holds that run's checkpoint.
_REPLACEMENT_DIRECTORY = ".grn-jax.replacement"
_CHECKSUM_SECTIONS = "files", "exports", "analyses"

type Manifest = dict[str, Any]


class RunDirectory:
    """Reading needs no lock. The methods that write must be called inside ``lock``."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._replacement = self.path / _REPLACEMENT_DIRECTORY
        self._check_ownership: Callable[[], None]

    def locate(self, name: str) -> Path:
        return locate_file(self.path, name)

    def read_manifest(self) -> Manifest | None:
        """Return None if there is none, as in the directories of versions 0.1 and 0.2."""
        path = self.locate(MANIFEST_FILE)
        if not path.exists():
            return None
        try:
            manifest = json.loads(path.read_bytes())
            if manifest["format"] > MANIFEST_FORMAT:
                raise InputError(f"{path} has format {manifest['format']}. Upgrade grn-jax.")
            manifest = {"analyses": {}} | manifest
            return manifest | {name: dict(manifest[name]) for name in _CHECKSUM_SECTIONS}
        except (json.JSONDecodeError, UnicodeError, KeyError, TypeError) as error:
            raise InputError(
                f"{path} is damaged ({error!r}). Delete it, and run grn-jax correct."
            ) from None

    def verify_file(self, name: str) -> Path:
        """Return the path of a result file, after checking it against the manifest."""
        path, manifest = self.locate(name), self.read_manifest()
        if not path.is_file():
            remedy = "Name a directory that infer wrote."
            if self.locate(POSTERIOR_FILE).exists():
                remedy = "Rewrite the tables with grn-jax correct."
            elif self._find_checkpoints():
                remedy = "The run has not finished: continue it with --resume."
            raise InputError(f"{self.path / name} does not exist. {remedy}")
        if manifest and compute_checksum(path) != manifest["files"].get(name):
            raise InputError(
                f"{path} was truncated or changed: its checksum differs from {MANIFEST_FILE}'s. "
                f"grn-jax correct rewrites the other files from {POSTERIOR_FILE}."
            )
        return path

    def find_analysis(self, name: str) -> Path | None:
        """Return the path of a table of ``ANALYSIS_FILES``, unless it is absent or was edited."""
        path, manifest = self.locate(name), self.read_manifest()
        checksum = manifest and manifest["analyses"].get(name)
        return path if path.is_file() and compute_checksum(path) == checksum else None

    def holds_result(self) -> bool:
        """Without a manifest, two tables identify a result: other programs use these names too."""
        tables = [self.locate(TABLE_FILES[table]) for table in ("edges", "threshold_scan")]
        return self.locate(MANIFEST_FILE).exists() or all(map(Path.exists, tables))

    def holds_run(self) -> bool:
        return (
            bool(self._find_checkpoints())
            or self.holds_result()
            or self.locate(POSTERIOR_FILE).exists()
        )

    def check_replaceable(self, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
        """Fail before the work if a result cannot be written here, or would destroy ``inputs``."""
        check_writable(self.path, RUN_FILES)
        replaced = {self.path.resolve() / name for name in (*RUN_FILES, *self._list_exports())}
        for path in inputs:
            if path.resolve() in replaced:
                raise InputError(
                    f"{path} is an input of this command, and writing into {self.path} would "
                    "destroy it. Copy it elsewhere, or choose another output directory."
                )
        if not overwrite:
            refuse_existing([*map(self.locate, RESULT_FILES), *self._find_checkpoints()])

    def select_checkpoints(
        self, overwrite: bool, resume: bool, inputs: Iterable[Path] = ()
    ) -> tuple[list[Path], bool]:
        """Return the checkpoint paths that a run may use, in order, and whether it resumes.

        A run that replaces another has its own path, until it commits its result.
        """
        existing = self._find_checkpoints()
        if existing and not (resume or overwrite):
            raise InputError(
                f"{self.path} already holds a run. Continue it (--resume, or resume=True), "
                "replace it (--overwrite, or overwrite=True), or choose another directory."
            )
        self.check_replaceable(overwrite or bool(existing), inputs)
        if existing and resume:
            return existing, True
        return [(self._replacement if self.holds_run() else self.path) / CHECKPOINT_FILE], False

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Exclude other writers, and recover from one that was killed."""
        self.path.mkdir(parents=True, exist_ok=True)
        with lock_directory(self.path) as self._check_ownership:
            complete_commit(self.path)
            self._remove_temporary_files()
            self._replacement.mkdir(exist_ok=True)
            try:
                yield
            finally:
                # After a takeover, the temporary files are another process's.
                self._check_ownership()
                self._remove_temporary_files()

    def create_staging(self, checkpoint: Path | None = None) -> Path:
        """Return the directory into which to write the files of a commit."""
        if checkpoint and checkpoint.parent == self._replacement:
            return self._replacement
        (self.path / _STAGING_DIRECTORY).mkdir(exist_ok=True)
        return self.path / _STAGING_DIRECTORY

    def commit_result(
        self, staging: Path, metadata: Mapping[str, Any], keep: Sequence[str] = ()
    ) -> None:
        """Replace the run with the one in ``staging``. The existing files ``keep`` belong to it."""
        paths = {name: (self.path if name in keep else staging) / name for name in RESULT_FILES}
        files = {name: compute_checksum(path) for name, path in paths.items() if path.exists()}
        previous = self._read_previous_manifest()
        exports, analyses = {}, {}
        # An export is a function of the edges alone.
        if previous and previous["files"].get(EDGES_FILE) == files[EDGES_FILE]:
            exports = previous["exports"]
        if previous and previous["files"].get(POSTERIOR_FILE) == files[POSTERIOR_FILE]:
            analyses = previous["analyses"]
        checksums = {"files": files, "exports": exports, "analyses": analyses}
        _write_manifest({"format": MANIFEST_FORMAT, **metadata, **checksums}, staging)
        install = [name for name in RUN_FILES if (staging / name).exists()]
        self._replace_run(staging, install, [*keep, *exports, *analyses])

    def commit_without_result(self, staging: Path, names: Sequence[str]) -> None:
        """Install the files ``names`` from ``staging``, and remove any result."""
        if self.holds_result():
            self._replace_run(staging, names, keep=[])
        else:
            self._check_ownership()
            commit_files(staging, names, [], [])

    def commit_export(
        self, staging: Path, name: str, manifest: Manifest, section: str = "exports"
    ) -> None:
        """Add a file to the result of ``manifest``, as one of its ``exports`` or ``analyses``."""
        checksums = manifest[section] | {name: compute_checksum(staging / name)}
        _write_manifest(manifest | {section: checksums}, staging)
        self._check_ownership()
        commit_files(staging, [name, MANIFEST_FILE], [], [])

    def _replace_run(self, staging: Path, install: Sequence[str], keep: Sequence[str]) -> None:
        previous = self._read_previous_manifest()
        checksums = previous["files"] | previous["exports"] if previous else {}
        exports = [name for name in self._list_exports() if name not in keep]
        summaries = [name for name in SUMMARY_FILES if name in checksums or name in install]
        # Users edit these files, and only an unchanged one is known to hold none of their work.
        archive = [
            name
            for name in (*exports, *summaries)
            if (self.path / name).is_file()
            and compute_checksum(self.path / name) != checksums.get(name)
        ]
        # An analysis takes long to repeat, so it is never deleted.
        analyses = previous["analyses"].keys() - set(keep) if previous else ()
        archive += [x for x in ANALYSIS_FILES if x in analyses and (self.path / x).is_file()]
        owned = [name for name in RUN_FILES if name in summaries or name not in SUMMARY_FILES]
        remove = [name for name in (*owned, *exports) if name not in keep]
        self._check_ownership()
        commit_files(staging, install, remove, archive)
        if CHECKPOINT_FILE not in keep:
            (self._replacement / CHECKPOINT_FILE).unlink(missing_ok=True)
        if archive:
            message = f"Moved {quote_some(archive)} into {self.path / OUTDATED_DIRECTORY}."
            warnings.warn(message, InferenceWarning, stacklevel=3)

    def _read_previous_manifest(self) -> Manifest | None:
        """A damaged manifest does not prevent the replacement of its result."""
        with suppress(InputError):
            return self.read_manifest()
        return None

    def _list_exports(self) -> list[str]:
        if manifest := self._read_previous_manifest():
            return [name for name in manifest["exports"] if Path(name).name == name]
        return list(EXPORT_FILES.values()) if self.holds_result() else []

    def _find_checkpoints(self) -> list[Path]:
        paths = self._replacement / CHECKPOINT_FILE, self.locate(CHECKPOINT_FILE)
        return [path for path in paths if path.exists()]

    def _remove_temporary_files(self) -> None:
        shutil.rmtree(self.path / _STAGING_DIRECTORY, ignore_errors=True)
        for path in *self.path.glob(f".{CHECKPOINT_FILE}.*.partial"), *self._replacement.glob("*"):
            if path.name != CHECKPOINT_FILE:
                path.unlink()
        with suppress(OSError):  # it is absent, or holds a checkpoint
            self._replacement.rmdir()


def check_output_file(path: Path, overwrite: bool, inputs: Iterable[Path]) -> None:
    """Refuse a ``path`` that is one of ``inputs`` or a run's own file, even with ``overwrite``."""
    if path.resolve() in map(Path.resolve, inputs):
        raise InputError(f"{path} is an input of this command. Choose another output file.")
    if path.name.lower() in RUN_FILES and RunDirectory(path.parent).holds_run():
        raise InputError(f"{path} is part of a run. Choose another output file.")
    refuse_existing([] if overwrite else [path])


def _write_manifest(manifest: Manifest, staging: Path) -> None:
    with replacing(staging / MANIFEST_FILE, overwrite=True) as temporary:
        temporary.write_text(json.dumps(manifest, indent=1) + "\n")
