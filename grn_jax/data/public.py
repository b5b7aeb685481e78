"""Public data: the DREAM4 in silico networks (Marbach et al. 2009, 2010)."""

import os
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pooch

from grn_jax.data.expression import read_expression
from grn_jax.data.networks import read_network
from grn_jax.data.time_course import TimeCourse
from grn_jax.errors import InputError

_HOST = "https://raw.githubusercontent.com"
_SERIES = (
    "stewarthkerr/CS760_project/1dfc74b8a4dafa1eed3ab7bb3738845386926305/"
    "data/DREAM4_InSilico_Size{size}/insilico_size{size}_{number}/"
    "insilico_size{size}_{number}_timeseries.tsv"
)
_GOLD = (
    "tschaffter/genenetweaver/c5310349f5d5723306585c2bb62aedbdeb70db46/"
    "m-files/evaluation/DREAM4_challenge/DREAM4_Challenge2_Script/INPUT/gold_standards/{size}/"
    "DREAM4_GoldStandard_InSilico_Size{size}_{number}.tsv"
)
# For each size and number, the SHA-256 of the time series and of the gold standard.
_CHECKSUMS = {
    (10, 1): (
        "36a0a2d17cf5bae3b850fc52f81f955781a01b960e433f2f6498191d3c9bce3a",
        "cf569f66794490eb68b50c85397dead8aa39d95899eafd75522b62b269565fd4",
    ),
    (10, 2): (
        "66cc07691892f6a834f19d178d4dcee4e03898979ef4c10cc6db9784f0d0992c",
        "9eed1d9baf9bc9bdea17328ae0af5a65c5086288522d2e2fb928ac64c3d7c7f5",
    ),
    (10, 3): (
        "919c2dae7b342fe7631624b1ec6c3b13a3592e5843d221ee348bf43c4ef9ad65",
        "0f4c113f5f1d229a70fc5bb9d116cec651c1bdd98b511fc324d392ad58fdb2e2",
    ),
    (10, 4): (
        "450f0c5814bad65a1abef347575002e45f8fef33685ace9d2a336ac4d4138dc0",
        "ca7609d8c12a15eb88e8af0e6eb939234be4b41eebadbf48cf9b4196f5a2ab54",
    ),
    (10, 5): (
        "c7df51822da6cb075189b080e4a8b75081ba8f4b19f4628d89d3615a79d6b9fa",
        "c13d6a16a47f0ef8aa6c07cea7d5507e88833cfcfa7bd9e3603822d0b3169d3d",
    ),
    (100, 1): (
        "d2701670f17e5ade34624c9252fbad4e799156ed4a055ddc97388c1aeddd6336",
        "839ed6be71f52313fc35256892a5e4e38faf7df637ee91e67757b996a3f12e1e",
    ),
    (100, 2): (
        "5e738fc7ae6c45ff163aa81e66f8a765fa1562fc67464cfe204d326e4d05f87a",
        "5bdf23ce7c28c7f0c2316661632ea17d2c1b79295507cbf12fd4010000d2f3d9",
    ),
    (100, 3): (
        "4820581efddce33d9eb161a9d5c2d530d73e8d1aaeef96609eea6bb405769e18",
        "2bc529512045cb4961c6856ba07855ae934aaff4bbb1c86f45aedfeef7d13fc4",
    ),
    (100, 4): (
        "392e44acca4a7af9fd16b3d57cdfd3b5f9b60c4c013508cf34496eb106b7f65e",
        "84e28bec273d1c4efe3d04b9e3678eda1848fb53616de90e811acac571ed34f5",
    ),
    (100, 5): (
        "234c4b36cf55ff185d12d201a22286844b38a2ce494b72380e96b195f8e6150d",
        "667909b9fe1b3a9933fb340da4da168d71d218473f7a5ec888249c7435985535",
    ),
}


class Benchmark(NamedTuple):
    data: TimeCourse
    gold: pd.DataFrame
    """Every pair, with the value 1 for a link and 0 for none."""


def load_dream4(size: int = 10, number: int = 1) -> Benchmark:
    """Network ``number`` (1 to 5) of ``size`` genes (10 or 100).

    The files come from ``$GRN_JAX_SHARED/data/dream4`` where they are there. Otherwise they are
    downloaded once into the user's cache folder.
    """
    if (size, number) not in _CHECKSUMS:
        raise InputError(
            f"DREAM4 has sizes 10 and 100 and numbers 1 to 5, not {size!r}, {number!r}."
        )
    series, gold = (
        _fetch(place.format(size=size, number=number), size, checksum)
        for place, checksum in zip((_SERIES, _GOLD), _CHECKSUMS[size, number], strict=True)
    )
    return Benchmark(read_expression(series), read_network(gold))


def _fetch(place: str, size: int, checksum: str) -> Path:
    name, url = place.rpartition("/")[2], f"{_HOST}/{place}"
    shared = os.environ.get("GRN_JAX_SHARED")
    if shared and (local := Path(shared, "data", "dream4", f"size{size}", name)).is_file():
        if pooch.file_hash(str(local)) != checksum:
            raise InputError(f"{local} is not the published file: its checksum differs.")
        return local
    try:
        return Path(pooch.retrieve(url, checksum, name, pooch.os_cache("grn-jax") / "dream4"))
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot download {url}: {error}. Set GRN_JAX_SHARED to a folder that holds "
            f"data/dream4/size{size}/{name}."
        ) from None
