"""Plots that set the estimators side by side in each cell: violins and lollipops."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simstudy.report import style
from simstudy.report.plots.panels import Drawn, Panels, draw_margins, scales_agree, unlabelled, value_axes
from simstudy.report.plots.tidy import SIZE_LABEL, Data, Facet, Palette, Tidy, score_title
from simstudy.report.selection import SIZE
from simstudy.report.style import GUIDE, LETTER

_MOST_COLOURS, _BREADTH = 10, 0.84  # that a reader tells apart; of a group, on its axis


@dataclass(frozen=True)
class Arrangement:
    """Within a panel, groups along one axis, and in each group the estimators."""

    panels: Panels
    groups: pd.Categorical  # of each row
    name: str  # of that axis
    is_upright: bool
    is_dodged: bool  # otherwise a group has one estimator

    @classmethod
    def of(cls, tidy: Tidy) -> "Arrangement":
        by, rest, count = tidy.facets, tidy.rest_of_cell(tidy.facets), len(tidy.estimators)
        is_dodged = "estimator" not in by and count > 1
        if is_dodged and (not rest or count > _MOST_COLOURS):  # a named row for each estimator
            by, rest, is_dodged = [*by, *rest], ["estimator"], False
        elif not rest and by == ["scenario"] and tidy.rows["scenario"].nunique() > 1:
            by, rest = [SIZE], by
        rest = rest or [SIZE]
        groups = tidy.rows[SIZE].array if rest == [SIZE] else tidy.described(rest)
        labels, slots = max(map(len, groups.categories)) * LETTER, count if is_dodged else 1
        needed = len(groups.categories) * max(0.105 * slots, labels + 0.05)
        if is_upright := rest != ["estimator"] and needed <= 1.15 * (tidy.width - 0.6):
            panels = Panels.wrapped(tidy, by, max(needed, 1.4), 1.5)
        else:
            lines = 1 + max(style.wrapped(name, tidy.width / 2 - 0.3).count("\n") for name in groups.categories)
            height = 0.3 + len(groups.categories) * max(0.08 * slots, 0.14 * lines)
            panels = Panels.wrapped(tidy, by, 1.35, height, min(labels + 0.3, tidy.width / 2))
        return cls(panels, groups, SIZE_LABEL if rest == [SIZE] else "", is_upright, is_dodged)

    def drawn(self, score: str) -> tuple[Figure, Drawn]:
        """The rows gain their `group`, and their `place` on its axis."""
        tidy = self.panels.tidy
        within = (tidy.rows["estimator"].cat.codes + 0.5) / len(tidy.estimators) - 0.5
        rows = tidy.rows.assign(group=self.groups, place=self.groups.codes + _BREADTH * within * self.is_dodged)
        is_shared = scales_agree(rows[score], self.panels.titles)
        return self.panels.drawn(rows, sharex=self.is_upright or is_shared, sharey=not self.is_upright or is_shared)

    def xy(self, along: object, value: object) -> dict:
        return {"x": along, "y": value} if self.is_upright else {"x": value, "y": along}

    def guide(self, axis: Axes, value: float) -> None:
        (axis.axhline if self.is_upright else axis.axvline)(value, **GUIDE)

    def finished(self, figure: Figure, drawn: Drawn, score: str, label: str, level: float | None = None) -> Figure:
        axes, tidy = unlabelled(drawn), self.panels.tidy
        names = [style.wrapped(name, tidy.width / 2 - 0.3) for name in self.groups.categories]
        for axis in axes:
            (axis.xaxis if self.is_upright else axis.yaxis).set_ticks(range(len(names)), names)
            axis.set(**{"xlim": (-0.5, len(names) - 0.5)} if self.is_upright else {"ylim": (len(names) - 0.5, -0.5)})
            for k in range(1, len(names), 2) if self.is_dodged else ():
                (axis.axvspan if self.is_upright else axis.axhspan)(k - 0.5, k + 0.5, color="#8881", lw=0, zorder=0)
        value_axes(axes, score, "y" if self.is_upright else "x", level)
        is_named = "estimator" in tidy.facets or list(self.groups.categories) == tidy.estimators
        return style.finish(figure, **self.xy(self.name, label), legend=None if is_named else tidy.palette)


def violins(
    data: Data,
    score: str = "ermse",
    estimand: str | None = None,
    *,
    facet: Facet = None,
    width: int | str | None = None,
    palette: Palette = None,
) -> Figure:
    """A score's distribution over replicates, with its median and quartiles. A table is like `results.scores`."""
    tidy = Tidy.of(data, "scores", [score, "replicate"], estimand, facet, width, palette)
    arranged = Arrangement.of(tidy)
    (figure, drawn), scale = arranged.drawn(score), style.font_scale()
    for axis, _ in drawn:  # or every violin would rescale every panel
        axis.set_autoscale_on(False)
    for axis, rows in drawn:
        sns.violinplot(
            rows,
            **arranged.xy("group", score),
            orient="x" if arranged.is_upright else "y",
            hue="estimator",
            palette=tidy.palette,
            dodge=arranged.is_dodged,
            width=_BREADTH if arranged.is_dodged or len(arranged.groups.categories) > 2 else 0.4,
            cut=0,
            gridsize=48,
            density_norm="width",
            inner=None,
            saturation=1,
            linewidth=0.3,
            legend=False,
            ax=axis,
        )
        quartiles = rows.groupby("place")[score].quantile(np.array([0.25, 0.5, 0.75])).unstack()
        (axis.vlines if arranged.is_upright else axis.hlines)(
            quartiles.index, quartiles[0.25], quartiles[0.75], color="black", linewidth=0.7 * scale
        )
        medians = arranged.xy(quartiles.index, quartiles[0.5])
        axis.scatter(**medians, s=4 * scale**2, color="white", edgecolor="black", linewidth=0.3, zorder=3)
    for axis, _ in drawn:
        axis.autoscale()
    for axis, _ in drawn if score == "bias" else ():
        arranged.guide(axis, 0)
    return arranged.finished(figure, drawn, score, tidy.label(score_title(score)))


def lollipop(
    data: Data,
    score: str = "coverage",
    estimand: str | None = None,
    *,
    guide: float | None = None,
    label: str | None = None,
    facet: Facet = None,
    width: int | str | None = None,
    palette: Palette = None,
) -> Figure:
    """A score's or a measure's mean, with 2 MCSE either side. A table is like `results.summary`.

    Its stem starts at `guide`: by default the level for a coverage, 1 less that for a rejection rate, or else 0.
    """
    tidy = Tidy.of(data, "summary", [score], estimand, facet, width, palette)
    arranged = Arrangement.of(tidy)
    (figure, drawn), guide = arranged.drawn(score), tidy.ideal(score) if guide is None else guide
    for axis, rows in drawn:
        if guide is not None:
            colours = [tidy.palette[each] for each in rows["estimator"]]
            stems = axis.vlines if arranged.is_upright else axis.hlines
            stems(rows["place"], guide, rows[score], colors=colours, linewidth=0.5, alpha=0.6)
            arranged.guide(axis, guide)
        draw_margins(axis, rows, rows["place"], score, tidy.palette, upright=arranged.is_upright)
        heads = {"hue": "estimator", "palette": tidy.palette, "s": 13 * style.font_scale() ** 2, "linewidth": 0}
        sns.scatterplot(rows, **arranged.xy("place", score), **heads, zorder=3, legend=False, ax=axis)
    return arranged.finished(figure, drawn, score, label or tidy.label(score_title(score)), guide)
