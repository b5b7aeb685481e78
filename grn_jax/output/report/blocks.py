"""The content blocks of a report section. ``assets/blocks.html`` renders them.

All text is escaped. ``sections.py`` shows how a section is added.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Paragraph:
    kind: ClassVar[str] = "paragraph"
    text: str
    style: str = ""
    """A CSS class: ``quiet``, ``note`` or ``warning``."""


@dataclass(frozen=True)
class Table:
    """The first ``max_rows`` of ``frame``, under its column names. A note counts the others."""

    kind: ClassVar[str] = "table"
    frame: pd.DataFrame
    gene_columns: Sequence[str] = ()
    """The columns that hold a gene's name or a list of names. They become hyperlinks."""
    max_rows: int = 15


@dataclass(frozen=True)
class Chart:
    """The column ``y`` of ``frame`` against ``x``. The columns' names are the axes' titles."""

    kind: ClassVar[str] = "chart"
    frame: pd.DataFrame
    x: str
    y: str
    caption: str
    band: tuple[str, str] | None = None
    """The columns with the lower and upper limits of a band around each line."""
    group: str | None = None
    """The column with one value for each line."""
    scatter: bool = False
    diagonal: tuple[float, float] | None = None
    """The range over which to draw y = x."""

    def build_specification(self) -> dict[str, Any]:
        """Return the input of ``drawChartBlocks`` in ``charts.js``."""
        columns = dict(zip(("x", "y", "low", "high"), (self.x, self.y, *(self.band or ()))))  # noqa: B905
        parts = self.frame.groupby(self.group, sort=False) if self.group else [("", self.frame)]
        groups = [
            {"name": str(name)} | {key: _to_list(part[column]) for key, column in columns.items()}
            for name, part in parts
        ]
        options = {"scatter": self.scatter, "diagonal": self.diagonal}
        return {"groups": groups, "xTitle": self.x, "yTitle": self.y, **options}


@dataclass(frozen=True)
class Choice:
    """One of several ``panels``, whose key is the value of ``key`` in the page's address."""

    kind: ClassVar[str] = "choice"
    key: str
    """An entry of ``VIEW_KEYS`` in ``view.js``."""
    label: str
    panels: Mapping[str, Sequence["Block"]]
    titles: Sequence[str]


type Block = Paragraph | Table | Chart | Choice


class Section(NamedTuple):
    identifier: str
    """The HTML id. Capitalised, it is the entry in the navigation bar, unless ``entry`` is set."""
    title: str
    blocks: Sequence[Block]
    entry: str = ""


@dataclass(frozen=True)
class IntervalBar:
    """A table cell that draws a value and its interval. Positions are percentages of its width."""

    text: str
    zero: float
    value: float
    low: float
    high: float


def build_interval_bars(
    values: ArrayLike, low: ArrayLike, high: ArrayLike
) -> list[IntervalBar | str]:
    """Return cells on one scale that includes 0. A row with a NaN is an empty string."""
    rows = np.column_stack(np.broadcast_arrays(0.0, values, low, high))
    is_finite = np.isfinite(rows).all(1)
    start, end = rows[is_finite].min(initial=0), rows[is_finite].max(initial=0)
    positions = (100 * (rows - start) / (end - start or 1)).round(1).tolist()
    texts = (f"{value:z.3g} ({first:z.3g} to {last:z.3g})" for _, value, first, last in rows)
    return [
        IntervalBar(text, *position) if is_drawn else ""
        for text, position, is_drawn in zip(texts, positions, is_finite, strict=True)
    ]


def format_cell(value: Any) -> str:
    """Return a float with at most three decimals and no negative zero, and NaN as empty."""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else f"{value:z,.3f}".rstrip("0").rstrip(".")
    return f"{value:,}" if type(value) is int else str(value)


def _to_list(values: pd.Series) -> list[float | None]:
    return [float(f"{value:.6g}") if np.isfinite(value) else None for value in values]
