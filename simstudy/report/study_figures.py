"""The figures of a study. Each takes just the rows that it draws."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cbook import violin_stats
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter

from simstudy.core.grids import FPF
from simstudy.report import style
from simstudy.report.style import GUIDE, SCORES
from simstudy.study.settings import group_sizes

_SIZE_LABEL = "Sample size (healthy, diseased)"
_MARKERS = "os^Dv<>P"


@dataclass(frozen=True)
class Names:
    """What a study's figures call things, in the study's order."""

    scenarios: Mapping[str, str]  # label -> title
    sizes: Sequence[str]
    colours: Mapping[str, str]
    estimands: Mapping[str, str]  # label -> title

    def present(self, rows: pd.DataFrame) -> tuple[list[str], dict[str, str]]:
        """The scenarios, and the estimators with their colours, that the rows hold."""
        scenarios, estimators = set(rows["scenario"].unique()), set(rows["estimator"].unique())
        return [s for s in self.scenarios if s in scenarios], {e: c for e, c in self.colours.items() if e in estimators}

    def panels(self, rows: pd.DataFrame, columns: int, height: float, **sharing: Any) -> tuple[Figure, dict[str, Axes]]:
        scenarios, _ = self.present(rows)
        figure, axes = style.panels([self.scenarios[label] for label in scenarios], columns, height, **sharing)
        return figure, dict(zip(scenarios, axes, strict=True))


def _dodged(names: Names, rows: pd.DataFrame, axes: Mapping[str, Axes]) -> Iterator[tuple[Axes, pd.DataFrame]]:
    """Each panel and its rows, with their `colour` and `place`: sizes along x, and estimators side by side."""
    _, colours = names.present(rows)
    sizes = [group_sizes(size) for size in names.sizes]
    size = pd.MultiIndex.from_tuples(sizes).get_indexer(pd.MultiIndex.from_frame(rows[["n_healthy", "n_diseased"]]))
    rank = pd.Index(list(colours)).get_indexer(rows["estimator"])
    placed = rows.assign(
        place=size + 0.84 * ((rank + 0.5) / len(colours) - 0.5), colour=np.array([*colours.values()])[rank]
    )
    for label, cell in placed.groupby("scenario", observed=True):
        axis = axes[str(label)]
        for k in range(1, len(sizes), 2):
            axis.axvspan(k - 0.5, k + 0.5, color="#F2F2F2", linewidth=0, zorder=0)
        axis.set_xticks(range(len(sizes)), [f"{h}, {d}" for h, d in sizes], rotation=30 if len(sizes) > 6 else 0)
        axis.set_xlim(-0.5, len(sizes) - 0.5)
        axis.yaxis.set_major_locator(MaxNLocator(4))
        yield axis, cell


def violins(names: Names, scores: pd.DataFrame, score: str, label: str) -> Figure:
    """A score's distribution over replicates, with its median and quartiles."""
    (figure, axes), (_, colours) = names.panels(scores, 2, 1.5, sharex=True), names.present(scores)
    half = min(0.39 / len(colours), 0.15)
    for axis, rows in _dodged(names, scores, axes):
        shapes, faces, marks = [], [], []
        for (place, colour), cell in rows.groupby(["place", "colour"])[score]:
            values = cell.to_numpy()
            if np.ptp(values) > 1e-12 * np.abs(values).max():
                (stats,) = violin_stats(values, points=48)
                at, breadth = stats["coords"], half * stats["vals"] / stats["vals"].max()
            else:  # one replicate, or no spread: a bar
                at, breadth = values[:1].repeat(2), np.full(2, half)
            shapes.append(np.column_stack([place + np.append(breadth, -breadth[::-1]), np.append(at, at[::-1])]))
            faces.append(colour)
            marks.append([place, *np.quantile(values, [0.25, 0.5, 0.75])])
        axis.add_collection(PolyCollection(shapes, facecolors=faces, edgecolors=faces, linewidths=0.7))
        places, low, median, high = np.array(marks).T
        axis.vlines(places, low, high, color="black", linewidth=0.6)
        axis.plot(places, median, "o", color="white", markersize=1.7, markeredgecolor="black", markeredgewidth=0.3)
        if score == "bias":
            axis.axhline(0, **GUIDE)
        else:
            top = max(rows[score].max(), 1e-4)
            axis.set_ylim(-0.04 * top, 1.05 * top)
    return style.finish(figure, _SIZE_LABEL, label, colours)


def means(names: Names, summary: pd.DataFrame, score: str, label: str, guide: float) -> Figure:
    """A score's mean, with two MCSE either side, against a guide line."""
    figure, axes = names.panels(summary, 2, 1.3, sharex=True)
    for axis, rows in _dodged(names, summary, axes):
        margin = 2 * rows[f"{score}_mcse"].fillna(0)
        axis.axhline(guide, **GUIDE)
        axis.vlines(rows["place"], rows[score] - margin, rows[score] + margin, colors=rows["colour"], linewidth=0.9)
        axis.scatter(rows["place"], rows[score], c=rows["colour"], s=11, linewidths=0, zorder=3)
        if score == "rejection":
            axis.set_ylim(0, min(axis.get_ylim()[1], 1.04))
        if score == "coverage" and guide:
            axis.set_ylim(max(min(axis.get_ylim()[0], guide - 0.1), -0.04), min(axis.get_ylim()[1], 1.04))
    return style.finish(figure, _SIZE_LABEL, label, names.present(summary)[1])


