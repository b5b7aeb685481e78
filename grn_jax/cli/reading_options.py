"""The options with which ``infer`` and ``inspect`` read expression."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from grn_jax.cli.options import file_option, text_option
from grn_jax.errors import InputError

Files = Annotated[list[Path], Argument(help="Tables of expression, in any usual layout.")]
Samples = Annotated[Path | None, file_option("A sheet of: sample, time, series, replicate.")]
Times = Annotated[str | None, text_option("0,0.5,...", "The times that the labels mean.")]
Repeats = Annotated[str | None, text_option("KIND", "Repeats are: replicates or series.")]
GenesIn = Annotated[str | None, text_option("WHERE", "Genes are in: rows or columns.")]
Worksheet = Annotated[str | None, text_option("NAME", "The sheet of a workbook to read.")]
Duplicates = Annotated[str | None, text_option("HOW", "Combine a repeated gene by: sum or mean.")]
Roles = Annotated[
    list[str] | None,
    text_option(
        "HEADING=ROLE",
        "A row or column is: time, series, replicate, gene, identifier, value or ignore. Repeats.",
        "--role",
    ),
]
Pseudotime = Annotated[
    str | None,
    text_option("FILE|COLUMNS", "Bin single cells by this pseudotime: a file, or column,column."),
]


def split_assignments(arguments: list[str] | None, usage: str) -> list[tuple[str, str]]:
    """The two sides of each ``LEFT=RIGHT``. ``usage`` is the option's form, for the error."""
    pairs = []
    for argument in arguments or []:
        left, _, right = argument.rpartition("=")
        if not (left and right):
            raise InputError(f"{usage}, not {argument!r}.")
        pairs.append((left, right))
    return pairs


def parse_roles(arguments: list[str] | None) -> dict[str, str] | None:
    return dict(split_assignments(arguments, "--role takes HEADING=ROLE")) or None
