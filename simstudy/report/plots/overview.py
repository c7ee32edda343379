"""Plots of a whole study at once: the heat map, the nested-loop plot, and accuracy against time."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import NullFormatter, NullLocator

from simstudy.errors import InputError
from simstudy.report import style
from simstudy.report.plots.panels import value_axes
from simstudy.report.plots.tidy import SIZE_LABEL, Data, Palette, Tidy, score_title
from simstudy.report.selection import SCENARIO_NAME, SIZE, setting, shown_value
from simstudy.report.style import GUIDE, LETTER
from simstudy.scoring.ranking import geometric_mean, relative_errors, undercovers

MOST_LINES = 10  # of estimators, in one panel
_MOST_TILE_ROWS, _DARKEST, _FLAG = 40, 4.0, "#D55E00"
_VALUE = "value shown"  # a column, whose name no parameter can have
_RELATIVE = "Error relative to the best"


def heat(data: Data, estimand: str | None = None, *, width: int | str | None = None, cmap: object = None) -> Figure:
    """Error relative to the best, by scenario and estimator: the geometric mean over sizes.

    A tile whose intervals cover too seldom is framed, and shows its worst coverage. Of more than 40 scenarios, there is
    a row for each value of each parameter. One estimator shows its ERMSE by size. A table is like `results.summary`.
    """
    tidy = Tidy.of(data, "summary", ["ermse"], estimand, "scenario", width)
    is_alone = len(tidy.estimators) == 1
    rows = _tiled(tidy, tidy.rows["ermse"] if is_alone else relative_errors(tidy.rows))
    tiles = rows.groupby(["tile", SIZE if is_alone else "estimator"], observed=True)
    values = tiles[_VALUE].agg("mean" if is_alone else geometric_mean).unstack()
    flags = values * np.nan
    if tidy.level and "coverage" in rows:
        rows["flagged"] = rows["coverage"].where(undercovers(rows, tidy.level, tiles["coverage"].transform("count")))
        flags = rows.groupby(tiles.keys, observed=True)["flagged"].min().unstack()
    if values.shape[1] > max(len(values), tidy.width / 0.6):
        values, flags = values.T, flags.T
    scale = {} if is_alone else {"norm": LogNorm(1, _DARKEST)}
    figure, axis, has_room = _canvas_for(values, tidy.width)
    bar = {
        "label": "ERMSE" if is_alone else _RELATIVE,
        "aspect": 25,
        "pad": 0.02,
        "extend": "neither" if is_alone else "max",
    }
    colours = cmap or sns.color_palette("light:#1F5F8B", as_cmap=True)
    sns.heatmap(
        values, cmap=colours, **scale, linewidths=0.5, cbar_kws=bar, xticklabels=False, yticklabels=False, ax=axis
    )
    if not is_alone:
        figure.axes[1].yaxis.set(ticks=[1, 1.5, 2, 3, 4], major_formatter="{x:g}", minor_locator=NullLocator())
    _label_tiles(axis, values, flags, "{:.2g}" if is_alone else "{:.2f}", has_room, tidy.width)
    legend = {"Covers too seldom, at worst as shown": {"color": _FLAG, "marker": "v", "linestyle": ""}}
    name = tidy.label("ERMSE") + (f" of {tidy.estimators[0]}, by sample size" if is_alone else "")
    return style.finish(figure, name, "", legend if flags.notna().any(axis=None) else None)


def _tiled(tidy: Tidy, values: pd.Series) -> pd.DataFrame:
    """With the _VALUE, and the row of `tile`s that it counts in. By parameter, a cell counts in several."""
    rows, factors = tidy.rows.assign(**{_VALUE: values}), tidy.factors("scenario")
    if rows["scenario"].nunique() <= _MOST_TILE_ROWS or not factors:
        return rows.assign(tile=rows["scenario"])
    parts = [rows.assign(tile=rows[SCENARIO_NAME]).sort_values(SCENARIO_NAME)] * (rows[SCENARIO_NAME].nunique() > 1)
    for name in factors:
        own = rows.dropna(subset=name).sort_values(name)
        texts = [setting(name, value) for value in own[name]]
        if len(set(texts)) > _MOST_TILE_ROWS // len(factors) and own[name].dtype.kind in "if":
            ranges = own.groupby(pd.qcut(own[name], 10, duplicates="drop"), observed=True)[name]
            texts = list(
                ranges.transform("min").map(f"{name}={{:.3g}} to ".format)
                + ranges.transform("max").map("{:.3g}".format)
            )
        parts.append(own.assign(tile=texts))
    rows = pd.concat(parts, ignore_index=True)
    return rows.astype({"tile": pd.CategoricalDtype(rows["tile"].astype(str).unique())})


def _margin(values: pd.DataFrame, width: float) -> float:
    return min(LETTER * max(len(str(name)) for name in values.index), width / 2.5)


def _canvas_for(values: pd.DataFrame, width: float) -> tuple[Figure, Axes, float]:
    """And a tile's width."""
    margin = _margin(values, width) + 0.75
    tile = min((width - margin) / values.shape[1], 0.9)
    longest = LETTER * max(len(str(name)) for name in values.columns)
    height = len(values) * (0.2 if tile > 0.6 else 0.26) + (0.6 * longest if longest > tile else 0)
    figure, axes = style.grid(1, 1, max(height, 1.3), min(width, max(margin + tile * values.shape[1], 3.5)))
    return figure, axes[0, 0], tile


def _label_tiles(axis: Axes, values: pd.DataFrame, flags: pd.DataFrame, form: str, tile: float, width: float) -> None:
    is_slanted = LETTER * max(len(str(name)) for name in values.columns) > tile
    slant: dict = {"rotation": 40, "ha": "left", "rotation_mode": "anchor"} if is_slanted else {}
    axis.tick_params(length=0, labeltop=True, labelbottom=False)
    axis.set_xticks(np.arange(values.shape[1]) + 0.5, values.columns, **slant)
    names = [style.wrapped(str(name), _margin(values, width) + LETTER) for name in values.index]
    axis.set_yticks(np.arange(len(values)) + 0.5, names)
    axis.set(xlabel="", ylabel="")
    tiles = axis.collections[0]
    for (row, column), value in np.ndenumerate(values.to_numpy()):
        parts = [] if np.isnan(value) else [f"{value:.0f}" if value >= 100 else form.format(value)]
        if not np.isnan(worst := flags.iat[row, column]):
            parts.append(f"\u25bc{worst:.2f}")
            axis.add_patch(Rectangle((column + 0.03, row + 0.06), 0.94, 0.88, fill=False, edgecolor=_FLAG, linewidth=1))
        if tile > 0.28:
            is_dark = not np.isnan(value) and sns.utils.relative_luminance(tiles.to_rgba(value)) < 0.3
            look: dict = {"ha": "center", "va": "center", "color": "white" if is_dark else "black", "linespacing": 0.95}
            text = (" " if tile > 0.6 else "\n").join(parts) or "\u2013"
            axis.text(column + 0.5, row + 0.5, text, **look, fontsize="small", in_layout=False)


def nested_loop(
    data: Data,
    score: str = "ermse",
    estimand: str | None = None,
    *,
    width: int | str | None = None,
    palette: Palette = None,
) -> Figure:
    """A mean in every cell, with the cells ordered by each factor in turn (Rücker and Schwarzer 2014).

    A table is like `results.summary`.
    """
    tidy = Tidy.of(data, "summary", [score], estimand, "scenario", width, palette)
    is_mixed = tidy.rows[SCENARIO_NAME].nunique() > 1 and tidy.rows["scenario"].nunique() <= _MOST_TILE_ROWS
    factors = [] if is_mixed else tidy.factors("scenario")  # several files' parameters do not cross
    loops = [SIZE, *factors, *tidy.rest_of_cell([SIZE, *factors])] if factors else [SIZE, "scenario"]
    loops = sorted(loops, key=lambda name: {SCENARIO_NAME: 0, SIZE: 1 if factors else 3, "scenario": 2}.get(name, 2))
    loops = [name for name in loops if tidy.rows[name].nunique(dropna=False) > 1] or ["scenario"]
    cells = tidy.rows.groupby(loops, observed=True, dropna=False)
    rows, order = tidy.rows.assign(cell=cells.ngroup()), cells.size().index.to_frame(index=False)
    steps = [name for name in loops if name != "scenario" or factors]
    heights = [2.6, 0.34 * len(steps) + 0.01]
    figure, matrix = style.grid(2, 1, sum(heights) / 2, tidy.width, sharex=True, height_ratios=heights)
    axis, below = matrix[:, 0]
    # Each cell has a flat piece, and a line breaks where its estimator has no value.
    rows = rows.sort_values(["estimator", "cell"])
    rows["piece"] = (rows["cell"].diff() != 1).cumsum()
    ends = pd.concat([rows, rows.assign(cell=rows["cell"] + 1)]).sort_index(kind="stable").loc[rows.index]
    lines = {"hue": "estimator", "palette": tidy.palette, "units": "piece", "estimator": None, "sort": False}
    thickness = (0.9 if len(order) < 100 else 0.5) * style.font_scale()
    sns.lineplot(ends.reset_index(), x="cell", y=score, **lines, linewidth=thickness, legend=False, ax=axis)
    if (guide := tidy.ideal(score)) is not None and score not in ("ermse", "width"):
        axis.axhline(guide, **GUIDE)
    axis.set(xlim=(0, len(order)), xlabel="", ylabel=style.wrapped(tidy.label(score_title(score)), 2.3), xticks=[])
    value_axes([axis], score, level=guide)
    _draw_loops(axis, below, order, steps, tidy.width)
    return style.finish(figure, "", "", tidy.palette)


def _draw_loops(axis: Axes, below: Axes, order: pd.DataFrame, steps: list[str], width: float) -> None:
    """A staircase for each factor, and the scenarios' names if they are a loop of their own."""
    for k, name in enumerate(steps):
        codes, levels = pd.factorize(order[name], sort=True)
        below.stairs(0.4 * codes / max(codes.max(), 1) - k, baseline=None, color="#555555", linewidth=0.6)
        texts = [shown_value(level) for level in levels]
        title = {SIZE: SIZE_LABEL, SCENARIO_NAME: "Scenario"}.get(name, name)
        text = f"{title}: {'; '.join(texts)}"
        text = text if LETTER * len(text) < width - 0.4 else f"{title}: {texts[0]} to {texts[-1]}"
        below.annotate(text, (0, 0.55 - k), fontsize="small", in_layout=False)
    below.set(ylim=(0.85 - max(len(steps), 1), 1), yticks=[])
    below.grid(False)
    sns.despine(ax=below, left=True, bottom=True)
    if "scenario" in order and "scenario" not in steps:
        spans = order.reset_index().groupby("scenario", observed=True)["index"].agg(["min", "max"])
        room = (width - 0.6) / len(spans)
        is_slanted = LETTER * max(len(word) for name in spans.index for word in name.split()) > room
        names = spans.index if is_slanted else [style.wrapped(name, room) for name in spans.index]
        slant: dict = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_slanted else {}
        below.set_xticks((spans["min"] + spans["max"] + 1) / 2, names, **slant)
        for start in spans["min"].iloc[1:]:
            axis.axvline(start, color="#8884", linewidth=0.5, zorder=0)
    for each in axis, below:
        each.tick_params("x", length=0)


def accuracy_by_time(
    data: Data, estimand: str | None = None, *, width: int | str | None = None, palette: Palette = None
) -> Figure:
    """Each estimator's error relative to the best, against its CPU time. A table is like `results.summary`."""
    tidy = Tidy.of(data, "summary", ["ermse", "seconds"], estimand, "scenario", width, palette)
    rows = tidy.rows.assign(ratio=relative_errors(tidy.rows)).groupby("estimator", observed=True)
    if not len(means := rows.agg(seconds=("seconds", "mean"), ratio=("ratio", geometric_mean)).dropna().reset_index()):
        raise InputError("there is nothing to draw: in every cell the least error is too small to tell from 0")
    figure, matrix = style.grid(1, 1, 2.2, min(tidy.width, 5.0))
    dots = {"hue": "estimator", "palette": tidy.palette, "s": 30 * style.font_scale() ** 2, "linewidth": 0}
    means["seconds"], axis = means["seconds"].clip(1e-6), matrix[0, 0]
    sns.scatterplot(means, x="seconds", y="ratio", **dots, legend=False, ax=axis)
    axis.set(xscale="log", xlabel="", ylabel="", xlim=(means["seconds"].min() / 3.2, means["seconds"].max() * 3.2))
    axis.xaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
    axis.axhline(1, **GUIDE)
    return style.finish(figure, "CPU seconds a fit", f"{tidy.label('Error')}, relative to the best", tidy.palette)
