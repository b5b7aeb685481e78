"""The package's exception and warning."""

from collections.abc import Iterable


class InputError(ValueError):
    """A file, table or setting that cannot be used. The message names the cause."""


class InferenceWarning(UserWarning):
    """A result needs care: data were left out, or a run stopped short of its precision."""


def quote_some(names: Iterable[object], most: int = 8) -> str:
    """The first few names, for a message."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest
