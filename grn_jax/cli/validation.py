"""The commands ``cross-validate`` and ``compare-conditions``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import grn_jax as grn
from grn_jax.cli import reading_options as reading
from grn_jax.cli.infer import parse_knockouts
from grn_jax.cli.options import Keep, Out, Overwrite, Seed, Transform, file_option, text_option
from grn_jax.files.names import COMPARISON_FILE, CROSS_VALIDATION_FILE
from grn_jax.models import DEFAULT_MODEL, PRESETS

Inputs = Annotated[list[str] | None, text_option("NAME", "As for infer. Repeats.", "--input")]
Knockouts = Annotated[
    list[str] | None, text_option("SERIES=GENE", "As for infer. Repeats.", "--knockout")
]
File = Annotated[Path | None, file_option("As for infer.")]
RepeatedFile = Annotated[list[Path] | None, file_option("As for infer. Repeats.")]
Count = Annotated[int | None, Option(help="As for infer.")]
Condition = Annotated[str, Argument(help="A series, several with commas, or a part of labels.")]
Quiet = Annotated[bool, Option("--quiet", help="Report no progress.")]


def _convert_arguments(arguments: dict[str, Any]) -> dict[str, Any]:
    """From a command's arguments to those of its function. Absent options keep their defaults."""
    converted = {name: value for name, value in arguments.items() if name not in ("files", "quiet")}
    converted |= {
        "data": arguments["files"],
        "progress": not arguments["quiet"],
        "roles": reading.parse_roles(arguments["roles"]),
        "knockouts": parse_knockouts(arguments["knockouts"]),
    }
    return {name: value for name, value in converted.items() if value not in (None, [])}


def cross_validate(
    files: reading.Files,
    models: Annotated[
        list[str] | None,
        text_option(
            "NAME", f"Repeats. By default {DEFAULT_MODEL}. Of: {', '.join(PRESETS)}.", "--model"
        ),
    ] = None,
    hold_out: Annotated[
        str, text_option("WHAT", "series or times; auto takes 3 or more series.")
    ] = "auto",
    folds: Annotated[int | None, Option(help="By default, 5 of series or 3 of times.")] = None,
    level: Annotated[float, Option(help="The probability of the intervals.")] = 0.9,
    out: Annotated[Path | None, text_option("DIR", "Add the table to this directory.")] = None,
    samples: reading.Samples = None,
    times: reading.Times = None,
    repeats: reading.Repeats = None,
    genes_in: reading.GenesIn = None,
    worksheet: reading.Worksheet = None,
    duplicates: reading.Duplicates = None,
    roles: reading.Roles = None,
    pseudotime: reading.Pseudotime = None,
    keep: Keep = None,
    transform: Transform = "auto",
    inputs: Inputs = None,
    knockouts: Knockouts = None,
    steady_states: RepeatedFile = None,
    knockout_panel: RepeatedFile = None,
    regulators: File = None,
    prior_network: File = None,
    force_on: File = None,
    force_off: File = None,
    prior_odds: File = None,
    seed: Seed = 0,
    chains: Annotated[int | None, Option(help="Of each fit. By default, 2.")] = None,
    warmup: Count = None,
    draws: Annotated[int | None, Option(help="Of each chain. By default, 64.")] = None,
    overwrite: Overwrite = False,
    quiet: Quiet = False,
) -> None:
    """Forecast held-out samples with each model, and with two baselines that have no network."""
    table = grn.cross_validate(**_convert_arguments(locals()))
    from grn_jax.validation.text import describe_cross_validation

    print(describe_cross_validation(table))
    if out:
        print(f"Wrote {out / CROSS_VALIDATION_FILE}.")


def compare_conditions(
    files: reading.Files,
    a: Condition,
    b: Condition,
    out: Out,
    regulators: File = None,
    keep: Keep = None,
    transform: Transform = "auto",
    samples: reading.Samples = None,
    times: reading.Times = None,
    repeats: reading.Repeats = None,
    genes_in: reading.GenesIn = None,
    worksheet: reading.Worksheet = None,
    duplicates: reading.Duplicates = None,
    roles: reading.Roles = None,
    pseudotime: reading.Pseudotime = None,
    inputs: Inputs = None,
    knockouts: Knockouts = None,
    prior_network: File = None,
    force_on: File = None,
    force_off: File = None,
    prior_odds: File = None,
    seed: Seed = 0,
    chains: Count = None,
    warmup: Count = None,
    draws: Count = None,
    precision: Annotated[float | None, Option(help="As for infer.")] = None,
    max_draws: Count = None,
    overwrite: Overwrite = False,
    quiet: Quiet = False,
) -> None:
    """Find the links that differ between conditions A and B, and write them with a whole run."""
    table = grn.compare_conditions(**_convert_arguments(locals()))
    from grn_jax.comparison.text import describe_differences

    print(describe_differences(table, a, b), f"Wrote {out / COMPARISON_FILE}.", sep="\n")
