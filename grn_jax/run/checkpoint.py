"""A run's whole state in one file, from which it goes on as if it had never stopped.

The file holds a JSON header, and each leaf of the ``RunState`` under its key path.
"""

import hashlib
import json
import time
import zipfile
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from grn_jax.backend.hardware import is_first_host
from grn_jax.backend.sharding import broadcast_flag
from grn_jax.errors import InputError
from grn_jax.files import replacing
from grn_jax.run.config import RunConfig
from grn_jax.run.runner import RunState
from grn_jax.run.running_sums import RunningSums
from grn_jax.run.trace import Trace
from grn_jax.samplers.protocol import Partitioned

CHECKPOINT_FORMAT = 2
RULES_KEY = "rules of preparation"
_MIN_INTERVAL_SECONDS = 5.0
_INTERVAL_PER_WRITING_SECOND = 40
_EXTENDING_SETTINGS = ("draws", "precision", "max_draws")
_PRIOR_NETWORK = "prior network"
_STORED_LAYOUT = ("vectorized", "chain_count", "block_size", "padded_target_count")
_STORED_SCHEDULE = ("warmup", "window_count", "chunk_length")


class StoredRun(NamedTuple):
    header: dict[str, Any]
    arrays: dict[str, NDArray]


def identify_run(config: RunConfig) -> dict[str, str]:
    """What a resumed run must share with the first, under the names that a user knows."""
    data, trajectories, candidates = config.data, config.trajectories, config.candidates
    # The values as read, since their transform may differ in the last bit on another node.
    labels = json.dumps(
        [data.genes, *(list(map(str, column)) for column in (data.series, data.replicates))]
    )
    settings = asdict(config.settings)
    network = [array for array in (candidates.known, candidates.signs) if array is not None]
    return {
        "model": json.dumps(config.model_definition, sort_keys=True),
        "data": _hash(np.array(labels), data.times, np.nan_to_num(data.values, nan=np.inf)),
        "transform": trajectories.transform,
        **({RULES_KEY: trajectories.rules_version} if trajectories.rules_version else {}),
        "inputs": json.dumps(list(trajectories.inputs)),
        "choice of genes (keep)": _hash(np.array(trajectories.genes)),
        "knockouts": _hash(trajectories.knocked_out),
        "regulators": _hash(candidates.regulators),
        "prior knowledge of links": _hash(candidates.factors),
        **({} if candidates.known is None else {_PRIOR_NETWORK: _hash(*network)}),
        **{name: str(value) for name, value in settings.items() if name not in _EXTENDING_SETTINGS},
        "devices": str(len(config.layout.devices)),
    }


class Checkpoint:
    def __init__(
        self,
        path: Path,
        config: RunConfig,
        resumes: bool,
        migrate: Callable[[StoredRun], StoredRun] = lambda stored: stored,
    ) -> None:
        self.path, self.resumes, self._migrate = path, resumes, migrate
        self._identity = identify_run(config)
        self._due_time = time.monotonic() + _MIN_INTERVAL_SECONDS

    @property
    def is_due(self) -> bool:
        return broadcast_flag(time.monotonic() >= self._due_time)

    def write(self, config: RunConfig, fetch_state: Callable[[], RunState]) -> None:
        start_time, state = time.monotonic(), fetch_state()
        header = {
            "format": CHECKPOINT_FORMAT,
            "identity": self._identity,
            "layout": {name: getattr(config.layout, name) for name in _STORED_LAYOUT},
            "schedule": {name: getattr(config.schedule, name) for name in _STORED_SCHEDULE},
        }
        if is_first_host():
            with replacing(self.path, overwrite=True) as scratch, scratch.open("wb") as file:
                text = json.dumps(header, default=np.generic.item)
                np.savez(file, header=text, **_flatten_by_path(state))
        interval = _INTERVAL_PER_WRITING_SECOND * (time.monotonic() - start_time)
        self._due_time = time.monotonic() + max(_MIN_INTERVAL_SECONDS, interval)

    def read(self, config: RunConfig) -> tuple[RunConfig, Callable[[RunState], RunState]]:
        """``config`` with the layout that the state was made for, and a function to restore it."""
        try:
            if not zipfile.is_zipfile(self.path):
                raise ValueError("it is not a whole .npz archive")
            with np.load(self.path) as file:
                arrays = dict(file)
            stored = StoredRun(json.loads(arrays.pop("header").item()), arrays)
            header, arrays = self._migrate(stored)
            if _PRIOR_NETWORK not in header["identity"]:
                # The run began when a prior network only set odds, and it goes on so.
                config = config._replace(candidates=config.candidates._replace(known=None))
                self._identity.pop(_PRIOR_NETWORK, None)
            self._check(header)
            layout = config.layout._replace(**header["layout"])
            schedule = config.schedule._replace(**header["schedule"])
        except InputError:
            raise
        except Exception as error:  # damage can surface as nearly any error
            raise InputError(
                f"{self.path} is damaged ({error}). Nothing was changed. Start again with "
                "--overwrite in place of --resume."
            ) from None
        return config._replace(layout=layout, schedule=schedule), partial(
            _restore_run_state, arrays
        )

    def _check(self, header: dict[str, Any]) -> None:
        if header["format"] != CHECKPOINT_FORMAT:
            raise InputError(f"{self.path} has the format {header['format']}. Upgrade grn-jax.")
        for name in [*self._identity, _PRIOR_NETWORK, RULES_KEY]:
            if header["identity"].get(name) != self._identity.get(name):
                raise InputError(
                    f"Cannot resume {self.path}: this run differs from it in its {name}. "
                    f"Only {', '.join(_EXTENDING_SETTINGS)} may change."
                )


def _flatten_by_path(tree: Any) -> dict[str, Any]:
    return {_format_path(path): leaf for path, leaf in jax.tree.leaves_with_path(tree)}


def _restore_run_state(arrays: dict[str, NDArray], initial: RunState) -> RunState:
    """The initial state gives the sampler's own types. Sums and draws are dicts and lists."""

    def read_dicts(prefix: str) -> dict[str, Any]:
        tree: dict[str, Any] = {}
        for path in (path for path in arrays if path.startswith(prefix)):
            *parents, name = path.removeprefix(prefix).split("/")
            node = tree
            for parent in parents:
                node = node.setdefault(parent, {})
            node[name] = arrays[path]
        return tree

    def read_list(prefix: str) -> list:
        items = read_dicts(prefix)
        return [items[str(index)] for index in range(len(items))]

    def read_leaf(path: tuple, template: Any) -> Any:
        array = arrays[_format_path(path)]
        return array.item() if isinstance(template, int | str) else array

    state: RunState = jax.tree.map_with_path(read_leaf, initial)
    sums = None
    if "sums/scatter" in arrays:
        sums = RunningSums(
            arrays["sums/weight"],
            arrays["sums/chunk_count"],
            read_list("sums/by_chain/"),
            Partitioned(read_dicts("sums/pooled/per_target/"), read_dicts("sums/pooled/shared/")),
            arrays["sums/scatter"],
        )
    return state._replace(sums=sums, trace=Trace(state.trace.thinning, read_list("trace/parts/")))


def _format_path(path: tuple) -> str:
    return jax.tree_util.keystr(path, simple=True, separator="/")


def _hash(*arrays: NDArray) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(array.tobytes())
    return digest.hexdigest()
