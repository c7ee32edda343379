"""The look that all figures share."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from simstudy.study.view import inches

if TYPE_CHECKING:  # matplotlib loads with the first figure, so that text output does not wait for it
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

WIDTH = inches(2)  # journal columns
FONT = 7.5  # points. Layouts are in inches at this size, and grow with a larger one
LETTER = 0.058  # inches
# Okabe and Ito's colour-blind-safe palette for the built-ins, and Tol's for the rest.
_BUILT_IN = {
    "pooled": "#8C8C8C",
    "sp_normal": "#E69F00",
    "sp_empirical": "#D55E00",
    "kernel": "#009E73",
    "bsp": "#CC79A7",
    "bnp_published": "#56B4E9",
    "bnp": "#0072B2",
    "stratified": "#332288",
    "adaptive_mode": "#882255",
    "adaptive": "#117733",
}
_SPARE = ["#AA4499", "#999933", "#44AA99", "#661100", "#6699CC", "#DDCC77", "#CC6677", "#88CCEE", "#663333"]
_RC: Any = {
    "font.size": FONT,
    "axes.titlesize": 7.5,
    "axes.titlepad": 3,
    "axes.titley": 1.0,
    "axes.linewidth": 0.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "figure.labelsize": 8,
    "legend.frameon": False,
    "lines.linewidth": 1.1,
    "lines.markersize": 3,
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
    "svg.fonttype": "none",
    "svg.hashsalt": "simstudy",
    "text.parse_math": False,  # users' labels stay text
    **{
        f"{axis}tick.{key}": value
        for axis in "xy"
        for key, value in [("labelsize", 6.5), ("major.size", 2), ("major.width", 0.5)]
    },
}
GUIDE: Any = {"color": "black", "linewidth": 0.6, "linestyle": (0, (3, 2))}
SCORES = {"ermse": "ERMSE", "bias": "Bias", "coverage": "Coverage", "width": "Interval width"}


def styled() -> AbstractContextManager:
    """Figures are made, and saved, inside this."""
    import matplotlib

    return matplotlib.rc_context(_RC)


def colours(labels: Collection[str]) -> dict[str, str]:
    """A colour for each estimator. A built-in's is the same in every study."""
    others = [label for label in labels if label not in _BUILT_IN]
    own = _BUILT_IN | dict(zip(others, distinct(_SPARE, len(others)), strict=True))
    return {label: own[label] for label in labels}


def distinct(palette: Sequence[Any], count: int) -> list[Any]:
    """The palette's first colours or, if it has too few, evenly spaced hues."""
    if count <= len(palette):
        return list(palette[:count])
    import seaborn

    return seaborn.color_palette("husl", count).as_hex()


def font_scale() -> float:
    import matplotlib

    return matplotlib.rcParams["font.size"] / FONT


def wrapped(text: str, width: float) -> str:
    return "\n".join(textwrap.fill(line, max(int(width / LETTER), 6)) for line in text.splitlines())


def grid(rows: int, columns: int, height: float, width: float = WIDTH, **sharing: Any) -> tuple[Figure, Any]:
    """A figure with `height` inches a row, and its axes as a matrix."""
    from simstudy.report.canvas import Canvas

    figure = Canvas(figsize=(width * font_scale(), (rows * height + 0.75) * font_scale()), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **sharing)


def panels(titles: Sequence[str], most_columns: int, height: float, **sharing: Any) -> tuple[Figure, list[Axes]]:
    """A titled panel for each title, wrapped into rows."""
    columns = math.ceil(len(titles) / math.ceil(len(titles) / most_columns))
    width = min(WIDTH, max(4.5, WIDTH * columns / most_columns))
    figure, matrix = grid(math.ceil(len(titles) / columns), columns, height, width, **sharing)
    axes = list(matrix.flat)
    for axis, title in zip(axes, titles, strict=False):
        axis.set_title(title)
    for k in range(len(titles), len(axes)):
        axes[k].remove()
        axes[k - columns].tick_params(labelbottom=True)
    return figure, axes[: len(titles)]


def finish(figure: Figure, x: str, y: str, legend: Mapping[str, Any] | None = None) -> Figure:
    """Label the axes, and put a legend above. A legend entry is a colour, or a line's properties."""
    from matplotlib.lines import Line2D

    width, height = figure.get_size_inches() / font_scale()
    if x:
        figure.supxlabel(wrapped(x, 0.9 * width))
    if y:
        figure.supylabel(wrapped(y, 0.9 * height), multialignment="center")
    if legend:
        looks = (look if isinstance(look, dict) else {"color": look, "linewidth": 5} for look in legend.values())
        handles = [Line2D([], [], solid_capstyle="butt", **look) for look in looks]
        lengths = [len(label) for label in legend]
        longest = sum(lengths) / len(legend) if 0.4 * len(legend) + LETTER * sum(lengths) < width else max(lengths)
        fitting = max(int(width / (0.4 + LETTER * longest)), 1)
        columns = math.ceil(len(legend) / math.ceil(len(legend) / fitting))
        figure.set_figheight((height + 0.15 * (math.ceil(len(legend) / columns) - 1)) * font_scale())
        figure.legend(
            handles, list(legend), loc="outside upper center", ncols=columns, handlelength=1.5, columnspacing=1.2
        )
    return figure


def roc_axes(axis: Axes) -> None:
    axis.set(xlim=(-0.02, 1.02), ylim=(-0.03, 1.03))
    for each in axis.xaxis, axis.yaxis:
        each.set_ticks([0, 0.5, 1], ["0", "0.5", "1"])


def band(axis: Axes, at: Any, values: Any, colour: str) -> None:
    """A line and its limits: `values` is (3, points)."""
    middle, low, high = values
    axis.fill_between(at, low, high, color=colour, alpha=0.25, linewidth=0)
    axis.plot(at, middle, color=colour)
