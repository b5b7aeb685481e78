"""Groups of labelled arrays in a netCDF file.

HDF5 never opens the path itself: it crashes the process when a write fails, and its own file lock
fails on some cluster file systems.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import xarray as xr

from grn_jax.errors import InputError
from grn_jax.files import replacing
from grn_jax.posterior.migration import Groups


def write_netcdf(groups: Groups, path: Path, overwrite: bool) -> None:
    encoding = {
        f"/{name}": {
            variable: {"zlib": True, "complevel": 1}
            for variable, array in dataset.data_vars.items()
            if array.dtype.kind in "if"
        }
        for name, dataset in groups.items()
        # Its dense floats hardly shrink, and would take most of the time.
        if name != "links"
    }
    with replacing(path, overwrite) as temporary:
        tree = xr.DataTree.from_dict(groups)
        temporary.write_bytes(tree.to_netcdf(engine="h5netcdf", encoding=encoding))


def read_netcdf(path: Path) -> xr.DataTree:
    with open_netcdf(path) as tree:
        return tree.load()


@contextmanager
def open_netcdf(path: Path) -> Iterator[xr.DataTree]:
    """Yield a tree that reads each variable when it is first used."""
    try:
        with path.open("rb") as file, xr.open_datatree(file, engine="h5netcdf") as tree:
            yield tree
    except FileNotFoundError:
        raise InputError(f"{path} does not exist.") from None
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        raise InputError(f"{path} is damaged, or is not a netCDF file ({error}).") from None
