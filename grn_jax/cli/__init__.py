"""The ``grn-jax`` command: arguments only. Each command imports what it needs, to start fast."""

import gc
import io
import sys
import warnings
from typing import Annotated

import typer
from typer import Option

import grn_jax as grn
from grn_jax.cli import infer, inspect, predict, results, simulate, validation
from grn_jax.cli.cache import configure_compilation_cache
from grn_jax.errors import InputError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

for command in (
    infer.infer,
    inspect.inspect,
    predict.predict,
    predict.rank_experiments,
    results.correct,
    results.export,
    results.score,
    simulate.simulate,
    validation.cross_validate,
    validation.compare_conditions,
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"grn-jax {grn.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Infer gene regulatory networks from expression time courses."""


def main() -> None:
    """Run the command. Bad input ends with status 2, and a failed write with 1."""
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"  # type: ignore[assignment]
    # A gene's name may hold letters that the terminal lacks.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Importing and tracing make many objects that all live on.
    gc.set_threshold(100_000)
    configure_compilation_cache()
    try:
        app(prog_name="grn-jax")
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        # Collecting all objects at the exit would take half a second.
        gc.freeze()
