"""The options that settle an ambiguous table, and how messages name them."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from grn_jax.data.tables.headings import get_role
from grn_jax.errors import InputError, quote_some

SHEET_OPTION = "a sample sheet (--samples, or samples=)"
TIMES_OPTION = f"Give the times in order (--times, or times=), or {SHEET_OPTION}."
REPEATS_OPTION = (
    "Say whether repeats are 'replicates' or 'series' (--repeats, or repeats=), or tell the "
    f"samples apart with a 'replicate' or a 'series' column, or with {SHEET_OPTION}."
)
PSEUDOTIME_OPTION = "Single cells need their pseudotime (--pseudotime, or pseudotime=)."
DUPLICATES_OPTION = "Combine them by 'sum' or 'mean' (--duplicates, or duplicates=)."
ROLES = ("time", "series", "replicate", "gene", "identifier", "value", "ignore")


def format_role_option(role: str) -> str:
    return f"(--role HEADING={role}, or roles=)"


@dataclass(frozen=True)
class ReadingOptions:
    """The validated options of ``read_expression``."""

    times: list[float]
    repeats: str | None
    genes_in: str | None
    duplicates: str | None
    roles: Mapping[str, str]
    """By heading in lower case."""
    listed_samples: Collection[str] = ()
    """The match keys of the names in the sample sheet."""
    matched_headings: set[str] = field(default_factory=set)

    @classmethod
    def parse(
        cls,
        times: Sequence[float] | str | None = None,
        repeats: str | None = None,
        genes_in: str | None = None,
        duplicates: str | None = None,
        roles: Mapping[str, str] | None = None,
    ) -> Self:
        _check_choice("repeats", repeats, ("replicates", "series"))
        _check_choice("genes_in", genes_in, ("rows", "columns"))
        _check_choice("duplicates", duplicates, ("sum", "mean"))
        roles = {str(heading).strip().lower(): role for heading, role in (roles or {}).items()}
        for role in roles.values():
            _check_choice("role", role, ROLES)
        numbers = [] if times is None else _parse_time_list(times)
        return cls(numbers, repeats, genes_in, duplicates, roles)

    def get_explicit_role(self, heading: str) -> str | None:
        if role := self.roles.get(heading.lower()):
            self.matched_headings.add(heading.lower())
        return role

    def get_role(self, heading: str) -> str | None:
        """The heading's role as a label. A gene or a value has none."""
        role = self.get_explicit_role(heading) or get_role(heading)
        return None if role in ("gene", "value") else role

    def check_roles_matched(self) -> None:
        if unmatched := [name for name in self.roles if name not in self.matched_headings]:
            raise InputError(f"roles (--role) names {quote_some(unmatched)}: no such heading.")


def _check_choice(option: str, value: str | None, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        raise InputError(f"Unknown {option} {value!r}. Choose from {quote_some(choices)}.")


def _parse_time_list(times: Sequence[float] | str) -> list[float]:
    try:
        cells = re.split(r"[,;\s]+", times.strip()) if isinstance(times, str) else times
        numbers = [float(cell) for cell in cells]
    except (TypeError, ValueError):
        numbers = []
    if not numbers or not np.isfinite(numbers).all():
        raise InputError(f"The times must be a list of numbers, such as 0,0.5,1, not {times!r}.")
    return numbers
