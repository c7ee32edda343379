"""Plots that show every fit: the zip plot, and method against method."""

from dataclasses import replace

import numpy as np
import seaborn as sns
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from simstudy.errors import InputError, require_known
from simstudy.report import style
from simstudy.report.plots.panels import Panels, few_ticks, unlabelled
from simstudy.report.plots.tidy import Data, Palette, Tidy, score_title
from simstudy.report.selection import TOLERANCE, Selection
from simstudy.report.style import GUIDE
from simstudy.scoring.scores import holds
from simstudy.study.keys import CELL, KEY


def zip_plot(
    data: Data, estimand: str | None = None, *, width: int | str | None = None, palette: Palette = None
) -> Figure:
    """Each fit's interval about the truth, ranked by how nearly it misses (Morris, White and Crowther 2019).

    The estimand is one number. A table is like `results.estimates()`. The palette has the two colours.
    """
    tidy = Tidy.of(data, "estimates", ["replicate", "estimate", "low", "high", "truth"], estimand, "scenario", width)
    if tidy.rows.duplicated(KEY).any():
        raise InputError("a zip plot is of one number, such as an area; of a curve, give a table of one `point`")
    panels, (holding, missing) = Panels.of_estimators(tidy), sns.color_palette(palette, 2)
    figure, drawn = panels.drawn(sharex="none" if panels.across is None else "row", sharey=True)
    for axis, rows in drawn:
        estimate, low, high, truth = rows[["estimate", "low", "high", "truth"]].to_numpy().T
        held = holds(low, high, truth, np.asarray(rows.get(TOLERANCE, 0.0)))
        arm = np.where(estimate > truth, estimate - low, high - estimate)  # the one that reaches for the truth
        order = np.lexsort([np.abs(estimate - truth) / np.maximum(arm, 1e-100), ~held])
        centile, colours = 100 * (np.arange(len(rows)) + 0.5) / len(rows), np.where(held[order, None], holding, missing)
        thickness = np.clip(60 * panels.height / len(rows), 0.15, 2)
        ends = np.array([[(low - truth)[order], centile], [(high - truth)[order], centile]]).transpose(2, 0, 1)
        axis.add_collection(
            LineCollection(list(ends), colors=colours, linewidths=thickness, rasterized=len(rows) > 300)
        )
        axis.axvline(0, color="black", linewidth=0.5)
        if tidy.level:
            axis.axhline(100 * tidy.level, **GUIDE)
        axis.autoscale_view(scaley=False)
        few_ticks(axis.xaxis, 3)
    few_ticks(drawn[0][0].yaxis, 2)
    drawn[0][0].set_ylim(0, 100)
    legend = {"Holds the truth": holding, "Misses it": missing} | ({"Nominal level": GUIDE} if tidy.level else {})
    return style.finish(
        figure, f"{tidy.label('Interval')}, less the truth", "Centile, from the safest interval", legend
    )


def paired_with(tidy: Tidy, score: str, reference: str) -> Tidy:
    """The other estimators' rows, each with the reference's score on its dataset as `theirs`."""
    keys, is_reference = [*CELL, "replicate"], tidy.rows["estimator"] == reference
    theirs = tidy.rows.loc[is_reference, [*keys, score]].rename(columns={score: "theirs"})
    if not len(rows := tidy.rows[~is_reference].merge(theirs, on=keys)):
        raise InputError(f"there is nothing to draw: no other estimator shares a dataset with {reference}")
    return replace(tidy, rows=rows.assign(estimator=rows["estimator"].cat.remove_unused_categories()))


def method_against_method(
    data: Data,
    score: str = "ermse",
    estimand: str | None = None,
    *,
    reference: str | None = None,
    width: int | str | None = None,
    palette: Palette = None,
) -> Figure:
    """Each estimator's score against the reference's, by default the first's, dataset by dataset.

    For one number, `bias` is the estimate less the truth. A table is like `results.scores`.
    """
    tidy = Tidy.of(data, "scores", [score, "replicate"], estimand, "scenario", width, palette)
    reference = data.estimators.get(reference, reference) if isinstance(data, Selection) and reference else reference
    require_known("estimator", [reference := reference or tidy.estimators[0]], tidy.estimators)
    panels = Panels.of_estimators(paired_with(tidy, score, reference))
    own = "none" if panels.across is None else "row"
    figure, drawn = panels.drawn(sharex=own, sharey=own)
    by_cell = panels.tidy.rows.groupby(CELL, observed=True)[[score, "theirs"]]
    lows, highs = by_cell.transform("min").min(axis=1), by_cell.transform("max").max(axis=1)
    for axis, rows in drawn:
        dots = {"color": tidy.palette[rows["estimator"].iloc[0]], "linewidth": 0, "alpha": 0.7}
        size = np.clip(300 / len(rows), 0.5, 6) * style.font_scale() ** 2
        sns.scatterplot(rows, x="theirs", y=score, **dots, s=size, rasterized=len(rows) > 300, ax=axis)
        low, high = lows[rows.index[0]], highs[rows.index[0]]
        limits = np.array([low, high]) + np.array([-1, 1]) * max(0.05 * (high - low), 1e-4)
        axis.plot(limits, limits, **GUIDE)
        axis.set(xlim=limits, ylim=limits)
        few_ticks(axis.xaxis, 3)
        few_ticks(axis.yaxis, 3)
    unlabelled(drawn)
    label = tidy.label("Error" if score == "bias" else score_title(score))
    others = panels.tidy.estimators
    return style.finish(figure, f"{label}: {reference}", label if others[1:] else f"{label}: {others[0]}")
