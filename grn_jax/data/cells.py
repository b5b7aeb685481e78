"""Paths, and names as they stand in the cells of a spreadsheet."""

import os

import pandas as pd

FilePath = str | os.PathLike[str]

_FORMULA = r"'*[=+\-@]"


def protect_names(names: pd.Series) -> pd.Series:
    """Put an apostrophe before each name that a spreadsheet would run as a formula."""
    return names.mask(names.str.match(_FORMULA), "'" + names)


def restore_names(names: pd.Series) -> pd.Series:
    """The inverse of ``protect_names``."""
    # A capture, since the engine behind pandas' Arrow strings has no look-ahead.
    return names.str.replace(f"^'({_FORMULA})", r"\1", regex=True)
