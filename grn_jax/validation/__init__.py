"""Checking models on held-out data."""

from grn_jax.validation.cross_validation import cross_validate

__all__ = ["cross_validate"]
