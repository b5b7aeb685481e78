"""The ``inspect`` command."""

from pathlib import Path
from typing import Annotated

from typer import Option

import grn_jax as grn
from grn_jax.cli import reading_options as reading
from grn_jax.cli.options import file_option
from grn_jax.errors import InputError


def inspect(
    files: reading.Files,
    samples: reading.Samples = None,
    times: reading.Times = None,
    repeats: reading.Repeats = None,
    genes_in: reading.GenesIn = None,
    worksheet: reading.Worksheet = None,
    duplicates: reading.Duplicates = None,
    roles: reading.Roles = None,
    pseudotime: reading.Pseudotime = None,
    out: Annotated[
        Path | None, file_option("Write a sample sheet, to edit and give as --samples.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace that sheet.")] = False,
) -> None:
    """Print what was understood of the files, sample by sample, without sampling."""
    from grn_jax.data.description import (
        describe_data,
        make_blank_sheet,
        tabulate_samples,
        write_sheet,
    )
    from grn_jax.data.tables.assembly import DesignError
    from grn_jax.data.transforms import choose_transform

    if out and out.resolve() in {file.resolve() for file in files}:
        raise InputError(f"--out names the expression file {out}. Choose another path.")
    if out and pseudotime is not None:
        raise InputError("--out writes a sample sheet, which --pseudotime does not take.")
    try:
        data = grn.read_expression(
            *files,
            samples=samples,
            times=times,
            repeats=repeats,
            genes_in=genes_in,
            worksheet=worksheet,
            duplicates=duplicates,
            roles=reading.parse_roles(roles),
            pseudotime=pseudotime,
        )
    except DesignError as error:
        # A blank sheet must not replace one that the user is editing.
        if not out or out.exists():
            raise
        write_sheet(make_blank_sheet(error.sample_names), out, overwrite)
        raise InputError(f"{error} {out} lists the samples: fill it in.") from None
    sheet = tabulate_samples(data)
    print(describe_data(data))
    print(f"Transform under the default model: {choose_transform(data, 'auto', stabilise=True)}.")
    print(f"\n{sheet.to_string(index=False)}")
    if out:
        write_sheet(sheet, out, overwrite)
        print(f"\nWrote {out}. Edit it, and give it as --samples.")
