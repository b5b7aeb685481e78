"""Curves and scores of a ranking against a gold standard, and the Bayesian false discovery rate."""