def curves(
    names: Names, bands: pd.DataFrame, x: str, y: str, pooled: Mapping[str, Sequence[float]], roc: bool
) -> Figure:
    """Mean estimates with their simulation bands and the truth: scenarios down, estimators across."""
    scenarios, colours = names.present(bands)
    side = min(1.5, 6.3 / len(colours))
    sharing = {"sharex": "all" if roc else "row", "sharey": "row"}
    figure, axes = style.grid(
        len(scenarios), len(colours), side * (0.93 if roc else 1.1), max(side * len(colours) + 0.9, 3), **sharing
    )
    line = ((bands["at"].diff() <= 0) | (bands["point"] == 1)).cumsum()  # a grid has one for each level of a factor
    for (label, estimator, _), rows in bands.groupby(["scenario", "estimator", line], observed=True):
        axis = axes[scenarios.index(label), list(colours).index(estimator)]
        style.band(axis, rows["at"].to_numpy(), rows[["mean", "low", "high"]].to_numpy().T, colours[estimator])
        axis.plot(rows["at"].to_numpy(), rows["truth"].to_numpy(), **GUIDE, marker="_" * (len(rows) == 1))
        if label in pooled:
            axis.plot(FPF, pooled[label], color="black", linewidth=0.8, linestyle=":")
    for label, row in zip(scenarios, axes, strict=True):
        row[0].set_ylabel(textwrap.fill(names.scenarios[label], int(side * 16)), fontsize=7)
        for axis in (axis for axis in row if not axis.lines):
            axis.text(0.5, 0.5, "no estimate", ha="center", color="#777777", fontsize=6.5, transform=axis.transAxes)
        if roc:
            style.roc_axes(row[0])
        else:
            row[0].locator_params(nbins=3)
    for estimator, axis in zip(colours, axes[0], strict=True):
        axis.set_title(textwrap.fill(estimator, int(side * 17)))
    legend = {"Truth": GUIDE, "Mean estimate": {"color": "#555555"}, "2.5% to 97.5% of replicates": "#D0D0D0"}
    return style.finish(figure, x, y, legend | ({"True pooled ROC": {**GUIDE, "linestyle": ":"}} if pooled else {}))


def coverage_along_fpf(names: Names, bands: pd.DataFrame, level: float) -> Figure:
    figure, axes = names.panels(bands, 5, 1.5, sharex=True, sharey=True)
    for (label, estimator), rows in bands.groupby(["scenario", "estimator"], observed=True):
        axes[label].plot(*rows[["at", "coverage"]].to_numpy().T, color=names.colours[estimator], linewidth=0.8)
    for axis in axes.values():
        axis.axhline(level, **GUIDE)
        style.roc_axes(axis)
    return style.finish(figure, "False positive fraction", "Coverage", names.present(bands)[1])


def _size_markers(names: Names) -> dict[tuple[int, int], str]:
    return {group_sizes(size): _MARKERS[k % len(_MARKERS)] for k, size in enumerate(names.sizes)}


def _size_legend(names: Names) -> dict[str, Any]:
    markers = _size_markers(names).items()
    return {f"n = {h}, {d}": {"marker": marker, "color": "black", "linestyle": ""} for (h, d), marker in markers}


def accuracy_against_time(names: Names, summary: pd.DataFrame, label: str) -> Figure:
    figure, axes = names.panels(summary, 4, 1.5, sharex=True)
    for (scenario, *size), rows in summary.groupby(["scenario", "n_healthy", "n_diseased"], observed=True):
        colours, marker = ([names.colours[each] for each in rows["estimator"]], _size_markers(names)[size[0], size[1]])
        axes[scenario].scatter(rows["seconds"].clip(1e-6), rows["ermse"], c=colours, marker=marker, s=12, linewidths=0)
    for axis in axes.values():
        axis.set_xscale("log")
        axis.xaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
        axis.set_ylim(0, max(axis.get_ylim()[1], 1e-4))
    legend = names.present(summary)[1] | _size_legend(names)
    return style.finish(figure, "CPU seconds a fit", label, legend)


def sweep(names: Names, summary: pd.DataFrame, parameter: str) -> Figure:
    """Each score of each estimand against a scenario's parameter, which the column `value` holds."""
    estimands = list(summary["estimand"].unique())
    figure, axes = style.grid(len(estimands), len(SCORES), 1.4, sharex=True)
    keys = ["estimand", "estimator", "n_healthy", "n_diseased", "others"]
    for (estimand, estimator, *size, _), rows in summary.groupby(keys, observed=True):
        look = {"color": names.colours[estimator], "marker": _size_markers(names)[size[0], size[1]], "linewidth": 0.8}
        for axis, score in zip(axes[estimands.index(estimand)], SCORES, strict=True):
            axis.errorbar(rows["value"], rows[score], 2 * rows[f"{score}_mcse"].fillna(0), **look)
    for axis, title in zip(axes[0], SCORES.values(), strict=True):
        axis.set_title(title)
    for axis, estimand in zip(axes[:, 0], estimands, strict=True):
        axis.set_ylabel(textwrap.fill(names.estimands[estimand], 22))
    return style.finish(figure, parameter, "", names.present(summary)[1] | _size_legend(names))
