"""Differences between the networks of two conditions."""

from grn_jax.comparison.joint_fit import compare_conditions

__all__ = ["compare_conditions"]
