"""Checks of the pieces' hyperparameters."""

import math
from numbers import Integral, Real

from grn_jax.errors import InputError


def require(piece: object, rule: str, holds: bool) -> None:
    if not holds:
        raise InputError(f"{type(piece).__name__} needs {rule}: {piece!r}.")


def positive(*values: object) -> bool:
    return all(isinstance(value, Real) and 0 < float(value) < math.inf for value in values)


def whole(value: object, lowest: int, highest: int) -> bool:
    return isinstance(value, Integral) and lowest <= int(value) <= highest
