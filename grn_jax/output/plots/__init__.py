"""Matplotlib plots, which ``grn_jax.plot`` gathers."""
