"""The report of a comparison of markers."""

from functools import partial
from typing import Any

import pandas as pd

from simstudy.analysis.compare import Compared, Comparison
from simstudy.analysis.estimands import CURVE
from simstudy.report import analysis_report as words
from simstudy.report import fit_figures
from simstudy.report.analysis_report import ReportWithWarnings, interval_table
from simstudy.report.page import Plot, Section
from simstudy.report.tables import Table, p_text


class ComparisonReport(ReportWithWarnings, Comparison):
    def title(self) -> str:
        names, status = " against ".join(self.markers), self.data.roles.status
        return f"{names} as markers of {status}, {words.adjustment(self.data)}"

    def fields(self) -> dict[str, Any]:
        found = {each.asked.name: self._fields_of(each) for each in self.indices}
        return {
            "markers": self.markers,
            **words.settings(self.method),
            **found,
            "warnings": self.warnings,
            **words.facts(self.data),
        }

    def _fields_of(self, index: Compared) -> dict[str, Any]:
        pairs = [each._asdict() for each in index.pairs.values()]
        if len(pairs) == 1:
            return pairs[0]
        pairs = [{"markers": k, **own, "p_holm": p} for k, own, p in zip(index.pairs, pairs, index.holm, strict=True)]
        return {"values": index.values, "test": index.test._asdict(), "pairs": pairs}

    def _tables(self) -> list[Table]:
        caption = f"By {self.method.estimator.name}, with {100 * self.method.level:g}% intervals from paired resamples."
        if len(self.markers) == 2:
            first, second = (f"{name} " if name in ("Index", "Difference", "p") else name for name in self.markers)
            rows = [
                {"Index": each.asked.title, first: one, second: other, "Difference": gap, "p": p_text(p)}
                for each in self.indices
                for one, other, gap, p in each.pairs.values()
            ]
            return [interval_table("comparison", caption, rows)]
        values = [
            {"Marker": name} | {each.asked.title: each.values[name] for each in self.indices} for name in self.markers
        ]
        tests = [
            {
                "Index": each.asked.title,
                "Chi-square": each.test.chi_square,
                "df": each.test.df,
                "p": p_text(each.test.p_value),
            }
            for each in self.indices
        ]
        pairs = [
            {"Index": each.asked.title, "Markers": " less ".join(names), "Difference": own.difference}
            | {"p": p_text(own.p_value), "Holm's p": p_text(holm)}
            for each in self.indices
            for (names, own), holm in zip(each.pairs.items(), each.holm, strict=True)
        ]
        return [
            interval_table("comparison", caption, values),
            interval_table("tests", "Do the markers differ at all?", tests),
            interval_table("pairs", "Each pair. Holm's p allows for the number of pairs; the intervals do not.", pairs),
        ]

    def sections(self) -> list[Section]:
        curves = pd.concat(
            curve.assign(panel="", line=name) for name, curve in zip(self.markers, self.curves, strict=True)
        )
        plot = Plot(
            CURVE.name, "Adjusted ROC curves, with pointwise intervals.", partial(fit_figures.roc_curves, curves)
        )
        return [Section("Comparison", words.describe_rows(self.data), [plot], self._tables())]
