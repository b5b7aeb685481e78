"""Delimited text as a grid."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count, islice
from typing import Any

import chardet
import pyarrow as pa
import pyarrow.compute as pc

from grn_jax.data.limits import LIMITS, check_limit
from grn_jax.data.tables.grid import Grid
from grn_jax.errors import InputError

SEPARATORS = "\t;,| "
BLOCK_CELL_COUNT = 2_000_000
_SAMPLE_BYTES = 2**22
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_UNIT_SEPARATOR = "\x1f"
_NUMBER = re.compile(r'[ "]*[+-]?\d[\d.,]*([eE][+-]?\d+)?[ "]*')

type NamePredicate = Callable[[str], object]


def read_delimited(
    source: str, content: bytes, separators: str, is_gene: NamePredicate | None
) -> Grid:
    """A line that starts with ``#`` is a comment, unless it is a row or ``is_gene`` knows it."""
    check_limit(source, max(content.count(b"\n"), content.count(b"\r")), "rows")
    encoding = _detect_encoding(source, content, is_complete=True)
    records = _read_records(source, io.BytesIO(content), encoding, separators, is_gene)
    return _collect_records(source, records, math.inf).drop_empty()


def stream_delimited(source: str, stream: io.BufferedIOBase) -> Iterator[Grid]:
    """Yield blocks of rows. They keep their empty rows and columns, so the columns stay aligned."""
    encoding = _detect_encoding(source, stream.read(_SAMPLE_BYTES), is_complete=False)
    records = _read_records(source, stream, encoding, SEPARATORS, None)
    for first in records:
        yield _collect_records(source, chain([first], records), BLOCK_CELL_COUNT)


def _detect_encoding(source: str, content: bytes, is_complete: bool) -> str:
    # At max_bytes, chardet allows for a character that is cut in two.
    max_bytes = len(content) + 1 if is_complete else _SAMPLE_BYTES
    encoding = chardet.detect(content, max_bytes=max_bytes, include_encodings=_ENCODINGS)
    if encoding["encoding"] is None:
        raise InputError(f"{source} is not text. Save it as CSV, xlsx or Parquet.")
    return encoding["encoding"]


def _read_records(
    source: str, stream: Any, encoding: str, separators: str, is_gene: NamePredicate | None
) -> Iterator[tuple[int, str]]:
    with io.TextIOWrapper(stream, encoding, "replace") as text:

        def read_lines() -> Iterator[str]:
            text.seek(0)
            for line_count in count(1):
                if not (line := text.readline(LIMITS["characters in a line"] + 1)):
                    return
                check_limit(source, len(line), "characters in a line")
                check_limit(source, line_count - 1, "rows")
                yield line

        top = list(islice((line[:2000] for line in read_lines() if line[0] not in "#!\n"), 30))
        if top and top[0].startswith("^"):
            separators = "\t"  # GEO's SOFT, whose first lines have no separator
        separator = max(separators, key=lambda separator: _score_separator(top, separator))
        yield from _split_records(source, read_lines(), separator, is_gene)


def _collect_records(source: str, records: Iterable[tuple[int, str]], block_size: float) -> Grid:
    """Consume ``records`` up to the one that completes ``block_size`` cells."""
    line_numbers, texts, cell_count = [], [], 0
    for line_number, record in records:
        cell_count += record.count(_UNIT_SEPARATOR) + 1
        check_limit(source, cell_count, "cells")
        line_numbers.append(line_number)
        texts.append(record)
        if cell_count >= block_size:
            break
    rows = pa.array(texts, pa.large_string())
    del texts
    return Grid.from_text(source, pc.split_pattern(rows, _UNIT_SEPARATOR), line_numbers)


def _score_separator(lines: list[str], separator: str) -> tuple[bool, int]:
    """The right separator splits most lines, and isolates the most numbers."""
    rows = [line.strip("\n ").split(separator) for line in lines]
    number_count = sum(bool(_NUMBER.fullmatch(cell)) for row in rows for cell in row if row[1:])
    # A name such as "Gene 1" is no reason to split at spaces.
    penalty = len(rows) if separator == " " else 0
    return 2 * sum(len(row) > 1 for row in rows) >= len(rows), number_count - penalty


def _is_comment(line: str, separator: str, is_gene: NamePredicate | None) -> bool:
    first, *others = line.split(separator)
    is_gct_version = re.fullmatch(r"#1\.[23]", first)
    is_count = len(others) == 1 and " " not in first and first[1:] and others[0].isdigit()
    return not (any(others[1:]) or is_gct_version or is_count or (is_gene and is_gene(first)))


def _split_records(
    source: str, lines: Iterator[str], separator: str, is_gene: NamePredicate | None
) -> Iterator[tuple[int, str]]:
    """Each row's line number, and its unquoted cells joined by a character that none holds."""
    numbered = enumerate(lines, 1)
    holds_rows = re.compile(rf"\n.*[{separator}] ?-?\d.*[{separator}] ?-?\d")
    for number, line in numbered:
        line = line.rstrip("\n")
        if separator == " " and ("  " in line or "\t" in line or line != line.strip()):
            line = " ".join(line.split())
        if line.startswith("#") and _is_comment(line, separator, is_gene):
            continue
        # The csv module is slow on millions of numbers, so it reads only up to the last quote.
        cut = -1 if line.count('"') % 2 else line.find(separator, line.rfind('"') + 1)
        head, tail = (line, "") if cut < 0 else (line[:cut], line[cut:])
        following = chain([head + "\n"], (line for _, line in numbered))
        try:
            cells = next(csv.reader(following, delimiter=separator, skipinitialspace=True))
        except csv.Error:
            cells = None
        if cells is None or any("\n" in cell and holds_rows.search(cell) for cell in cells):
            raise InputError(f"{source}, line {number}: a quotation mark is not closed.")
        yield number, _UNIT_SEPARATOR.join(cells) + tail.replace(separator, _UNIT_SEPARATOR)
