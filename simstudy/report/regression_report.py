"""The report of a ROC regression."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis import ranges
from simstudy.analysis.estimands import built_in
from simstudy.analysis.regression import Regression
from simstudy.core.estimate import Interval
from simstudy.core.grids import FPF
from simstudy.estimands import specific_auc
from simstudy.report import analysis_report as words
from simstudy.report import fit_figures
from simstudy.report.analysis_report import ReportWithWarnings, interval_table
from simstudy.report.page import Plot, Section
from simstudy.report.tables import p_text


class RegressionReport(ReportWithWarnings, Regression):
    def _rows_along(self, name: str) -> tuple[pd.DataFrame, list[str]]:
        """At its levels or its quantiles, with the other modifiers typical; and each row in words."""
        column, is_factor = self.modifiers.sample.x[name], name in self.modifiers.sample.factors
        values = np.unique(column if is_factor else np.quantile(column, ranges.TABULATED))
        lines = [f"{name} = {value if is_factor else format(value, '.4g')}" for value in values]
        return pd.DataFrame(ranges.typical(self.modifiers.sample) | {name: values}), lines

    def _curves_along(self, name: str) -> Any:
        rows, lines = self._rows_along(name)
        curves = self.curves(rows)[["fpf", *Interval._fields]]
        return fit_figures.roc_curves(curves.assign(panel="", line=np.repeat(lines, len(FPF))))

    def _areas(self) -> pd.DataFrame:
        return self.specific_auc(
            pd.concat(self._rows_along(name)[0] for name in self.modifiers.sample.x).drop_duplicates()
        )

    def title(self) -> str:
        status = self.data.roles.status
        return f"ROC regression of {self.marker.name} as a marker of {status}, {words.adjustment(self.data)}"

    def fields(self) -> dict[str, Any]:
        tables = {"coefficients": self.coefficients.to_dict("index"), "tests": self.tests.to_dict("index")}
        return {
            "marker": self.marker.name,
            **words.settings(self.method),
            **tables,
            built_in(specific_auc).name: self._areas(),
            "warnings": self.warnings,
            **words.facts(self.data),
        }

    def sections(self) -> list[Section]:
        terms = [{"Term": name, "Coefficient": Interval(*row)} for name, *row in self.coefficients.itertuples()]
        tests = [
            {"Modifier": n, "Chi-square": chi, "df": df, "p": p_text(p)} for n, chi, df, p in self.tests.itertuples()
        ]
        areas = self._areas().to_dict("records")
        for row in areas:
            row["AUC"] = Interval(*map(row.pop, Interval._fields))
        caption = f"The probit ROC-GLM, with {100 * self.method.level:g}% intervals. A positive term raises the curve."
        tables = [
            interval_table("coefficients", caption, terms),
            interval_table("tests", "Does a modifier change discrimination?", tests),
            interval_table("areas", "Covariate-specific AUCs of the fitted curves.", areas),
        ]
        plots = [
            Plot(f"curves_{k}", f"Fitted curves by {name}.", partial(self._curves_along, name))
            for k, name in enumerate(self.modifiers.sample.x, 1)
        ]
        return [Section("ROC regression", words.describe_rows(self.data), plots, tables)]
