"""Comparing two markers that were measured on the same subjects."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from simstudy.analysis import indices, shown
from simstudy.analysis.indices import scalar
from simstudy.analysis.method import DEFAULT_FOR_RESAMPLES, Choice, Method, estimator_for, one_thread
from simstudy.analysis.misfit import plain_misfit
from simstudy.analysis.shown import ShownWithWarnings, drawn, interval_table
from simstudy.core.batch import Batch
from simstudy.core.estimate import Interval
from simstudy.core.grids import FPF
from simstudy.data.dataset import Dataset, Marker, Statement, as_names, clean
from simstudy.errors import InputError, unknown
from simstudy.inference.intervals import Statistic, Values, evaluate, interval
from simstudy.report.page import Plot, Section
from simstudy.report.tables import p_text


def _paired(first: Values, second: Values, level: float) -> tuple[Interval, Interval, Interval, float]:
    """Two values, their difference, and its p-value, which is Wald's with the bootstrap's standard error."""
    gap = np.subtract(first.point, second.point)  # type: ignore[arg-type]
    gaps = first.draws() - second.draws()
    error = gaps.std(ddof=1)
    p_value = float(2 * ndtr(-abs(gap[0]) / error)) if error > 1e-12 else float(abs(gap[0]) < 1e-12)
    one, other, difference = (scalar(interval(each, level)) for each in (first, second, Values(gap, [gaps])))
    return one, other, difference, p_value


class Comparison(ShownWithWarnings):
    """`differences` has a row for each index: both markers' values, and the first less the second, with its p-value."""

    def __init__(self, data: Dataset, markers: Sequence[Marker], method: Method, fpf: float, tpf: float) -> None:
        self._data, self._method, self._names = data, method, [marker.name for marker in markers]
        self._titles = indices.titles(method.paauc_fpf, fpf, tpf)
        asked: dict[str, Statistic] = {
            "aauc": partial(Batch.area, limit=1.0),
            "paauc": partial(Batch.area, limit=method.paauc_fpf),
            "tpf_at_fpf": indices.tpf_at(fpf),
            "fpf_at_tpf": indices.fpf_at(tpf),
            "aroc": partial(Batch.curve, fpf=FPF),
        }
        with one_thread():  # one seed gives both markers the same resamples
            fits = [
                (method.fit(healthy, diseased), healthy, diseased) for healthy, diseased in map(data.samples, markers)
            ]
            first, second = (evaluate(estimate, diseased, asked) for estimate, _, diseased in fits)
            misfits = zip(self._names, (plain_misfit(estimate, healthy) for estimate, healthy, _ in fits), strict=True)
            self.warnings = [f"{name}: {each.warning(method.estimator.name)}" for name, each in misfits if each]
        bands = (interval(each["aroc"], method.level) for each in (first, second))
        self._curves = [pd.DataFrame({"fpf": FPF, **band._asdict()}) for band in bands]
        self._found = {name: _paired(first[name], second[name], method.level) for name in self._titles}
        rows = {name: (one.estimate, other.estimate, *gap, p) for name, (one, other, gap, p) in self._found.items()}
        self.differences = pd.DataFrame(rows, ["first", "second", *Interval._fields, "p_value"]).T

    def title(self) -> str:
        names, status = " against ".join(self._names), self._data.statement.status
        return f"{names} as markers of {status}, {shown.adjustment(self._data)}"

    def fields(self) -> dict[str, Any]:
        keys = "first", "second", "difference", "p_value"
        found = {name: dict(zip(keys, values, strict=True)) for name, values in self._found.items()}
        return {
            "markers": self._names,
            "estimator": self._method.estimator.name,
            **found,
            "warnings": self.warnings,
            **shown.counts(self._data),
        }

    def sections(self) -> list[Section]:
        first, second = (f"{name} " if name in ("Index", "Difference", "p") else name for name in self._names)
        rows = [
            {"Index": self._titles[name], first: one, second: other, "Difference": gap, "p": p_text(p)}
            for name, (one, other, gap, p) in self._found.items()
        ]
        caption = (
            f"By {self._method.estimator.name}, with {100 * self._method.level:g}% intervals from paired resamples."
        )
        curves = pd.concat(
            curve.assign(panel="", line=name) for name, curve in zip(self._names, self._curves, strict=True)
        )
        plot = Plot("aroc", "Adjusted ROC curves, with pointwise intervals.", drawn("roc_curves", curves))
        return [
            Section(
                "Comparison", shown.describe_rows(self._data), [plot], [interval_table("comparison", caption, rows)]
            )
        ]


def compare(
    frame: pd.DataFrame,
    markers: Sequence[str],
    status: str,
    *,
    estimator: Choice = DEFAULT_FOR_RESAMPLES,
    lower_is_diseased: str | Sequence[str] = (),
    log: str | Sequence[str] = (),
    fpf: float = 0.1,
    tpf: float = 0.8,
    **keywords: Any,
) -> Comparison:
    """Differences in adjusted accuracy between two markers, on the rows that have both.

    `lower_is_diseased` and `log` name the markers that they apply to. Other keywords are as for `fit`.
    """
    if len(names := as_names(markers)) != 2:
        raise InputError(f"compare takes two markers, not {len(names)}")
    if isinstance(lower_is_diseased, bool) or isinstance(log, bool):
        raise InputError("in compare, lower_is_diseased and log name the markers that they apply to")
    for name in {*as_names(lower_is_diseased), *as_names(log)} - set(names):
        raise unknown("marker", name, names)
    measured = [Marker(name, name in as_names(lower_is_diseased), name in as_names(log)) for name in names]
    statement = Statement.taken_from(status, keywords)
    method = Method.of(estimator_for(estimator), keywords)
    method.require_bootstrap("a comparison")
    return Comparison(clean(frame, measured, statement), measured, method, fpf, tpf).warned()
