"""A rectangle of cells, each with its text, its number and its kind, whatever the format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from grn_jax.data.limits import check_limit
from grn_jax.errors import InputError

ABSENT, EMPTY, MISSING, TEXT, NUMBER, COMMA, BROKEN = range(7)
"""Past its row's end; blank; NA; words; 1.5; 1,5; and what only resembles a number, as 1 234,5."""

Indices = NDArray[np.intp]

UNDETECTED = r"undet(ermined|ected)?\.?|no ?c[tq]|n[./]?d\.?|not detected"
_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|[Ii]nf(inity)?)$"
# Each test sees only the cells that those before it remaining, so a clean table is read once.
_KIND_PATTERNS = (
    (NUMBER, _NUMBER),
    (EMPTY, "^$"),
    (MISSING, rf"(?i)^(na[nt]?|#?n/a|n\.a\.?|null|none|<na>|missing|-+|[–—.?]|{UNDETECTED})$"),
    (BROKEN, r"^[-+(<>]?\pN[\pN.'\pZ]*[-%)]?$|^#[A-Z/0]+[!?]$"),
)
_THOUSANDS = r"^[+-]?[1-9]\d{0,2},\d{3}$"
_TYPED_NUMBERS = frozenset({float, int, np.float64, np.int64})


@dataclass(frozen=True)
class Grid:
    """The cells lie in flat arrays, and ``indices`` arranges them. No row or column is empty."""

    source: str
    row_word: str
    row_labels: NDArray[Any]
    indices: NDArray[np.int32]
    flat_text: pa.Array
    flat_numbers: NDArray[np.float64]
    flat_kinds: NDArray[np.int8]
    worksheet: str = ""
    gene_symbols: Mapping[str, str] = field(default_factory=dict)
    """From a format that stores them outside the table, as AnnData does."""

    @classmethod
    def from_text(cls, source: str, rows: pa.ListArray, lines: Sequence[int]) -> Self:
        """Empty rows and columns remain until ``drop_empty``."""
        lengths = pc.list_value_length(rows).to_numpy()
        check_limit(source, len(lengths) * int(lengths.max(initial=0)), "cells")
        text = pc.utf8_trim_whitespace(rows.flatten())
        present = np.arange(lengths.max(initial=0)) < lengths[:, None]
        indices = np.full(present.shape, -1, np.int32)
        indices[present] = np.arange(len(text), dtype=np.int32)
        return cls(source, "line", np.array(lines), indices, text, *_parse_cells(text))

    @classmethod
    def from_objects(cls, source: str, cells: NDArray[np.object_], labels: Sequence[Any]) -> Self:
        """From the typed cells of a frame or a worksheet. Its numbers never become text."""
        flat = cells.ravel()
        typed = np.fromiter(map(_TYPED_NUMBERS.__contains__, map(type, flat)), bool, len(flat))
        words = pa.array(["" if pd.isna(cell) is True else str(cell) for cell in flat[~typed]])
        words = pc.utf8_trim_whitespace(words.cast(pa.large_string()))
        numbers, kinds = np.full(len(flat) + 1, np.nan), np.zeros(len(flat) + 1, np.int8)
        untyped = np.append(~typed, True)
        numbers[untyped], kinds[untyped] = _parse_cells(words)
        numbers[~untyped] = flat[typed]
        kinds[~untyped] = np.where(np.isnan(numbers[~untyped]), EMPTY, NUMBER)
        text = words.take(pa.array(np.cumsum(~typed) - 1, mask=typed))
        indices = np.arange(len(flat), dtype=np.int32).reshape(cells.shape)
        row_labels = np.fromiter(labels, object, len(cells))
        return cls(source, "row", row_labels, indices, text, numbers, kinds).drop_empty()

    @cached_property
    def kinds(self) -> NDArray[np.int8]:
        return self.flat_kinds[self.indices]

    @cached_property
    def filled(self) -> NDArray[np.bool_]:
        return self.kinds > EMPTY

    @cached_property
    def numeric(self) -> NDArray[np.bool_]:
        return self.kinds >= NUMBER

    def get_text(self, rows: Any, columns: Any = slice(None)) -> list[str]:
        """The cells at a NumPy index, row by row."""
        indices = np.ravel(self.indices[rows, columns])
        cells = self.flat_text.take(pa.array(indices, mask=indices < 0)).to_pylist()
        return [
            _format_number(self.flat_numbers[index]) if cell is None else cell
            for cell, index in zip(cells, indices.tolist(), strict=True)
        ]

    def get_numbers(
        self, rows: Indices, columns: Indices, header: Sequence[str]
    ) -> NDArray[np.float64]:
        """A block as finite numbers, with NaN where a value is missing."""
        indices = self.indices[np.ix_(rows, columns)]
        numbers, kinds = self.flat_numbers[indices], self.flat_kinds[indices]

        def reject_cells(cells: NDArray[np.bool_], reason: str) -> None:
            if cells.any():
                row, column = np.unravel_index(cells.argmax(), cells.shape)
                (cell,) = self.get_text(rows[row], columns[column])
                name = header[columns[column]]
                raise InputError(
                    f"{self.format_location(rows[row])}, column {name!r}: {cell!r} {reason}."
                )

        for row in rows[(kinds == ABSENT).any(1)][:1]:
            raise self.make_ragged_error(row, len(header))
        reject_cells(np.isinf(numbers), "is infinite")
        reject_cells((kinds == TEXT) | (kinds == BROKEN), "is not a number")
        if (kinds == COMMA).any():
            with_comma = self.flat_text.take(indices[kinds == COMMA])
            all_thousands = all(
                pc.all(pc.match_substring_regex(cells, _THOUSANDS)).as_py()
                for cells in (with_comma[:100], with_comma)
            )
            with_point = pc.match_substring(self.flat_text.take(indices[kinds == NUMBER]), ".")
            if all_thousands or pc.any(with_point).as_py():
                reject_cells(
                    kinds == COMMA,
                    "is ambiguous: its comma may mark decimals or thousands. Save the numbers "
                    "with decimal points and no thousands separator",
                )
        return numbers

    def get_floats(self, rows: Any, columns: Any) -> NDArray[np.float64]:
        """The cells at a NumPy index, with NaN for each that is not a number."""
        return np.asarray(self.flat_numbers[self.indices[rows, columns]])

    def count_undetected(self) -> int:
        """The number of cells such as ``Undetermined``."""
        missing = self.flat_text.take(self.indices[self.kinds == MISSING])
        return pc.sum(pc.match_substring_regex(missing, f"(?i)^({UNDETECTED})$")).as_py() or 0

    def find_text_columns(self, rows: Indices) -> NDArray[np.bool_]:
        return np.asarray((self.kinds[rows] == TEXT).sum(0) > self.numeric[rows].sum(0))

    def format_location(self, row: int | np.integer) -> str:
        return f"{self.source}, {self.row_word} {self.row_labels[row]}"

    def make_ragged_error(self, row: int, width: int) -> InputError:
        return InputError(
            f"{self.format_location(row)}: {(self.kinds[row] != ABSENT).sum()} cells under a "
            f"header of {width}, starting with {self.get_text(row, 0)[0]!r}."
        )

    def take(self, rows: Any) -> Self:
        """These rows, without the columns that they leave empty."""
        return replace(
            self, indices=self.indices[rows], row_labels=self.row_labels[rows]
        ).drop_empty()

    def drop_empty(self) -> Self:
        rows, columns = self.filled.any(1), self.filled.any(0)
        if rows.all() and columns.all():
            return self
        return replace(
            self, indices=self.indices[rows][:, columns], row_labels=self.row_labels[rows]
        )


