"""The report of one or more fits to a dataset."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Any

import pandas as pd

from simstudy.analysis import estimands, ranges
from simstudy.analysis.result import Group, Result
from simstudy.analysis.summary import POOLED, LabelledResult, Summary
from simstudy.core.estimate import Interval
from simstudy.errors import NotApplicable
from simstudy.estimands import specific_auc, specific_roc
from simstudy.report import analysis_report as words
from simstudy.report import fit_figures
from simstudy.report.analysis_report import Report, interval_table
from simstudy.report.fit_charts import charts
from simstudy.report.fit_checks import checks_of, model_checks
from simstudy.report.fit_cutoffs import AtCutoff, cutoff_section
from simstudy.report.fit_profiles import Profile, specific_curves
from simstudy.report.page import Plot, Section
from simstudy.report.tables import Table, capitalised


class SummaryReport(Report, Summary):
    @property
    def _first(self) -> Result:
        return self.results[0].result

    @cached_property
    def _thresholds(self) -> Profile:
        target: Any = "youden" if self.options.youden else self.options.fpf
        where = "the Youden index" if self.options.youden else f"FPF {target:g}"
        label = f"Threshold of {self._first.marker.name} at {where}"
        return Profile("thresholds", label, partial(Result.thresholds, fpf=target), self.results)

    @cached_property
    def _aucs(self) -> Profile:
        return Profile(
            estimands.built_in(specific_auc).name, "Covariate-specific AUC", Result.specific_auc, self.results
        )

    @cached_property
    def _cutoffs(self) -> list[AtCutoff]:
        return [AtCutoff(cutoff, self.results) for cutoff in self.options.cutoffs]

    @property
    def _groups(self) -> list[Group]:
        """Those whose models the summary uses."""
        uses_both = self.options.specific or (self._cutoffs and self._first.healthy.x)
        return ["healthy", "diseased"] if uses_both else ["healthy"]

    def _normalised(self, fit: LabelledResult) -> dict[str, Interval]:
        return fit.result.numbers(estimands.normalised_areas(fit.result.method.paauc_fpf, self.options.tpf))

    @property
    def _side(self) -> str:
        return "below" if self._first.marker.scale.lower_is_diseased else "above"

    @cached_property
    def _further(self) -> list[tuple[estimands.Asked, LabelledResult, pd.DataFrame]]:
        """The estimands that were asked for by name. Estimators that lack one are left out, unless all do."""
        found, reasons = [], {}
        for asked in self.options.estimands:
            for fit in self.results:
                rows = ranges.grid(fit.result.healthy, quantiles=ranges.TABULATED)
                try:
                    found.append((asked, fit, fit.result.table_of(asked, rows if asked.estimand.takes_grid else None)))
                except NotApplicable as reason:
                    reasons[asked.name] = reason
        for name in reasons.keys() - {asked.name for asked, *_ in found}:
            raise NotApplicable(f"{name} cannot be estimated: {reasons[name]}")
        return found

    def title(self) -> str:
        marker, status = self._first.marker, self.data.roles.status
        scale = " (log scale)" * marker.scale.log + " (lower is diseased)" * marker.scale.lower_is_diseased
        within = "".join(f", within {name}" for name in self.results[0].within)
        return f"{marker.name}{scale} as a marker of {status}, {words.adjustment(self.data)}{within}"

    def notices(self) -> list[str]:
        # These may fit the model of the diseased, whose warnings then count too.
        _ = (
            self._further,
            [each.tpf.tabulated for each in self._cutoffs],
            self.options.specific and self._aucs.tabulated,
        )
        found = ([fit.place(), text] for fit in self.results for text in fit.result.warnings)
        return list(dict.fromkeys(": ".join(filter(None, ["Warning", *each])) for each in found))

    def fields(self) -> dict[str, Any]:
        method, options = self._first.method, self.options
        settings = {"marker": self._first.marker.name, **asdict(self._first.marker.scale), "seed": method.seed}
        settings |= {"level": method.level, "youden": options.youden, "warnings": self.notices()}
        settings |= {"paauc_fpf": method.paauc_fpf, "fpf": options.fpf, "tpf": options.tpf}
        fits = [self._fields_of(fit) for fit in self.results]
        return settings | ({**words.facts(self.data), "fits": fits} if fits[1:] or self.results[0].within else fits[0])

    def _fields_of(self, fit: LabelledResult) -> dict[str, Any]:
        points = {each.estimator: found for each, found in self.accuracy if each.within == fit.within}
        further = {asked.name: table for asked, each, table in self._further if each is fit}
        return {
            **words.settings(fit.result.method),
            **({"within": fit.within} if fit.within else {}),
            **points[fit.estimator],
            POOLED: points.get(POOLED),
            **words.facts(fit.result.data),
            "n_outside": fit.result.outside,
            "diagnostics": fit.result.diagnostics,
            "warnings": fit.result.warnings,
            "misfit": fit.result.misfit and fit.result.misfit._asdict(),
            **checks_of(fit.result, self._groups),
            "thresholds": self._thresholds.records(fit),
            **({"normalised": self._normalised(fit)} if self.options.normalised else {}),
            **({"cutoffs": [each.fields(fit) for each in self._cutoffs]} if self.options.cutoffs else {}),
            **({self._aucs.name: self._aucs.records(fit)} if self.options.specific else {}),
            **({"estimands": further} if further else {}),
            estimands.CURVE.name: fit.result.aroc,
        }

    def sections(self) -> list[Section]:
        thresholds = self._thresholds.tables(
            "Threshold", f"{self._thresholds.label}. A test is positive {self._side} it."
        )
        sections = [
            Section("Accuracy", self._about_the_data(), [self._curves()], self._accuracy_tables()),
            Section("Thresholds", plots=[*self._thresholds.plots()], tables=thresholds),
            cutoff_section(self._cutoffs, self.results, self._side),
            *([self._specific_section()] if self.options.specific else []),
            Section("Further estimands", tables=[*map(self._further_table, self.options.estimands)]),
            model_checks(self.results),
        ]
        return [section for section in sections if section.tables]

    def details(self) -> list[Section]:
        return [section for section in [charts(self.results, self._groups)] if section.plots]

    def _about_the_data(self) -> str:
        text = words.describe_rows(self.data)
        if not self._first.healthy.continuous:
            return text
        outside = sum({fit.place(): fit.result.outside for fit in self.results}.values())
        count, ending = (f"{outside:,}", ", where the model extrapolates") if outside else ("None", "")
        return f"{text}\n{count} of the diseased lie outside the healthy range of the covariates{ending}."

    def _curves(self) -> Plot:
        curves = pd.concat(
            each.result.aroc.assign(panel=each.place(), line=each.estimator) for each, _ in self.accuracy
        )
        caption = "Adjusted and pooled ROC curves, with pointwise intervals."
        return Plot(estimands.CURVE.name, caption, partial(fit_figures.roc_curves, curves))

    def _accuracy_tables(self) -> list[Table]:
        def table(name: str, caption: str, titles: dict[str, str]) -> Table:
            rows = [fit.keys | {title: found[key] for key, title in titles.items()} for fit, found in self.accuracy]
            return interval_table(name, caption, rows)

        method, options = self._first.method, self.options
        caption = f"Accuracy, with {100 * method.level:g}% intervals."
        caption += " pooled ignores the covariates." if self._first.healthy.x else ""
        tables = [table("accuracy", caption, {each.name: each.title for each in self.indices})]
        if options.normalised:
            titles = {
                each.name: capitalised(each.title) for each in estimands.normalised_areas(method.paauc_fpf, options.tpf)
            }
            rows = [
                fit.keys | {titles[k]: area for k, area in self._normalised(fit).items()} for fit, _ in self.accuracy
            ]
            tables.append(interval_table("normalised", "Partial areas over their greatest possible values.", rows))
        if options.youden:
            titles = dict(zip((each.name for each in estimands.YOUDEN), ["Youden index", "FPF", "TPF"], strict=True))
            tables.append(table("youden", "Where TPF - FPF is largest.", titles))
        return tables

    def _further_table(self, asked: estimands.Asked) -> Table:
        rows = []
        for _, fit, table in (each for each in self._further if each[0] is asked):
            for row in table.to_dict("records"):
                value, se = Interval(*map(row.pop, Interval._fields)), row.pop("se")
                rows.append({**fit.keys, **row, "Estimate": value, "SE": se})
        return interval_table(f"estimand_{asked.name}", f"{capitalised(asked.title)}.", rows)

    def _specific_section(self) -> Section:
        if not (tables := self._aucs.tables("AUC", "Covariate-specific AUCs.")):
            raise NotApplicable(
                "covariate-specific curves need an estimator with `threshold` and `tail`, such as adaptive"
            )
        name = estimands.built_in(specific_roc).name
        caption = "Covariate-specific ROC curves, with pointwise intervals."
        curves = Plot(name, caption, lambda: fit_figures.roc_curves(specific_curves(self.results)))
        return Section("Covariate-specific accuracy", plots=[*self._aucs.plots(), curves], tables=tables)


class Fits(SummaryReport):
    """Several results, shown together. Index it by estimator, by level, or by (level, estimator)."""

    def __getitem__(self, key: Any) -> Result:
        wanted = set(map(str, key)) if isinstance(key, tuple) else {str(key)}
        found = [each.result for each in self.results if wanted <= set(each.keys.values())]
        if len(found) != 1:
            raise KeyError(f"{key!r} does not pick one of {[tuple(each.keys.values()) for each in self.results]}")
        return found[0]

    def __iter__(self) -> Iterator[Result]:
        return (each.result for each in self.results)


@dataclass(frozen=True, eq=False, repr=False)
class Fit(SummaryReport, Result):
    """One estimator's result, which prints, plots and saves itself."""
