"""Access to the groups of a result, whose InferenceData is an ``xarray.DataTree``."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from grn_jax.errors import InputError
from grn_jax.files.names import POSTERIOR_FILE
from grn_jax.files.run_directory import RunDirectory
from grn_jax.posterior.migration import LINK_DRAWS_GROUP, VERSION_ATTRIBUTE, Groups, migrate_groups
from grn_jax.posterior.netcdf import read_netcdf

type InferenceData = Any
"""As an argument, also a ``Network``, a run directory or a saved file."""

NETWORK_GROUP = "network"
KINETIC_GROUP = "kinetic"
EXPRESSION_GROUP = "expression_data"
"""The expression as it was read, where ``with_predictions`` has replaced ``observed_data``."""
_REQUIRED_GROUPS = ("posterior", "links", "constant_data")


def as_inference_data(result: Any) -> InferenceData:
    """Return the InferenceData of a ``Network``, a run directory or a saved file, or itself."""
    if isinstance(result, str | os.PathLike):
        path = Path(result)
        path = RunDirectory(path).verify_file(POSTERIOR_FILE) if path.is_dir() else path
        return xr.DataTree.from_dict(datasets(read_netcdf(path)))
    tree = result if isinstance(result, xr.DataTree) else getattr(result, "source", None)
    if not isinstance(tree, xr.DataTree):
        raise InputError(
            f"Expected a Network, InferenceData or a run directory, not {type(result).__name__}."
        )
    return tree


def datasets(idata: InferenceData) -> Groups:
    """Return the groups of a result, migrated to the current format."""
    children = as_inference_data(idata).children
    groups = {name: children[name].to_dataset() for name in children if name != NETWORK_GROUP}
    for name in _REQUIRED_GROUPS:
        _require_group(groups, name)
    if VERSION_ATTRIBUTE not in groups["posterior"].attrs:
        raise InputError(f"This is not a whole result of grn-jax: it lacks {VERSION_ATTRIBUTE}.")
    return migrate_groups(groups)


def group(idata: InferenceData, name: str) -> xr.Dataset:
    """Return one group of a result, migrated to the current format."""
    groups = datasets(idata)
    if name == "observed_data" and EXPRESSION_GROUP in groups:
        return groups[EXPRESSION_GROUP]
    return _require_group(groups, name)


def get_draws(idata: InferenceData) -> xr.Dataset:
    """Return ``posterior`` with the ``parents`` and ``coefficients`` of the same draws."""
    return group(idata, "posterior").merge(group(idata, LINK_DRAWS_GROUP), join="inner")


def get_kinetic_group(idata: InferenceData) -> xr.Dataset | None:
    """Return what the kinetic model stores beside the links, or None under another model."""
    return datasets(idata).get(KINETIC_GROUP)


def get_point_kinds(constant: xr.Dataset) -> NDArray[np.int8]:
    """Return each point's index into ``KIND_NAMES``. A time course alone stores none."""
    if "point_kind" in constant:
        return constant["point_kind"].to_numpy()
    return np.zeros(constant.sizes["point"], np.int8)


def has_time_course(idata: InferenceData) -> bool:
    return not get_point_kinds(group(idata, "constant_data")).all()


def merge_chains(array: NDArray) -> NDArray:
    """From (chain, draw, ...) to (draw, ...)."""
    return array.reshape(-1, *array.shape[2:])


def list_activity_regulators(idata: InferenceData) -> NDArray[np.object_]:
    """Return the names of the regulators that act through an activity."""
    kinetic = get_kinetic_group(idata)
    if kinetic is None or "has_activity" not in kinetic:
        return np.array([], object)
    return np.asarray(kinetic["regulator"].to_numpy()[kinetic["has_activity"] > 0], object)


def select_kinetic_draws(idata: InferenceData, draws: xr.Dataset) -> xr.Dataset:
    """Return the group ``kinetic`` with the chains and draws of a thinned posterior."""
    kinetic = group(idata, KINETIC_GROUP)
    return kinetic.sel({axis: draws[axis].to_numpy() for axis in ("chain", "draw")})


def get_model_definition(idata: InferenceData) -> dict[str, Any]:
    """Return the result's model as ``model_to_dict`` gave it. ``model_from_dict`` inverts that."""
    return json.loads(group(idata, "posterior").attrs["model_definition"])


def _require_group(groups: Groups, name: str) -> xr.Dataset:
    if name not in groups:
        raise InputError(f"This is not a whole result of grn-jax: it lacks the group {name!r}.")
    return groups[name]
