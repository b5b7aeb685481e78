"""Keeping a finished result when a summary of it cannot be written."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from grn_jax.errors import InferenceWarning


@contextmanager
def warn_on_failure(file_name: str) -> Iterator[None]:
    """Turn an exception while writing ``file_name`` into a warning, unless it is an OSError."""
    try:
        yield
    except OSError:
        raise
    except Exception as error:
        message = f"The tables are written, but {file_name} could not be: {error!r}."
        warnings.warn(message, InferenceWarning, stacklevel=6)
