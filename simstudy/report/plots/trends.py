"""Plots of means against a parameter, or against the sample size."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from simstudy.errors import InputError, require_known
from simstudy.report import style
from simstudy.report.plots.panels import (
    Panels,
    draw_lines,
    draw_margins,
    legend_of,
    looks,
    scales_agree,
    unlabelled,
    value_axes,
)
from simstudy.report.plots.tidy import Data, Facet, Palette, Tidy, colours_of, score_title
from simstudy.report.selection import SIZE, Selection, shown_value
from simstudy.report.style import GUIDE
from simstudy.scoring.sample_sizes import REACHED, allocations, sizes_reaching

_MOST_SIZES_IN_A_PANEL = 4
_SCORE = "score shown"  # a column, whose name no parameter can have


def sweep_keys(tidy: Tidy, parameter: str) -> tuple[list[str], list[str]]:
    """The columns that make a sweep's panels, and those that make its lines, beside the estimator."""
    rest = tidy.rest_of_cell([parameter] if parameter in tidy.factors("scenario") else [])
    is_encoded = SIZE in rest and tidy.rows[SIZE].nunique() <= _MOST_SIZES_IN_A_PANEL
    return [name for name in rest if name != SIZE or not is_encoded], [SIZE] * is_encoded


def sweep_panels(tidy: Tidy, parameter: str, scores: Sequence[str]) -> Panels:
    """With several scores, each row is repeated for each, which is its column of panels."""
    by, _ = sweep_keys(tidy, parameter)
    if len(scores) == 1:
        return Panels.wrapped(replace(tidy, rows=tidy.rows.assign(**{_SCORE: scores[0]})), by, 1.25, 1.3)
    rows = pd.concat([tidy.rows.dropna(subset=score).assign(**{_SCORE: score}) for score in scores], ignore_index=True)
    long, across = replace(tidy, rows=rows), pd.Categorical(rows[_SCORE], scores).rename_categories(score_title)
    return Panels(long, long.described(by), len(scores), 1.35, min(tidy.width, 1 + 2.2 * len(scores)), across)


def sweep(
    data: Data,
    parameter: str,
    scores: str | Sequence[str] = "ermse",
    estimand: str | None = None,
    *,
    width: int | str | None = None,
    palette: Palette = None,
) -> Figure:
    """Means against a scenario's parameter or an estimator's option, with 2 MCSE either side.

    Sizes differ in their marks, and every other factor has its own panels. A table is like `results.summary`.
    """
    parameter = data.parameters.get(parameter, parameter) if isinstance(data, Selection) else parameter
    tidy, scores = Tidy.of(data, "summary", [parameter], estimand, "scenario", width, palette), _listed(scores)
    require_known("column", scores, list(tidy.rows))
    options = tidy.factors("estimator")
    require_known("swept parameter", [parameter], [*tidy.factors("scenario"), *options])
    if not (scores := [score for score in scores if tidy.rows[score].notna().any()]):
        raise InputError("there is nothing to draw: no row has those scores")
    tidy = replace(tidy, rows=tidy.rows.dropna(subset=scores, how="all").reset_index(drop=True))
    panels, colours = sweep_panels(tidy, parameter, scores), tidy.palette
    rows = panels.tidy.rows.assign(line=panels.tidy.described(sweep_keys(tidy, parameter)[1]))
    if parameter not in tidy.factors("scenario"):  # a line joins the estimators that differ in it alone
        rows["estimator"] = panels.tidy.described([k for k in ["method", *options] if k != parameter and k in rows])
        colours = colours_of(list(rows["estimator"].cat.categories), None if isinstance(palette, dict) else palette)
    swept = panels.tidy.rows[parameter]
    is_number = swept.dtype.kind in "if"
    codes, levels = pd.factorize(swept, sort=True)
    rows["value"], marks = swept if is_number else codes, looks(rows["line"].cat.categories)
    apart = (rows["estimator"].cat.codes - (len(colours) - 1) / 2) / max(len(colours), 4)  # lest one hide another
    rows["value"] = rows["value"] + apart * np.ptp(rows["value"]) * min(0.1, 0.3 / len(levels))
    shared = "col" if len(scores) > 1 else scales_agree(rows[scores[0]], panels.titles)
    figure, drawn = panels.drawn(rows, sharex=True, sharey=shared)
    for axis, own in drawn:
        draw_lines(axis, own, "value", score := own[_SCORE].iloc[0], colours, marks, linewidth=0.8 * style.font_scale())
        draw_margins(axis, own, own["value"], score, colours)
        if (guide := tidy.ideal(score)) is not None and score not in ("ermse", "width"):
            axis.axhline(guide, **GUIDE)
        if not is_number or len(levels) <= 4:
            axis.set_xticks(levels if is_number else range(len(levels)), map(shown_value, levels))
    unlabelled(drawn)
    for score in scores:
        value_axes([axis for axis, own in drawn if own[_SCORE].iloc[0] == score], score, level=tidy.level)
    label = tidy.label(score_title(scores[0]) if len(scores) == 1 else "Scores")
    return style.finish(figure, parameter, label, legend_of(colours, marks))


