"""The commands that say what an experiment would show."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import grn_jax as grn
from grn_jax.cli.options import Overwrite, Run, Seed, file_option, text_option
from grn_jax.cli.reading_options import split_assignments
from grn_jax.errors import InputError
from grn_jax.files.names import REPORT_FILE

if TYPE_CHECKING:
    import pandas as pd

_SHOWN_ROW_COUNT = 15

OutputFile = Annotated[Path | None, file_option("Write the whole table here.")]


def predict(
    directory: Run,
    knockout: Annotated[list[str] | None, text_option("G1,G2", "Genes to hold at 0.")] = None,
    knockdown: Annotated[
        list[str] | None, text_option("G1,G2", "Genes to hold at half their baseline.")
    ] = None,
    overexpress: Annotated[
        list[str] | None, text_option("G1,G2", "Genes to hold at twice their highest value.")
    ] = None,
    expression: Annotated[
        list[str] | None, text_option("GENE=VALUE", "Hold a gene at this value. Repeats.")
    ] = None,
    inputs: Annotated[
        list[str] | None, text_option("NAME=VALUE", "Set a declared input. Repeats.", "--input")
    ] = None,
    times: Annotated[
        str | None, text_option("0,2,...", "Times since the perturbation; else the steady state.")
    ] = None,
    series: Annotated[
        list[str] | None, text_option("NAME", "Start from this series. Repeats.")
    ] = None,
    level: Annotated[float, Option(help="The probability of the interval.")] = 0.9,
    seed: Seed = 0,
    out: OutputFile = None,
    overwrite: Overwrite = False,
) -> None:
    """Predict every gene after a knockout or another perturbation."""
    _check_output(out, overwrite)
    network = grn.load(directory)
    table = grn.predict_response(
        network,
        _split_names(knockout, network),
        knockdown=_split_names(knockdown, network),
        overexpress=_split_names(overexpress, network),
        expression=_parse_values(expression, "--expression"),
        inputs=_parse_values(inputs, "--input"),
        times=None if times is None else [_parse_number(x, "--times") for x in times.split(",")],
        series=series,
        level=level,
        seed=seed,
    )
    from grn_jax.prediction.responses import sort_by_response

    _report(table, sort_by_response(table), "The surest responses", out)


def rank_experiments(
    directory: Run,
    genes: Annotated[
        list[str] | None, text_option("G1,G2", "Also give each knockout's effect on these genes.")
    ] = None,
    candidates: Annotated[
        list[str] | None, text_option("G1,G2", "The regulators that can be knocked out.")
    ] = None,
    max_candidates: Annotated[int, Option(help="Rank at most this many.")] = 500,
    seed: Seed = 0,
    report: Annotated[
        bool, Option("--report", help="Add the ranking and its first knockouts to DIR's report.")
    ] = False,
    out: OutputFile = None,
    overwrite: Overwrite = False,
) -> None:
    """Rank knockouts by what they would show about the uncertain links."""
    from grn_jax.output import analyses

    _check_output(out, overwrite)
    network = grn.load(directory)
    if report:
        analyses.check_experiment_output(directory, overwrite)
    table = grn.rank_experiments(
        network,
        _split_names(genes, network),
        candidates=_split_names(candidates, network),
        max_candidates=max_candidates,
        seed=seed,
    )
    _report(table, table, "The most informative knockouts", out)
    if report:
        analyses.write_experiments(network, table, directory, overwrite)
        print(f"Added the ranking and the predicted knockouts to {directory / REPORT_FILE}.")


def _check_output(out: Path | None, overwrite: bool) -> None:
    from grn_jax.files import check_writable
    from grn_jax.files.run_directory import check_output_file

    if out:
        check_writable(out.parent, [out.name])
        check_output_file(out, overwrite, [])


def _split_names(arguments: list[str] | None, network: object) -> list[str] | None:
    """Split at commas, unless the whole argument is a gene's name."""
    from grn_jax.posterior.containers import group

    if arguments is None:
        return None
    genes = set(group(network, "constant_data")["target"].to_numpy())
    parts = ([text] if text in genes else map(str.strip, text.split(",")) for text in arguments)
    return [name for names in parts for name in names if name]


def _parse_values(arguments: list[str] | None, option: str) -> dict[str, float]:
    pairs = split_assignments(arguments, f"{option} takes NAME=VALUE")
    return {name: _parse_number(text, option) for name, text in pairs}


def _parse_number(text: str, option: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{option} takes numbers, not {text!r}.") from None


def _report(table: "pd.DataFrame", ordered: "pd.DataFrame", title: str, out: Path | None) -> None:
    """Write ``table``, and print the first rows of ``ordered``."""
    from grn_jax.interference.tables import write_table
    from grn_jax.output.text import escape_name

    if out:
        write_table(table, out)
    shown = ordered.head(_SHOWN_ROW_COUNT).rename(columns=escape_name)
    shown = shown.map(lambda cell: escape_name(cell) if isinstance(cell, str) else cell)
    print(f"{title} ({len(shown)} of {len(table):,} rows):")
    print(shown.to_string(index=False, float_format="{:.4g}".format, max_colwidth=40))
    print(f"Wrote {out}." if out else "Add --out FILE to write all rows.")
