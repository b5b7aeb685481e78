"""The links of the network plot and their legend, in the styles that the report uses."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch
from matplotlib.path import Path
from matplotlib.transforms import Affine2D

from grn_jax.output import palette
from grn_jax.output.summary import DOUBTFUL_ERROR

_POINTS_PER_PIXEL = 0.75
_NODE_GAP = 1.5
_LEGEND_MARKERS = {"triangle": ">", "tee": "|", "diamond": "D", "none": ""}


def get_style_keys(link: Any) -> list[str]:
    """Return the keys of ``LINK_STYLES`` for a row of the edge table."""
    keys = [palette.SIGN_STYLES[link.sign]]
    if hasattr(link, "known") and not link.forced:
        keys.append("known" if link.known else "new")
    keys.append("forced" if link.forced else link.link_type)
    return [*keys, "doubtful"] if link.mcse > DOUBTFUL_ERROR else keys


def draw_link(ax: Axes, link: Any, source: pd.Series, target: pd.Series, is_curved: bool) -> None:
    """Draw a line and its arrowhead between two nodes, each with ``x``, ``y`` and ``diameter``."""
    style = _merge_styles(get_style_keys(link))
    build_patch = partial(
        FancyArrowPatch,
        (source["x"], source["y"]),
        (target["x"], target["y"]),
        connectionstyle=f"arc3,rad={0.15 * is_curved}",
        shrinkA=source["diameter"] / 2,
        mutation_scale=_POINTS_PER_PIXEL,
    )
    gap = target["diameter"] / 2 + _NODE_GAP
    line_gap = gap + (1 if style["arrow"] == "tee" else 5)
    ax.add_patch(build_patch(arrowstyle="-", shrinkB=line_gap, **_get_line_properties(style)))
    # A patch of its own keeps the head solid on a dashed line.
    head = build_patch(shrinkB=gap, color=style["color"], alpha=style["opacity"], lw=0)
    head.set_arrowstyle(partial(_build_arrowhead, style["arrow"]))  # type: ignore[arg-type]
    ax.add_patch(head)


def draw_legend(ax: Axes, style_keys: set[str], has_role_colors: bool) -> None:
    styles = [_merge_styles([key]) for key in palette.LINK_STYLES if key in style_keys]
    handles = [
        Line2D(
            [],
            [],
            label=style["label"],
            marker=_LEGEND_MARKERS[style["arrow"]],
            markeredgewidth=2 if style["arrow"] == "tee" else 0,
            **_get_line_properties(style),
        )
        for style in styles
    ]
    if has_role_colors:
        colors: dict[str, Any] = {"color": palette.REGULATOR, "markeredgecolor": palette.MUTED}
        handles.append(Line2D([], [], ls="", marker="o", ms=9, label="has targets", **colors))
    ax.legend(handles=handles, ncols=4, loc="upper center", bbox_to_anchor=(0.5, 0), frameon=False)


def _merge_styles(keys: list[str]) -> dict[str, Any]:
    style = dict(palette.BASE_LINK_STYLE)
    for key in keys:
        style |= palette.LINK_STYLES[key]
    return style


def _get_line_properties(style: dict[str, Any]) -> dict[str, Any]:
    # Matplotlib multiplies a dash pattern by the line's width.
    dashes = tuple(length / style["width"] for length in style["dash"])
    return {
        "color": style["color"],
        "alpha": style["opacity"],
        "linewidth": _POINTS_PER_PIXEL * style["width"],
        "linestyle": (0, dashes) if dashes else "-",
    }


def _build_arrowhead(shape: str, path: Path, scale: float, *_: float) -> tuple[Path, bool]:
    """Matplotlib's arrow style: return the filled polygon at the end of ``path``."""
    before, end = np.asarray(path.vertices, float)[-2:]
    x_offset, y_offset = end - before
    corners = palette.ARROWHEADS[shape]
    transform = Affine2D().scale(scale).rotate(np.arctan2(y_offset, x_offset)).translate(*end)
    return Path([*corners, corners[0]], closed=True).transformed(transform), True
