"""A network's tables as tab-separated files."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from grn_jax.data.cells import protect_names, restore_names
from grn_jax.errors import InputError
from grn_jax.files import replacing

_NAME_COLUMNS = [
    *("regulator", "target", "regulator_1", "regulator_2", "gene", "series", "run"),
    *("model", "condition_a", "condition_b", "knockout", "tells_apart"),
]


def write_table(table: pd.DataFrame, path: Path, header: bool = True) -> None:
    names = table.filter(_NAME_COLUMNS).astype(str)
    table = table.assign(**{str(column): protect_names(values) for column, values in names.items()})
    with replacing(path, overwrite=True) as temporary:
        table.to_csv(
            temporary,
            sep="\t",
            index=False,
            header=header,
            float_format="%.8g",
            lineterminator="\n",
        )


def read_table(path: Path, dtypes: Mapping[str, str]) -> pd.DataFrame:
    """Read what ``write_table`` wrote. The file must have the columns of ``dtypes``."""
    text_columns = [*_NAME_COLUMNS, "link_type"]
    try:
        if not path.read_bytes().endswith(b"\n"):
            raise ValueError("its last line is truncated")
        table = pd.read_csv(
            path,
            sep="\t",
            dtype=dict.fromkeys(text_columns, str),
            keep_default_na=False,
            na_values=[""],
        ).astype(dtypes)
    except (ValueError, KeyError) as error:
        raise InputError(f"{path} is not a table as infer writes it ({error}).") from None
    if "link_type" in table:
        table["link_type"] = table["link_type"].fillna("")
    names = table.filter(_NAME_COLUMNS)
    return table.assign(**{str(column): restore_names(values) for column, values in names.items()})
