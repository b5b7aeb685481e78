"""The time course: what every reader returns and every model is given."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from grn_jax.data.single_cells.assembly import Pseudotime, assemble_cells
from grn_jax.data.tables.assembly import assemble_course
from grn_jax.data.tables.formats import convert_anndata, convert_frame
from grn_jax.errors import InputError

TIME_COURSE, STEADY_STATE, KNOCKOUT_PANEL = range(3)
KIND_NAMES = "time course", "steady state", "knockout panel"


@dataclass(frozen=True, eq=False, repr=False)
class TimeCourse:
    """Expression of genes over time, one sample a row.

    A *series* is a trajectory of its own. *Replicates* are repeated measurements of one series.
    Series may differ in length and times may be uneven. NaN is a missing value.
    """

    values: NDArray[np.float64]
    """(sample, gene)"""
    genes: tuple[str, ...]
    times: NDArray[np.float64]
    series: NDArray[np.str_]
    replicates: NDArray[np.str_]
    notes: tuple[str, ...] = ()
    """How the input was understood, and what was left out."""
    symbols: tuple[str, ...] | None = None
    """Each gene's symbol, where the table has symbols beside identifiers. Else the identifier."""
    aliases: tuple[tuple[str, str], ...] = ()
    """(other name, gene) from the table's other columns of names."""
    sample_names: tuple[str, ...] | None = None
    """The names by which a sample sheet can list the samples."""
    steady_states: pd.DataFrame | None = None
    """(sample, gene): the samples that the design assigns to no series."""
    conditions: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)
    """The conditions that are numbers, by heading in lower case. Each may serve as an input."""
    kinds: NDArray[np.int8] | None = None
    """Once steady states or a panel have joined the time course: indices into ``KIND_NAMES``."""

    @classmethod
    def from_frame(
        cls, frame: pd.DataFrame, *, pseudotime: Pseudotime | None = None, **options: Any
    ) -> Self:
        """From a frame in any layout that ``read_expression`` reads, with the same options.

        Times, series and replicates may also be levels of the index or of the columns.
        """
        if pseudotime is not None:
            return cls(**assemble_cells(frame, pseudotime, **options))
        return cls(**assemble_course([("", convert_frame(frame))], **options))

    @classmethod
    def from_anndata(
        cls, adata: Any, *, pseudotime: Pseudotime | None = None, **options: Any
    ) -> Self:
        """From ``adata.X``, labelled by ``adata.obs``, the samples' names or a ``pseudotime``."""
        if pseudotime is not None:
            return cls(**assemble_cells(adata, pseudotime, **options))
        return cls(**assemble_course([("", convert_anndata(adata))], **options))

    def __post_init__(self) -> None:
        samples = len(self.times)
        shapes = np.shape(self.values), len(self.series), len(self.replicates)
        if shapes != ((samples, len(self.genes)), samples, samples):
            raise InputError("values must be (sample, gene), with one time and label a sample.")

    def to_frame(self) -> pd.DataFrame:
        """The plain layout, which ``from_frame`` reads."""
        design = {"series": self.series, "replicate": self.replicates, "time": self.times}
        return pd.concat(
            [pd.DataFrame(design), pd.DataFrame(self.values, columns=list(self.genes))], axis=1
        )

    def get_kinds(self) -> NDArray[np.int8]:
        return np.zeros(len(self.times), np.int8) if self.kinds is None else self.kinds

    def select_course(self) -> Self:
        """The time course alone. Without one, the other samples stand for it, as one series."""
        if self.kinds is None:
            return self
        if self.kinds.all():
            order = np.arange(len(self.times), dtype=float)
            return replace(self, times=order, series=np.full(len(order), "1"), kinds=None)
        rows, names = self.kinds == TIME_COURSE, ("values", "times", "series", "replicates")
        return replace(self, kinds=None, **{name: getattr(self, name)[rows] for name in names})

    def list_aliases(self) -> list[tuple[str, str]]:
        """(other name, gene) for every symbol and further identifier."""
        return [*zip(self.symbols or (), self.genes, strict=False), *self.aliases]

    def __repr__(self) -> str:
        return f"TimeCourse({self})"

    def __str__(self) -> str:
        design = pd.DataFrame({"series": self.series, "time": self.times})
        lengths = design.groupby("series")["time"].nunique()
        return (
            f"{len(self.genes)} genes, {len(lengths)} series of {_format_range(lengths)} times, "
            f"{_format_range(design.value_counts())} replicate(s), "
            f"{np.isnan(self.values).sum()} missing value(s)"
        )


def _format_range(counts: pd.Series) -> str:
    return f"{counts.min()}" if counts.nunique() == 1 else f"{counts.min()} to {counts.max()}"
