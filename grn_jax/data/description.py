"""What was understood of the input, for the user to check before sampling."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from grn_jax.data.cells import protect_names
from grn_jax.data.time_course import KIND_NAMES, TIME_COURSE, TimeCourse
from grn_jax.errors import quote_some
from grn_jax.files import replacing

_MAX_SERIES_COUNT = 6
_MAX_TIME_COUNT = 14


def describe_data(data: TimeCourse) -> str:
    """A few lines on the genes, each series' times and replicates, and the reader's notes."""
    kinds = data.get_kinds()
    parts = [f"{len(data.genes)} genes" if kinds.all() else str(data.select_course())]
    parts += [f"{(kinds == kind).sum()} {KIND_NAMES[kind]} samples" for kind in set(kinds) - {0}]
    lines = [f"Data: {', '.join(parts)}.", f"Genes: {quote_some(data.genes, 5)}."]
    lines += [f"Symbols: {quote_some(data.symbols, 5)}."] if data.symbols else []
    design = pd.DataFrame({"series": data.series, "replicate": data.replicates, "time": data.times})
    series_by_text: dict[str, list[str]] = {}
    for label, series in design[kinds == TIME_COURSE].groupby("series", sort=False):
        times = [f"{time:g}" for time in sorted(set(series["time"]))]
        shown = times if len(times) <= _MAX_TIME_COUNT else [*times[:6], "...", *times[-2:]]
        text = f"{len(times)} times ({', '.join(shown)})"
        if len(replicates := sorted(set(series["replicate"]))) > 1:
            text += f", replicates {quote_some(replicates)}"
        series_by_text.setdefault(text, []).append(str(label))
    groups = [f"Series {quote_some(labels)}: {text}." for text, labels in series_by_text.items()]
    if omitted_count := sum(map(len, list(series_by_text.values())[_MAX_SERIES_COUNT:])):
        groups[_MAX_SERIES_COUNT:] = [f"And {omitted_count} more series."]
    return "\n  ".join([*lines, *groups, *data.notes])


def tabulate_samples(data: TimeCourse) -> pd.DataFrame:
    """One row a sample, with the columns of a sample sheet."""
    names = data.sample_names or [f"sample #{index + 1}" for index in range(len(data.times))]
    times = [np.format_float_positional(time, trim="-") for time in data.times.astype(float)]
    return make_blank_sheet(names).assign(series=data.series, replicate=data.replicates, time=times)


def make_blank_sheet(names: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame({"sample": list(names), "series": "", "replicate": "", "time": ""})


def write_sheet(sheet: pd.DataFrame, path: Path, overwrite: bool) -> None:
    """With commas if the name ends in ``.csv``, and with tabs otherwise."""
    names = {name: protect_names(sheet[name]) for name in ("sample", "series", "replicate")}
    separator = "," if path.suffix.lower() == ".csv" else "\t"
    with replacing(path, overwrite) as temporary:
        sheet.assign(**names).to_csv(temporary, sep=separator, index=False)
