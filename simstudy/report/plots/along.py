"""Plots along the points of a curve or a grid."""

from collections.abc import Mapping, Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simstudy.core.grids import FPF
from simstudy.core.places import ALONG_FPF
from simstudy.errors import require_known
from simstudy.report import style
from simstudy.report.plots.panels import (
    Drawn,
    Panels,
    draw_lines,
    few_ticks,
    legend_of,
    looks,
    scales_agree,
    unlabelled,
    value_axes,
)
from simstudy.report.plots.tidy import Data, Facet, Palette, Tidy, score_title
from simstudy.report.selection import shown_value
from simstudy.report.style import GUIDE
from simstudy.report.tables import capitalised

_MOST_MARKED_LINES, _MOST_TICKS = 8, 8


def _with_lines(tidy: Tidy) -> pd.DataFrame:
    """With the `line` that each point is on, and where the points lie along no covariate, the `tick` of each."""
    rows = tidy.rows.assign(along=tidy.rows.get("along", pd.Series(dtype="str")))
    places = rows[[name for name in rows if str(name).startswith("at_")]]
    others = places.apply(lambda column: column.mask(rows["along"].isna() | (column.name == "at_" + rows["along"])))
    several = ["estimand"] if "estimand" in rows and rows["estimand"].nunique() > 1 else []
    line = Tidy(rows[several].join(others), {}, 0, []).described([*several, *others])
    lacking = places[rows["along"].isna()]
    ticks = [", ".join(shown_value(each) for each in row if pd.notna(each)) for row in lacking.to_numpy()]
    names = [", ".join(lacking.columns[has].str.removeprefix("at_")) or "Point" for has in lacking.notna().to_numpy()]
    along = rows["along"].astype(object).fillna(pd.Series(names, lacking.index))
    return rows.assign(line=line, along=along, tick=pd.Series(ticks, lacking.index, object))


def _named_axes(drawn: Drawn) -> str:
    """The name of what runs along the panels. If that differs between them, each gets its own."""
    names = {axis: " or ".join(rows["along"].unique()) for axis, rows in drawn}
    for axis, rows in drawn:
        ticks = {at: tick for at, tick in zip(rows["at"], rows["tick"], strict=True) if isinstance(tick, str) and tick}
        if 0 < len(ticks) <= _MOST_TICKS:
            axis.set_xticks(list(ticks), ticks.values(), rotation=40 if len("".join(ticks.values())) > 12 else 0)
        else:
            few_ticks(axis.xaxis, 3)
        if len(set(names.values())) > 1:
            axis.set_xlabel(names[axis], fontsize="small", labelpad=1)
    return names[drawn[0][0]] if len(set(names.values())) == 1 else ""


def _same_places(rows: pd.DataFrame) -> bool:
    spans = rows.groupby("scenario", observed=True)["at"].agg(["min", "max"])
    overlap = spans["max"].min() - spans["min"].max()
    is_alike = rows["along"].nunique() == 1 and rows.groupby("at")["tick"].nunique().max() <= 1
    return is_alike and overlap >= 0.7 * (spans["max"].max() - spans["min"].min())


