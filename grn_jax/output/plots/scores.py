"""A ranking against a gold standard. Several rankings can share one axes."""

import numpy as np
from matplotlib.axes import Axes

from grn_jax.output.palette import MUTED
from grn_jax.output.plots.canvas import axes, label, remark, unit_square
from grn_jax.scoring.score import Scores


def roc(scores: Scores, *, name: str = "", ax: Axes | None = None) -> Axes:
    ax = unit_square(ax, xlabel="False positive rate", ylabel="Recall")
    x, y = (np.append(0, scores.curve[column]) for column in ("false_positive_rate", "recall"))
    ax.plot(x, y, label=_key(name, f"AUROC {scores.auroc:.3f}"))
    ax.legend(fontsize=8, loc="lower right")
    return ax


def precision_recall(scores: Scores, *, name: str = "", ax: Axes | None = None) -> Axes:
    """The steps enclose the average precision. The dotted line is a random ranking's."""
    limits = -0.02, 1.02
    ax = axes(ax, (4.6, 4.4), xlabel="Recall", ylabel="Precision", xlim=limits, ylim=limits)
    recall, precision = (scores.curve[column].to_numpy() for column in ("recall", "precision"))
    key = _key(name, f"AUPR {scores.aupr:.3f}")
    ax.step(np.append(0, recall), np.append(precision[0], precision), where="pre", label=key)
    ax.axhline(scores.true_links / scores.pairs, color=MUTED, linestyle=":")
    ax.legend(fontsize=8)
    return ax


def calibration(scores: Scores, *, name: str = "", ax: Axes | None = None) -> Axes:
    """The share of true links by stated probability, with each bin's number of pairs."""
    ax = unit_square(ax, xlabel="Stated probability", ylabel="Share of true links")
    bins = scores.calibration
    if bins.empty:
        return remark(ax, "These scores are not probabilities")
    points = bins[["mean_probability", "share_true"]].to_numpy()
    (line,) = ax.plot(*points.T, "o-", label=_key(name, f"error {scores.calibration_error:.3f}"))
    for point, pairs in zip(points, bins["pairs"], strict=True):
        ax.annotate(
            f"{pairs:,}", point, (4, 5), textcoords="offset points", size=7, color=line.get_color()
        )
    ax.legend(fontsize=8, loc="upper left")
    return ax


def _key(name: str, figure: str) -> str:
    return f"{figure}: {label(name)}" if name else figure