def _parse_cells(text: pa.Array) -> tuple[NDArray[np.float64], NDArray[np.int8]]:
    """Each cell's number and kind, and those of the absent cell, which has the index -1."""
    numbers, kinds = np.full(len(text) + 1, np.nan), np.full(len(text) + 1, TEXT, np.int8)
    kinds[-1] = ABSENT
    remaining = np.arange(len(text))
    characters = text.buffers()[2].to_pybytes() if len(text) else b""
    with_comma = pc.match_substring(text, ",") if b"," in characters else None
    for old, new in ("−", "-"), (",", "."):
        text = pc.replace_substring(text, old, new) if old.encode() in characters else text
    for kind, pattern in _KIND_PATTERNS:
        found = pc.match_substring_regex(text, pattern).to_numpy(zero_copy_only=False)
        kinds[remaining[found]] = kind
        if kind == NUMBER:
            numbers[remaining[found]] = text.filter(found).cast(pa.float64()).to_numpy()
            if with_comma is not None:
                kinds[remaining[found & with_comma.to_numpy(zero_copy_only=False)]] = COMMA
        text, remaining = text.filter(~found), remaining[~found]
    return numbers, kinds


def _format_number(number: float) -> str:
    return "" if np.isnan(number) else repr(float(number)).removesuffix(".0")
