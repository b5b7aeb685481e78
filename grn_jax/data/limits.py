"""The sizes between which data are accepted."""

from grn_jax.errors import InputError

MIN_TIME_COUNT = 3
LIMITS = {
    "bytes": 500_000_000,
    "characters in a line": 20_000_000,
    "cells": 25_000_000,
    "rows": 2_000_000,
    "genes": 250_000,
    "samples": 20_000,
    "times": 5_000,
    "steady states": 2_000,
}
SINGLE_CELL_LIMITS = {"branches": 100, "bytes of text": 5_000_000_000, "values": 200_000_000}


def check_limit(source: object, count: int, quantity: str) -> None:
    if count > (limit := LIMITS.get(quantity) or SINGLE_CELL_LIMITS[quantity]):
        unpacked = ", which holds after unpacking too" if quantity == "bytes" else ""
        raise InputError(
            f"{source} has more than {limit:,} {quantity}, the limit{unpacked}. "
            "Save a smaller part of it."
        )
