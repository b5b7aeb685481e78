"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Out = Annotated[Path, Option(help="The folder to write.", metavar="DIR")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a result that is already there.")]
Threshold = Annotated[float, Option(help="The probability from which a link is reported.")]
Fdr = Annotated[
    float | None,
    Option(help="Pick the links for this false discovery rate, such as 0.1.", metavar="RATE"),
]
Corrected = Annotated[bool, Option("--corrected", help="Use the corrected probability.")]
Run = Annotated[Path, Argument(help="A folder that infer wrote.")]
Seed = Annotated[int, Option(help="Fixes the random numbers.")]


def file_option(text: str) -> Any:
    return Option(help=text, metavar="FILE")


def text_option(metavar: str, text: str, *names: str) -> Any:
    return Option(*names, help=text, metavar=metavar)


Keep = Annotated[int | None, text_option("N", "Use only the N most dynamic genes.")]
Transform = Annotated[str, text_option("NAME", "auto, counts, sqrt, log or none.")]
