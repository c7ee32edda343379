"""The report of a marker's incremental value."""

from functools import partial
from typing import Any

from simstudy.analysis.estimands import built_in
from simstudy.analysis.risk import LINES, IncrementalValue
from simstudy.estimands import aauc
from simstudy.report import analysis_report as words
from simstudy.report import fit_figures
from simstudy.report.analysis_report import ReportWithWarnings, interval_table
from simstudy.report.page import Plot, Section


class IncrementalValueReport(ReportWithWarnings, IncrementalValue):
    def title(self) -> str:
        roles = self.data.roles
        return f"What {self.marker.name} adds to {', '.join(roles.adjusting)} in predicting {roles.status}"

    def fields(self) -> dict[str, Any]:
        areas = {"score": self.score, "covariates": self.covariates, "increment": self.increment}
        areas[built_in(aauc).name] = self.aauc
        return {
            "marker": self.marker.name,
            **words.settings(self.method),
            **areas,
            "warnings": self.warnings,
            **words.facts(self.data),
        }

    def sections(self) -> list[Section]:
        areas = dict(zip(LINES, [self.score, self.covariates, self.aauc], strict=True))
        areas["Incremental value: the first less the second"] = self.increment
        caption = (
            f"Areas, with {100 * self.method.level:g}% intervals. Risk scores are logistic, and corrected for optimism."
        )
        table = interval_table("areas", caption, [{"Curve": name, "Area": area} for name, area in areas.items()])
        figure = partial(fit_figures.roc_curves, self.curves.assign(panel=""))
        plot = Plot("curves", "The risk scores' ROC curves, beside the marker's adjusted one.", figure)
        return [Section("Incremental value", words.describe_rows(self.data), [plot], [table])]
