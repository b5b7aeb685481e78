"""Single cells along a pseudotime, binned into a time course."""
