"""Which rows go into which panel, how large the panels are, and how many a page holds."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from simstudy.report import style
from simstudy.report.plots.tidy import Tidy
from simstudy.report.selection import SIZE

RATES = "coverage", "rejection", "bias_eliminated_coverage", "miss_below", "miss_above"
_PAGE, _MARGIN, _SMALLEST = 8.4, 0.6, 0.68  # inches: the panels' height on a page, the y axis, and a panel's side
Drawn = list[tuple[Axes, pd.DataFrame]]


@dataclass(frozen=True)
class Panels:
    """Panels that wrap into rows, or with `across` a matrix, whose rows are then the `titles`."""

    tidy: Tidy
    titles: pd.Categorical  # of each row's panel
    columns: int
    height: float  # of a row of panels, in inches
    width: float  # of the figure
    across: pd.Categorical | None = None

    @classmethod
    def wrapped(
        cls, tidy: Tidy, by: Sequence[str], narrowest: float, height: float, margin: float = _MARGIN
    ) -> "Panels":
        """With a panel for each combination of the columns `by`."""
        titles = tidy.described(by)
        count, most = len(titles.categories), max(int((tidy.width - margin) / narrowest), 1)
        columns = math.ceil(count / math.ceil(count / most))
        width = min(tidy.width, max(4.5, margin + 1.5 * narrowest * columns))
        lines = max(style.wrapped(title, (width - margin) / columns).count("\n") for title in titles.categories)
        height = max(height, min(2.2, 0.9 * (width - margin) / columns)) if count == columns else height
        return cls(tidy, titles, columns, height + 0.12 * lines, width)

    @classmethod
    def of_estimators(cls, tidy: Tidy) -> "Panels":
        """A small square for each cell and estimator: cells down and estimators across, if they fit."""
        cell = ["scenario", SIZE] if tidy.rows[SIZE].nunique() > 1 else ["scenario"]
        count, room = len(tidy.estimators), tidy.width - _MARGIN - 0.3
        if count == 1 or count * _SMALLEST > room:
            return cls.wrapped(tidy, cell + ["estimator"] * (count > 1), 1.1, 1.25)
        side = min(room / count, 1.6)
        width = max(side * count + _MARGIN + 0.3, min(tidy.width, 4.5))
        titles, height = tidy.described(cell), min(side, 1.2) * 0.92
        squeezed = _PAGE / len(titles.categories) - 1e-9  # to fit on one page
        if "along" in tidy.rows and tidy.rows["along"].nunique(dropna=False) > 1:  # each names its own axis
            height += 0.3
        elif squeezed >= _SMALLEST:
            height = min(height, squeezed)
        return cls(tidy, titles, count, height, width, tidy.rows["estimator"].array)

    def pages(self) -> Iterator[pd.DataFrame]:
        """The rows, in as few equal parts as will each print on one page."""
        line = self.titles.codes // (self.columns if self.across is None else 1)
        lines = int(line.max()) + 1
        a_page = math.ceil(lines / math.ceil(lines / max(int(_PAGE / self.height), 1)))
        return (rows for _, rows in self.tidy.rows.groupby(line // a_page))

    def drawn(self, rows: pd.DataFrame | None = None, **sharing: Any) -> tuple[Figure, Drawn]:
        """The figure, and each panel that has anything to show with its part of `rows`."""
        rows, names = self.tidy.rows if rows is None else rows, list(self.titles.categories)
        codes = self.titles.codes.astype(int)
        place = codes if self.across is None else codes * self.columns + self.across.codes
        figure, matrix = style.grid(place.max() // self.columns + 1, self.columns, self.height, self.width, **sharing)
        parts, room = dict(list(rows.groupby(place[rows.index]))), (self.width - _MARGIN) / self.columns
        used = np.isin(np.arange(matrix.size), list(parts)).reshape(matrix.shape)
        for k in parts if self.across is None else ():
            matrix.flat[k].set_title(style.wrapped(names[k], room))
        if self.across is not None:
            for name, axis in zip(self.across.categories, matrix[0], strict=True):
                axis.set_title(style.wrapped(name, room + 0.1))
            for name, axes, has in zip(names, matrix, used, strict=True):
                axes[has.argmax()].set_ylabel(style.wrapped(name, self.height * 1.1), fontsize="small")
        _without_unused(matrix, used)
        return figure, [(matrix.flat[k], own) for k, own in parts.items()]


def _without_unused(matrix: Any, used: np.ndarray) -> None:
    """The outermost panels that remain show the ticks' labels."""
    for axis in matrix[~used]:
        axis.set_axis_off()
    for axes, has in zip(matrix, used, strict=True):
        axes[has.argmax()].tick_params(labelleft=True)
    for axes, has in zip(matrix.T, used.T, strict=True):
        axes[::-1][has[::-1].argmax()].tick_params(labelbottom=True)


