"""The report of a comparison of two markers."""

from functools import partial
from typing import Any

import pandas as pd

from simstudy.analysis.compare import Comparison
from simstudy.analysis.estimands import CURVE
from simstudy.report import analysis_report as words
from simstudy.report import fit_figures
from simstudy.report.analysis_report import ReportWithWarnings, interval_table
from simstudy.report.page import Plot, Section
from simstudy.report.tables import p_text


class ComparisonReport(ReportWithWarnings, Comparison):
    def title(self) -> str:
        names, status = " against ".join(self.markers), self.data.roles.status
        return f"{names} as markers of {status}, {words.adjustment(self.data)}"

    def fields(self) -> dict[str, Any]:
        found = {index.name: difference._asdict() for index, difference in self.indices}
        return {
            "markers": self.markers,
            "estimator": self.method.estimator.name,
            **found,
            "warnings": self.warnings,
            **words.counts(self.data),
        }

    def sections(self) -> list[Section]:
        first, second = (f"{name} " if name in ("Index", "Difference", "p") else name for name in self.markers)
        rows = [
            {"Index": index.title, first: one, second: other, "Difference": gap, "p": p_text(p)}
            for index, (one, other, gap, p) in self.indices
        ]
        caption = f"By {self.method.estimator.name}, with {100 * self.method.level:g}% intervals from paired resamples."
        curves = pd.concat(
            curve.assign(panel="", line=name) for name, curve in zip(self.markers, self.curves, strict=True)
        )
        plot = Plot(
            CURVE.name, "Adjusted ROC curves, with pointwise intervals.", partial(fit_figures.roc_curves, curves)
        )
        return [
            Section("Comparison", words.describe_rows(self.data), [plot], [interval_table("comparison", caption, rows)])
        ]
