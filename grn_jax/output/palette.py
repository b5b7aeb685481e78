"""The colours and line styles of the plots and the report, which suit colour-blind readers."""

from typing import Any

ACTIVATION = "#1f6fb2"
REPRESSION = "#d1591b"
UNSIGNED = "#6f7c88"
INK = "#22303c"
MUTED = "#8a97a3"
REGULATOR = "#f5cf6b"
ACTIVITY_REGULATOR = "#c3a9e6"
ACTIVITY_LINE = "#6a45a0"
TARGET = "#dfe6ec"
GROUPS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7b5ea7", "#6b6b47")

BASE_LINK_STYLE = {"color": INK, "width": 1.6, "dash": [], "opacity": 1, "arrow": "none"}
LINK_STYLES: dict[str, dict[str, Any]] = {
    "activation": {"label": "activates", "color": ACTIVATION, "arrow": "triangle"},
    "repression": {"label": "represses", "color": REPRESSION, "arrow": "tee"},
    "unsigned": {"label": "sign unclear", "color": UNSIGNED, "arrow": "diamond"},
    "known": {"label": "known", "width": 0.9},
    "new": {"label": "new", "width": 2.4},
    "alpha": {"label": "α-link"},
    "beta": {"label": "β-link", "dash": [6, 3]},
    "forced": {"label": "forced on", "color": INK, "width": 3},
    "candidate": {"label": "below the cut-off", "dash": [2, 3]},
    "doubtful": {"label": "doubtful", "opacity": 0.35},
}
"""A link overrides the base with the styles that apply to it, in this order.

``known`` and ``new`` apply only with a prior network. Lengths are in pixels.
"""
SIGN_STYLES = {1: "activation", -1: "repression", 0: "unsigned"}
ARROWHEADS: dict[str, list[tuple[float, float]]] = {
    "triangle": [(0, 0), (-11, -4.5), (-11, 4.5)],
    "tee": [(0, -6.5), (0, 6.5), (-2.6, 6.5), (-2.6, -6.5)],
    "diamond": [(0, 0), (-5, -4), (-10, 0), (-5, 4)],
}
"""Polygons at the end of a line that runs along x to the origin."""