def curves(
    data: Data,
    estimand: str | Sequence[str] | None = None,
    *,
    pooled: Mapping[str, Sequence[float]] | None = None,
    label: str | None = None,
    width: int | str | None = None,
    palette: Palette = None,
) -> Figure:
    """Mean estimates with their simulation bands and the truth. A table is like `results.curves`.

    `pooled` holds the true pooled ROC curves, by scenario.
    """
    tidy = Tidy.of(data, "curves", ["at", "truth", "mean", "low", "high"], estimand, "scenario", width, palette)
    rows, panels = _with_lines(tidy).sort_values("at", kind="stable"), Panels.of_estimators(tidy)
    is_roc = (rows["along"] == ALONG_FPF).all() and rows["truth"].between(-1e-6, 1 + 1e-6).all()
    own = "none" if panels.across is None else "row"
    figure, drawn = panels.drawn(rows, sharex=_same_places(rows) or own, sharey="all" if is_roc else own)
    texts = [text for text in rows["line"].cat.categories if text]
    marks = looks(texts, dashed=False) if 1 < len(texts) <= _MOST_MARKED_LINES else {}
    for axis, cell in drawn:
        for text, line in cell.groupby("line", observed=True):
            _draw_band(axis, line, tidy.palette[line["estimator"].iloc[0]], marks.get(str(text), {}))
        if pooled and (scenario := cell["scenario"].iloc[0]) in pooled:
            axis.plot(FPF, pooled[scenario], color="black", linewidth=0.8, linestyle=":")
        few_ticks(axis.yaxis, 2 if is_roc else 3)
    if is_roc:
        drawn[0][0].set_ylim(-0.03, 1.03)
    legend = {"Truth": GUIDE, "Mean estimate": {"color": "#555555"}, "2.5% to 97.5% of replicates": "#D0D0D0"}
    legend |= {"True pooled ROC": {**GUIDE, "linestyle": ":"}} if pooled else {}
    titles = " and ".join(map(str, rows["estimand"].unique())) if "estimand" in rows else "Estimate"
    label = label or ("True positive fraction" if is_roc else capitalised(titles))
    return style.finish(figure, _named_axes(drawn), label, legend_of(legend, marks))


def _draw_band(axis: Axes, line: pd.DataFrame, colour: str, mark: dict) -> None:
    at, mean, low, high, truth = (line[name].to_numpy() for name in ("at", "mean", "low", "high", "truth"))
    if line["tick"].notna().all() or len(line) == 1:  # nothing lies between the points
        axis.vlines(at, low, high, color=colour, alpha=0.25, linewidth=5)
        axis.plot(at, mean, color=colour, linestyle="", marker=mark.get("marker", "o"))
        axis.plot(at, truth, color="black", linestyle="", marker="_", markersize=7)
        axis.margins(x=0.15)
    else:
        axis.fill_between(at, low, high, color=colour, alpha=0.25, linewidth=0)
        axis.plot(at, mean, color=colour, **mark, markevery=max(len(at) // 3, 1), markersize=2.5)
        axis.plot(at, truth, **GUIDE)


def along_panels(tidy: Tidy) -> Panels:
    return Panels.wrapped(tidy, [*tidy.facets, *tidy.rest_of_cell(tidy.facets)], 1.3, 1.45)


def along_grid(
    data: Data,
    score: str = "coverage",
    estimand: str | None = None,
    *,
    facet: Facet = None,
    width: int | str | None = None,
    palette: Palette = None,
) -> Figure:
    """The `bias` or the `coverage` at each point of a curve or a grid. A table is like `results.curves`."""
    require_known("score along a grid,", [score], ["bias", "coverage"])
    needs = ["at", "mean", "truth"] if score == "bias" else ["at", "coverage"]
    tidy = Tidy.of(data, "curves", needs, estimand, facet, width, palette)
    rows, panels = _with_lines(tidy), along_panels(tidy)
    rows = rows.assign(bias=rows["mean"] - rows["truth"]) if score == "bias" else rows
    figure, drawn = panels.drawn(rows, sharex=_same_places(rows), sharey=scales_agree(rows[score], panels.titles))
    marks, guide = looks(rows["line"].cat.categories), tidy.ideal(score)
    is_marked = rows["at"].nunique() <= 12 or len(marks) > 1
    for axis, own in drawn:
        every = max(own["at"].nunique() // 6, 1)
        draw_lines(axis, own, "at", score, tidy.palette, marks, markers=is_marked, markevery=every)
        if guide is not None:
            axis.axhline(guide, **GUIDE)
    value_axes(unlabelled(drawn), score, level=guide)
    named = {text: look for text, look in marks.items() if len(marks) <= _MOST_MARKED_LINES}
    legend = legend_of(tidy.palette, {text or "Other scenarios": look for text, look in named.items()})
    return style.finish(figure, _named_axes(drawn), tidy.label(score_title(score)), legend)
