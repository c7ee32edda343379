"""The summary and report of one or more fits to a dataset."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import groupby
from typing import Any

import pandas as pd

from simstudy.analysis import indices, shown
from simstudy.analysis.entry import Entry
from simstudy.analysis.method import estimator_for
from simstudy.analysis.model_checks import model_checks
from simstudy.analysis.profiles import Profile, specific_curves
from simstudy.analysis.result import Result
from simstudy.analysis.shown import Shown, drawn, interval_table
from simstudy.core.estimate import Interval
from simstudy.data.dataset import Dataset
from simstudy.errors import NotApplicable
from simstudy.report.page import Plot, Section
from simstudy.report.tables import Table

POOLED = "pooled"


@dataclass(frozen=True)
class Wishes:
    """What a summary shows beyond the curve and its areas."""

    fpf: float
    tpf: float
    youden: bool
    specific: bool


class Summary(Shown):
    def __init__(self, data: Dataset, entries: Sequence[Entry], wishes: Wishes) -> None:
        self.data, self._entries, self._wishes, self._first = data, entries, wishes, entries[0].result
        target: Any = "youden" if wishes.youden else wishes.fpf
        where = "the Youden index" if wishes.youden else f"FPF {target:g}"
        label = f"Threshold of {self._first.marker.name} at {where}"
        self._thresholds = Profile("thresholds", label, partial(Result.thresholds, fpf=target), entries)
        self._aucs = Profile("specific_auc", "Covariate-specific AUC", Result.specific_auc, entries)

    def title(self) -> str:
        marker, status = self._first.marker, self.data.statement.status
        scale = " (log scale)" * marker.log + " (lower is diseased)" * marker.lower_is_diseased
        within = "".join(f", within {name}" for name in self._entries[0].within)
        return f"{marker.name}{scale} as a marker of {status}, {shown.adjustment(self.data)}{within}"

    def notices(self) -> list[str]:
        return [
            ": ".join(filter(None, ["Warning", entry.place(), text]))
            for entry in self._entries
            for text in entry.result.warnings
        ]

    @cached_property
    def _points(self) -> list[tuple[Entry, dict[str, Interval]]]:
        """Each entry's indices; and after each level's, those of the curve that ignores covariates."""
        entries: list[Entry] = []
        for within, group in groupby(self._entries, lambda entry: entry.within):
            entries += (own := list(group))
            if own[0].result.healthy.x and all(entry.estimator != POOLED for entry in own):
                entries.append(Entry(POOLED, _unadjusted(own[0].result), within))
        return [(entry, self._indices(entry.result)) for entry in entries]

    def _indices(self, result: Result) -> dict[str, Interval]:
        asked = {"tpf_at_fpf": indices.tpf_at(self._wishes.fpf), "fpf_at_tpf": indices.fpf_at(self._wishes.tpf)}
        points = {name: indices.scalar(value) for name, value in result.measure(asked).items()}
        youden = {f"youden_{name}": value for name, value in result.youden().items()} if self._wishes.youden else {}
        return {"aauc": result.aauc, "paauc": result.paauc, **points, **youden}

    def fields(self) -> dict[str, Any]:
        method, wishes = self._first.method, self._wishes
        settings = {"marker": self._first.marker.name, "seed": method.seed, "level": method.level}
        settings |= {"paauc_fpf": method.paauc_fpf, "fpf": wishes.fpf, "tpf": wishes.tpf}
        fits = [self._fields_of(entry) for entry in self._entries]
        return settings | ({"fits": fits} if fits[1:] or self._entries[0].within else fits[0])

    def _fields_of(self, entry: Entry) -> dict[str, Any]:
        points = {each.estimator: found for each, found in self._points if each.within == entry.within}
        return {
            "estimator": entry.estimator,
            **({"within": entry.within} if entry.within else {}),
            **points[entry.estimator],
            POOLED: points.get(POOLED),
            **shown.counts(entry.result.data),
            "n_outside": entry.result.outside,
            "diagnostics": entry.result.diagnostics,
            "warnings": entry.result.warnings,
            "misfit": entry.result.misfit and entry.result.misfit._asdict(),
            "thresholds": self._thresholds.records(entry),
            **({"specific_auc": self._aucs.records(entry)} if self._wishes.specific else {}),
            "aroc": entry.result.aroc,
        }

    def sections(self) -> list[Section]:
        side = "below" if self._first.marker.lower_is_diseased else "above"
        thresholds = self._thresholds.tables("Threshold", f"{self._thresholds.label}. A test is positive {side} it.")
        sections = [
            Section("Accuracy", self._about_the_data(), [self._curves()], self._accuracy_tables()),
            Section("Thresholds", plots=[*self._thresholds.plots()], tables=thresholds),
            *([self._specific_section()] if self._wishes.specific else []),
            model_checks(self._entries),
        ]
        return [section for section in sections if section.tables]

    def _about_the_data(self) -> str:
        text = shown.describe_rows(self.data)
        if not self._first.healthy.continuous:
            return text
        outside = sum({entry.place(): entry.result.outside for entry in self._entries}.values())
        ending = ", where the model extrapolates" if outside else ""
        return f"{text}\n{outside:,} of the diseased lie outside the healthy range of the covariates{ending}."

    def _curves(self) -> Plot:
        curves = pd.concat(each.result.aroc.assign(panel=each.place(), line=each.estimator) for each, _ in self._points)
        return Plot("aroc", "Adjusted and pooled ROC curves, with pointwise intervals.", drawn("roc_curves", curves))

    def _accuracy_tables(self) -> list[Table]:
        def table(name: str, caption: str, titles: dict[str, str]) -> Table:
            rows = [entry.keys | {title: found[key] for key, title in titles.items()} for entry, found in self._points]
            return interval_table(name, caption, rows)

        method, wishes = self._first.method, self._wishes
        caption = f"Accuracy, with {100 * method.level:g}% intervals."
        caption += " pooled ignores the covariates." if self._first.healthy.x else ""
        tables = [table("accuracy", caption, indices.titles(method.paauc_fpf, wishes.fpf, wishes.tpf))]
        if wishes.youden:
            titles = {"youden_index": "Youden index", "youden_fpf": "FPF", "youden_tpf": "TPF"}
            tables.append(table("youden", "Where TPF - FPF is largest.", titles))
        return tables

    def _specific_section(self) -> Section:
        if not (tables := self._aucs.tables("AUC", "Covariate-specific AUCs.")):
            raise NotApplicable(
                "covariate-specific curves need an estimator with `threshold` and `tail`, such as adaptive"
            )
        figure = drawn("roc_curves", partial(specific_curves, self._entries))
        curves = Plot("specific_roc", "Covariate-specific ROC curves, with pointwise intervals.", figure)
        return Section("Covariate-specific accuracy", plots=[*self._aucs.plots(), curves], tables=tables)


def _unadjusted(result: Result) -> Result:
    # Without covariates sp_empirical is the empirical ROC curve, and it can resample clusters.
    estimator = estimator_for("sp_empirical" if result.data.statement.cluster else POOLED)
    return Result(result.data, result.marker, replace(result.method, estimator=estimator, options={}), adjusted=False)
