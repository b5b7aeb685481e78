"""Plots of a result, as matplotlib axes. Each takes ``ax=``; ``docs/plots.md`` lists them."""

from grn_jax.output.plots.activities import activities
from grn_jax.output.plots.diagnostics import chains, link_counts, parents
from grn_jax.output.plots.experiments import experiments, prediction
from grn_jax.output.plots.fits import response, trajectories
from grn_jax.output.plots.interference import conditionals, dendrogram, threshold_scan
from grn_jax.output.plots.networks import network, probabilities
from grn_jax.output.plots.priors import priors
from grn_jax.output.plots.scores import calibration, precision_recall, roc

__all__ = [
    "activities",
    "calibration",
    "chains",
    "conditionals",
    "dendrogram",
    "experiments",
    "link_counts",
    "network",
    "parents",
    "precision_recall",
    "prediction",
    "priors",
    "probabilities",
    "response",
    "roc",
    "threshold_scan",
    "trajectories",
]