def scales_agree(values: pd.Series, titles: pd.Categorical) -> bool:
    """Whether most panels would fill a fair part of a common axis."""
    by_panel = values.groupby(titles, observed=True)
    spans = by_panel.max().clip(lower=0) - by_panel.min().clip(upper=0)
    return str(values.name) in RATES or spans.median() >= (max(values.max(), 0) - min(values.min(), 0)) / 2


def value_axes(axes: Sequence[Axes], score: str, which: str = "y", level: float | None = None) -> None:
    """Once all is drawn: a rate stays within [0, 1], and an error or a width starts at 0."""
    limits = [getattr(axis, f"get_{which}lim")() for axis in axes]
    for axis, (low, high) in zip(axes, limits, strict=True):
        if score in RATES:
            low, high = max(min(low, (level or 1) - 0.1), 0) if "coverage" in score else 0, min(high, 1)
            for mark in [*axis.lines, *axis.collections]:  # one on the very edge shows whole
                mark.set(clip_on=False, in_layout=False)
        elif score in ("ermse", "width"):
            low, high = 0, max(high, 1e-4)
        getattr(axis, f"set_{which}lim")(low, high)
        getattr(axis, f"{which}axis").set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))


def few_ticks(axis: Axis, intervals: int) -> None:
    """For a small panel: with no trailing zeros."""
    axis.set_major_locator(MaxNLocator(intervals, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda value, _: f"{value:z.10g}".replace("-", "\N{MINUS SIGN}"))


def unlabelled(drawn: Drawn) -> list[Axes]:
    """Take off the names of columns, which seaborn puts on the axes."""
    for axis, rows in drawn:
        for each in axis.xaxis, axis.yaxis:
            each.set_label_text("" if each.get_label_text() in rows else each.get_label_text())
            each.label.set_visible(True)
    return [axis for axis, _ in drawn]


def looks(texts: Sequence[str], *, dashed: bool = True) -> dict[str, dict[str, Any]]:
    """A marker, and a pattern of dashes, for each level of a factor. They serve as entries of a legend too."""
    markers, dashes = "osD^vP<X>*", ["-", (0, (4, 1.5)), (0, (1, 1)), (0, (4, 1, 1, 1)), (0, (2, 2)), (0, (6, 1))]
    return {
        text: {"marker": markers[k % len(markers)], "linestyle": dashes[k % len(dashes)] if dashed else "-"}
        for k, text in enumerate(texts)
    }


def legend_of(palette: dict[str, Any], marks: dict[str, dict[str, Any]]) -> dict[str, Any]:
    return palette | ({text: {"color": "#444444", **look} for text, look in marks.items()} if len(marks) > 1 else {})


def draw_lines(axis: Axes, rows: pd.DataFrame, x: str, y: str, palette: dict, marks: dict, **options: Any) -> None:
    """A line for each `estimator`, in its colour, and for each `line`, with its mark."""
    dashes = {text: "" if look["linestyle"] == "-" else look["linestyle"][1] for text, look in marks.items()}
    markers = {text: look["marker"] for text, look in marks.items()} if options.pop("markers", True) else False
    texts = rows.astype({"estimator": str, "line": str})
    lines = {"hue": "estimator", "palette": palette, "style": "line", "dashes": dashes, "markers": markers}
    sns.lineplot(texts, x=x, y=y, **lines, estimator=None, markeredgewidth=0, legend=False, ax=axis, **options)


def draw_margins(axis: Axes, rows: pd.DataFrame, at: Any, score: str, palette: dict, *, upright: bool = True) -> None:
    """2 MCSE either side."""
    margin = 2 * rows.get(f"{score}_mcse", pd.Series(0.0, rows.index)).fillna(0)
    low, high = (each.clip(0, 1) if score in RATES else each for each in (rows[score] - margin, rows[score] + margin))
    colours = [palette[label] for label in rows["estimator"]]
    (axis.vlines if upright else axis.hlines)(at, low, high, colors=colours, linewidth=1.0 * style.font_scale())
