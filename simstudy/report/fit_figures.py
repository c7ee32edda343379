"""The figures of an analysis of one dataset, and of a scenario's check."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import ndtri

from simstudy.core.samples import Array, Sample
from simstudy.report import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_DOTS = 5000
_ROC_LABELS = "False positive fraction", "True positive fraction"


def bands(rows: pd.DataFrame, x: str, y: str, *, roc: bool = False) -> Figure:
    """Estimates with their limits. The columns are `panel`, `line`, `at`, `estimate`, `low` and `high`."""
    titles, colours = list(rows["panel"].unique()), style.colours(rows["line"].unique())
    figure, axes = style.panels(
        titles, 2 if len(titles) in (1, 2, 4) else 3, 3.2 if len(titles) <= 2 else 2, sharey=True
    )
    for (panel, line), part in rows.groupby(["panel", "line"], sort=False):
        axis, (estimate, low, high) = (axes[titles.index(panel)], part[["estimate", "low", "high"]].to_numpy().T)
        if pd.api.types.is_numeric_dtype(part["at"]):
            style.band(axis, part["at"].to_numpy(), (estimate, low, high), colours[line])
        else:
            levels = list(rows["at"].unique())
            places = np.array([levels.index(at) for at in part["at"]]) + 0.1 * list(colours).index(line)
            axis.vlines(places, low, high, color=colours[line])
            axis.plot(places, estimate, "o", color=colours[line])
            axis.set_xticks(range(len(levels)), levels)
    for axis in axes if roc else ():
        axis.plot([0, 1], [0, 1], **style.GUIDE)
        style.roc_axes(axis)
        axis.set_box_aspect(1)
    return style.finish(figure, x, y, {line: colours[line] for line in rows["line"].unique()})


def roc_curves(rows: pd.DataFrame) -> Figure:
    return bands(rows.rename(columns={"fpf": "at"}), *_ROC_LABELS, roc=True)


def centile_chart(lines: pd.DataFrame, data: pd.DataFrame, x: str, y: str, estimator: str) -> Figure:
    """Both have `panel` and `at`. The lines have `centile`, `estimate`, `low` and `high`, and the data `marker`."""
    titles, colour = list(lines["panel"].unique()), style.colours([estimator])[estimator]
    figure, axes = style.panels(titles, 2 if len(titles) in (1, 2, 4) else 3, 3 if len(titles) <= 2 else 2, sharey=True)
    for axis, title in zip(axes, titles, strict=True):
        _dots(axis, *data.loc[data["panel"] == title, ["at", "marker"]].to_numpy(float).T)
        for centile, line in lines[lines["panel"] == title].groupby("centile"):
            style.band(axis, line["at"].to_numpy(), line[["estimate", "low", "high"]].to_numpy().T, colour)
            axis.annotate(
                f" {centile:g}", (line["at"].iloc[-1], line["estimate"].iloc[-1]), va="center", fontsize="small"
            )
    low = min(data["marker"].quantile(0.005), lines["estimate"].min())
    high = max(data["marker"].quantile(0.995), lines["estimate"].max())
    if 0 < 20 * low < high:  # a concentration
        axes[0].set(yscale="log", ylim=(low / 1.3, high * 1.3))
        axes[0].yaxis.set_major_formatter("{x:g}")
    else:  # limits that a wild value cannot stretch
        axes[0].set_ylim(low - (margin := 0.08 * (high - low) or 0.5), high + margin)
    return style.finish(figure, x, y)


def residuals(rows: pd.DataFrame, factors: Sequence[str], estimator: str) -> Figure:
    """The column `residual` against normal quantiles and each other column, with its mean and spread in each tenth."""
    names, z = [name for name in rows if name != "residual"][:11], rows["residual"].to_numpy()
    figure, axes = style.panels(["Normal quantile", *names], 3, 2, sharey=True)
    _dots(axes[0], ndtri((np.arange(len(z)) + 0.5) / len(z)), np.sort(z))
    axes[0].axline((0, 0), slope=1, **style.GUIDE)
    colour = style.colours([estimator])[estimator]
    for axis, name in zip(axes[1:], names, strict=True):
        if name in factors:
            part, levels = pd.factorize(rows[name], sort=True)
            at = part + 0.6 * (np.arange(len(z)) * 0.618 % 1 - 0.5)
            axis.set_xticks(range(len(levels)), list(map(str, levels)), rotation=45 * (len(levels) > 4))
        else:
            at = rows[name].to_numpy()
            part = np.quantile(at, np.linspace(0, 1, min(max(len(z) // 30, 2), 10) + 1)[1:-1]).searchsorted(at)
        _dots(axis, at, z)
        own = (
            pd.DataFrame({"at": at, "z": z}).groupby(part).agg(at=("at", "median"), mean=("z", "mean"), sd=("z", "std"))
        )
        axis.errorbar(own["at"], own["mean"], 1.96 * own["sd"], color=colour, marker="o", linestyle="", capsize=2)
        for height in -1.96, 0, 1.96:
            axis.axhline(height, **style.GUIDE)
    legend = {"Mean, and 1.96 sd either side": {"color": colour, "marker": "o"}} if names else None
    return style.finish(figure, "", "Quantile residual", legend)


def _dots(axis: Axes, x: Array, y: Array) -> None:
    shown = slice(None, None, -(-len(x) // _MOST_DOTS) or 1)
    axis.scatter(x[shown], y[shown], s=3, color="#555555", alpha=0.4, linewidths=0, rasterized=len(x) > 2000)


def traces(quantities: Mapping[str, Array]) -> Figure:
    """Each quantity's chains, (chains, draws)."""
    figure, axes = style.panels(list(quantities), 3, 1.3, sharex=True)
    colours = style.colours([f"chain {k + 1}" for k in range(len(next(iter(quantities.values()))))])
    for axis, chains in zip(axes, quantities.values(), strict=True):
        shown = np.arange(0, chains.shape[1], -(-chains.shape[1] // 400))
        for chain, colour in zip(chains, colours.values(), strict=True):
            axis.plot(shown, chain[shown], color=colour, linewidth=0.4, alpha=0.8)
    return style.finish(figure, "Draw after burn-in", "", colours)


def predictive(
    marker: str, edges: Array, densities: Array, statistics: Mapping[str, tuple[float, Array]], estimator: str
) -> Figure:
    """The healthy marker's histogram, the first row of `densities`, and statistics, among those of replicates."""
    figure, axes = style.panels([f"Density of {marker}", *statistics], 3, 1.6)
    colour = style.colours([estimator])[estimator]
    centres = (edges[1:] + edges[:-1]) / 2
    limits = np.quantile(densities[1:], [0.025, 0.975], axis=0)
    style.band(axes[0], centres, (densities[1:].mean(axis=0), *limits), colour)
    axes[0].stairs(densities[0], edges, color="black", linewidth=0.8)
    for axis, (observed, replicated) in zip(axes[1:], statistics.values(), strict=True):
        counts, bins = np.histogram(replicated, 25, tuple(np.quantile(replicated, [0.005, 0.995])))
        axis.stairs(counts, bins, fill=True, color=colour, alpha=0.6)
        axis.axvline(observed, color="black", linewidth=0.8)
        axis.set_yticks([])
    return style.finish(figure, "", "", {"Observed": {"color": "black"}, "Replicated by the model": colour})


def scenario(healthy: Sample, diseased: Sample, fpf: Array, curves: Mapping[str, Sequence[float]]) -> Figure:
    """One dataset against each covariate, and the true curves."""
    names = list(healthy.x)[:11]
    figure, (*data_axes, roc_axis) = style.panels([*(f"Marker against {name}" for name in names), "Truth"], 3, 2.1)
    groups = {"Healthy": "#0072B2", "Diseased": "#D55E00"}
    for axis, name in zip(data_axes, names, strict=True):
        for sample, colour in zip((healthy, diseased), groups.values(), strict=True):
            seen = sample.take(np.flatnonzero(sample.complete))
            axis.scatter(seen.x[name], seen.y, s=4, color=colour, alpha=0.6, linewidths=0)
    looks = {name: {"color": "black", "linestyle": dashes} for name, dashes in zip(curves, ["-", ":"], strict=True)}
    for name, tpf in curves.items():
        roc_axis.plot(fpf, tpf, **looks[name])  # type: ignore[arg-type]
    style.roc_axes(roc_axis)
    roc_axis.set(xlabel="FPF", ylabel="TPF")
    return style.finish(figure, "", "", groups | looks)