def _listed(scores: str | Sequence[str]) -> list[str]:
    return [scores] if isinstance(scores, str) else list(scores)


def size_panels(tidy: Tidy) -> Panels:
    by = [name for name in tidy.facets if name != SIZE]
    return Panels.wrapped(tidy, [*by, *tidy.rest_of_cell([*by, SIZE])] or ["scenario"], 1.55, 1.5)


def against_size(
    data: Data,
    measure: str = "rejection",
    estimand: str | None = None,
    *,
    target: float | None = None,
    facet: Facet = None,
    width: int | str | None = None,
    palette: Palette = None,
) -> Figure:
    """Power (`rejection`) or interval `width` against the number of subjects. A table is like `results.summary`.

    The size at which each estimator reaches the `target` is marked, and written in its colour.
    """
    require_known("measure against size,", [measure], ["rejection", "width"])
    tidy = Tidy.of(data, "summary", [measure, f"{measure}_mcse"], estimand, facet, width, palette)
    panels, total = size_panels(tidy), tidy.rows["n_healthy"] + tidy.rows["n_diseased"]
    rows = tidy.rows.assign(total=total, line=allocations(tidy.rows))
    figure, drawn = panels.drawn(rows, sharex=True, sharey=scales_agree(rows[measure], panels.titles))
    marks, ticks = looks(rows["line"].unique()), np.unique(total)
    for axis, own in drawn:
        draw_lines(axis, own, "total", measure, tidy.palette, marks)
        draw_margins(axis, own, own["total"], measure, tidy.palette)
        if target is not None:
            axis.axhline(target, **GUIDE)
            reached = sizes_reaching(own, measure, target).query(f"outcome == {REACHED!r}")
            for k, row in enumerate(reached.itertuples()):
                size, look = row.n_healthy + row.n_diseased, {"color": tidy.palette[row.estimator]}
                axis.plot([size, size], [0, target], **look, linewidth=0.6, linestyle=":")
                corner, rise = ((0.98, 0.03), 1) if measure == "rejection" else ((0.98, 0.9), -1)
                place: dict = {
                    "xycoords": "axes fraction",
                    "textcoords": "offset fontsize",
                    "xytext": (0, 1.1 * rise * k),
                }
                axis.annotate(f"{size:,}", corner, **place, **look, ha="right", fontsize="small", in_layout=False)
    for axis in (axes := unlabelled(drawn)):
        axis.set_xscale("log")
    shown = [ticks[0]]
    for tick in ticks:  # as many as stay apart
        shown += [tick] * bool(np.log(tick / shown[-1]) > np.log(ticks[-1] / ticks[0]) / 5)
    axes[0].xaxis.set(ticks=shown, major_formatter="{x:,.0f}", minor_locator=NullLocator())
    value_axes(axes, measure)
    label = tidy.label("Rejection rate" if measure == "rejection" else score_title(measure))
    legend = legend_of(tidy.palette, {f"Healthy to diseased {text}": look for text, look in marks.items()})
    return style.finish(figure, "Subjects, healthy and diseased", label, legend | ({"Target": GUIDE} if target else {}))
