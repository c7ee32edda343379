"""What a study's report holds, and in which order."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from simstudy.core.places import ALONG_FPF
from simstudy.report import study_figures as figures
from simstudy.report import study_tables as tables
from simstudy.report.ownership import STUDY, ReportFolder
from simstudy.report.page import Plot, Section, write_page
from simstudy.report.style import SCORES, colours
from simstudy.report.tables import Table, capitalised
from simstudy.scoring.columns import BUILT_IN_MEASURES, COUNTS, Parameters
from simstudy.scoring.results import Results
from simstudy.scoring.summary import model_choice, paired
from simstudy.simulation.record import EstimandTruth
from simstudy.study.keys import CELL, KEY
from simstudy.study.settings import group_sizes


def write_report(results: Results, each: Callable[..., Any] = map) -> Path:
    study, report = results.study, _Report(results)
    curves, numbers, thresholds, others = map(report.plotted, ["curve", "number", "on the marker's scale", "other"])
    main = [*curves, *numbers, *thresholds, *others]
    sections = [
        report.findings() if study.findings else Section(""),
        Section("Curves", plots=[*report.violins("ermse", curves), *report.curves(curves)]),
        Section("Areas and indices", plots=[*report.violins("bias", numbers)]),
        Section("Thresholds", plots=[*report.violins("ermse", thresholds), *report.thresholds(thresholds)]),
        Section("Other estimands", plots=[*report.violins("ermse", others), *report.along_grids(others)]),
        Section("Intervals", plots=[*report.coverage(main, curves[:1]), *report.violins("width", main)]),
        Section("Tests", plots=[*report.rejections()]),
        Section("Parameters", plots=[*report.sweeps(main)]),
        report.versus(study.versus, main, numbers) if study.versus else Section(""),
        Section("Time", plots=[*report.time(main[:1])]),
        Section("Tables", tables=[*report.score_tables(), *tables.other_tables(results)]),
        Section("Warnings", tables=[tables.warning_table(results)] if len(results.warnings) else []),
        Section("Failures", tables=[tables.failure_table(results)] if len(results.failures) else []),
    ]
    title = f"Study {study.name}: {study.replicates:,} replicates, seed {study.seed}"
    return write_page(
        ReportFolder(results.folder, STUDY), title, report.notices(), [s for s in sections if s.plots or s.tables], each
    )


class _Report:
    def __init__(self, results: Results) -> None:
        self._results, self._study, self._summary = results, results.study, results.summary
        self._titles = {label: entry.title for label, entry in self._study.estimands.items()}
        scenarios = {label: _title(label, results) for label in self._study.scenarios}
        self._names = figures.Names(scenarios, self._study.all_sizes, colours(self._study.estimators), self._titles)
        self._parameters = Parameters(self._study)
        left, everything = results.counts["missing"] + results.counts["stale"], sum(results.counts.values())
        self._unfinished = f" Unfinished study: {left:,} of {everything:,} fits are missing." if left else ""

    def _truths(self, estimand: str) -> list[EstimandTruth]:
        return [truth.estimands[estimand] for truth in self._results.truths.values() if estimand in truth.estimands]

    def plotted(self, kind: str) -> list[str]:
        """The estimands of one kind that have figures."""

        def kind_of(label: str) -> str:
            if all(len(truth.values) == 1 for truth in self._truths(label)):
                return "number"
            if self._study.estimands[label].on_marker_scale:
                return "on the marker's scale"
            is_curve = all(truth.axis == ALONG_FPF and not truth.covariates for truth in self._truths(label))
            return "curve" if is_curve else "other"

        return [label for label, entry in self._study.estimands.items() if entry.plotted and kind_of(label) == kind]

    def notices(self) -> list[str]:
        notices = [self._unfinished.strip()] if self._unfinished else []
        if failed := self._results.counts["failed"]:
            notices.append(f"{failed:,} fits failed. Scores leave them out, which can flatter their estimators.")
        if warned := len(self._results.warnings[KEY].drop_duplicates()):
            notices.append(f"{warned:,} fits gave warnings. They are scored like the others.")
        if mixed := [name for name, versions in self._results.versions.items() if versions[1:]]:
            notices.append(f"The fits ran under more than one version of {', '.join(mixed)}.")
        if (dropped := self._summary["dropped"].max()) > 0:
            notices.append(f"Incomplete rows were dropped: up to {dropped:,.1f} a dataset, on average in a cell.")
        if self._study != self._study.with_current_sources():
            notices.append("The code has changed since these fits were made; running the study again redoes them.")
        return notices

    def _plot(
        self, name: str, caption: str, figure: Callable[..., Any], rows: pd.DataFrame, *rest: Any
    ) -> Iterator[Plot]:
        if len(rows):
            yield Plot(name, caption + self._unfinished, partial(figure, self._names, rows, *rest))

    def findings(self) -> Section:
        text = (
            "The claims of the paper's section 5.3, by criteria of ours that were fixed in advance. A claim holds if"
            " every check clears its bound by 2 MCSE, and does not if one misses by more than chance allows."
            " IV_negated is checked beside IV, but counts in no verdict."
        )
        return Section(
            "The paper's findings", text, tables=tables.finding_tables(self._results.scores, self._unfinished)
        )

    def violins(self, score: str, estimands: list[str]) -> Iterator[Plot]:
        scores = self._results.scores
        for estimand in estimands:
            rows = scores.loc[scores["estimand"] == estimand, [*CELL, "estimator", score]].dropna()
            label = f"{SCORES[score]} of the {self._titles[estimand]}"
            caption = f"{label} over replicates, with medians and quartiles."
            yield from self._plot(f"{score}_{estimand}", caption, figures.violins, rows, score, label)

    def curves(self, estimands: list[str]) -> Iterator[Plot]:
        truths = self._results.truths if self._study.pooled_truth else {}
        pooled = {label: truth.pooled_roc for label, truth in truths.items()}
        for estimand in estimands:
            name = "curves" if estimand == estimands[0] else f"curves_{estimand}"
            yield from self._bands(name, [estimand], self._titles[estimand], pooled)

    def thresholds(self, estimands: list[str]) -> Iterator[Plot]:
        """Those of one file and one grid share a figure."""
        entries = self._study.estimands
        alike = [
            k
            for k in estimands
            if (entries[k].name, entries[k].grid) == (entries[estimands[0]].name, entries[estimands[0]].grid)
        ]
        yield from self._bands("thresholds", alike, " and ".join(self._titles[label] for label in alike), {})
        yield from self.along_grids([label for label in estimands if label not in alike])

    def along_grids(self, estimands: list[str]) -> Iterator[Plot]:
        for estimand in estimands:
            yield from self._bands(f"curves_{estimand}", [estimand], self._titles[estimand], {})

    def _bands(self, name: str, estimands: list[str], title: str, pooled: dict[str, list[float]]) -> Iterator[Plot]:
        axes = dict.fromkeys(truth.axis or "Point" for label in estimands for truth in self._truths(label))
        roc = list(axes) == [ALONG_FPF]
        labels = (
            " or ".join(axes) if len(axes) < 3 else "Covariate",
            "True positive fraction" if roc else capitalised(title),
        )
        for size, rows in self._by_size(estimands):
            caption = f"Mean {title} at {size}, with simulation bands and the truth."
            yield from self._plot(f"{name}_{size}", caption, figures.curves, rows, *labels, pooled, roc)

    def _by_size(self, estimands: list[str]) -> Iterator[tuple[str, pd.DataFrame]]:
        bands = self._results.curves[self._results.curves["estimand"].isin(estimands)]
        for size in self._study.all_sizes:
            yield size, bands[(bands[["n_healthy", "n_diseased"]] == list(group_sizes(size))).all(axis=1)]

    def _means(self, estimand: str, column: str) -> pd.DataFrame:
        return self._summary[self._summary["estimand"] == estimand].dropna(subset=column)

    def coverage(self, estimands: list[str], along_fpf: list[str]) -> Iterator[Plot]:
        level = self._study.level
        for estimand in estimands:
            rows, label = self._means(estimand, "coverage"), f"Coverage of the {self._titles[estimand]}"
            caption = f"{label}, with 2 MCSE either side. The line is the nominal {level:g}."
            yield from self._plot(f"coverage_{estimand}", caption, figures.means, rows, "coverage", label, level)
        for size, rows in self._by_size(along_fpf) if along_fpf else ():
            caption = f"Coverage of the {self._titles[along_fpf[0]]} at each inner FPF, at {size}."
            rows = rows[rows["at"].between(0, 1, "neither")].dropna(subset="coverage")
            yield from self._plot(f"coverage_by_fpf_{size}", caption, figures.coverage_along_fpf, rows, level)

    def rejections(self) -> Iterator[Plot]:
        alpha = 1 - self._study.level
        for estimand, entry in self._study.estimands.items():
            rows, label = self._means(estimand, "rejection"), f"Rejection of {entry.title} = {entry.h0}"
            caption = f"{label}, with 2 MCSE either side. Where that is the truth, the rate should be {alpha:g}."
            yield from self._plot(f"rejection_{estimand}", caption, figures.means, rows, "rejection", label, alpha)

    def sweeps(self, estimands: list[str]) -> Iterator[Plot]:
        scored = self._summary[self._summary["estimand"].isin(estimands) & (self._summary["n"] > 0)]
        for name in dict.fromkeys(entry.name for entry in self._study.scenarios.values()):
            table = pd.DataFrame(
                {label: e.parameters for label, e in self._study.scenarios.items() if e.name == name}
            ).T
            for parameter in (column for column in table if table[column].astype(str).nunique() > 1):
                numbers = pd.to_numeric(table[parameter], errors="coerce")
                others = [str(row) for row in table.drop(columns=parameter).to_numpy().tolist()]
                values = numbers if numbers.notna().all() else table[parameter].astype(str)
                rows = scored.drop(columns=["value", "others"], errors="ignore").join(
                    pd.DataFrame({"value": values, "others": others}), on="scenario", how="inner"
                )
                caption = f"Mean scores in {name} against {parameter}, with 2 MCSE either side."
                rows = rows.sort_values(["estimand", "value"])
                yield from self._plot(f"sweep_{name}_{parameter}", caption, figures.sweep, rows, parameter)

    def versus(self, reference: str, estimands: list[str], numbers: list[str]) -> Section:
        differences, plots = paired(self._results.scores, self._results.truths, reference), list[Plot]()
        for score in SCORES:
            for estimand in ((numbers if score == "bias" else []) + estimands)[:1]:
                label = f"{SCORES[score]} of the {self._titles[estimand]}, less {reference}'s"
                rows = differences[differences["estimand"] == estimand].dropna(subset=score)
                caption = f"{label} on the same datasets, with 2 MCSE either side."
                plots += self._plot(f"versus_{score}", caption, figures.means, rows, score, label, 0.0)
        caption = f"Each score less {reference}'s, over the replicates that both have (MCSE).{self._unfinished}"
        found = (
            [tables.score_table("versus", caption, self._parameters.added_to(differences))] if len(differences) else []
        )
        if len(choice := self._parameters.added_to(model_choice(self._results.criteria, reference))):
            caption = f"The share of replicates in which a criterion prefers {reference} (MCSE).{self._unfinished}"
            found.append(tables.score_table("model_choice", caption, choice, {"waic": "WAIC", "lpml": "LPML"}))
        return Section(f"Against {reference}", plots=plots, tables=found)

    def time(self, estimands: list[str]) -> Iterator[Plot]:
        for estimand in estimands:
            rows, label = (
                self._means(estimand, "ermse").dropna(subset="seconds"),
                f"Mean ERMSE of the {self._titles[estimand]}",
            )
            caption = "Accuracy against CPU time, which includes every estimand and its intervals."
            yield from self._plot("accuracy_by_time", caption, figures.accuracy_against_time, rows, label)

    def score_tables(self) -> Iterator[Table]:
        measures = {name: each.title or name for name, each in BUILT_IN_MEASURES.items()}
        measures |= {label: entry.title for label, entry in self._study.measures.items()}
        for label, rows in self._summary.groupby("estimand", observed=True):
            title = self._titles[str(label)]
            yield tables.score_table(str(label), f"Mean scores of the {title} (MCSE).{self._unfinished}", rows)
            known = {name: heading for name, heading in measures.items() if rows[name].notna().any()}
            if known and self._study.estimands[str(label)].plotted:
                caption = f"Further measures of the {title} (MCSE).{self._unfinished}"
                yield tables.score_table(
                    f"{label}_measures",
                    caption,
                    rows.loc[rows["n"] > 0, rows.columns.difference(COUNTS, sort=False)],
                    known,
                )


def _title(label: str, results: Results) -> str:
    title, name = results.truths[label].title, results.study.scenarios[label].name
    return title + label.removeprefix(name) if title else f"Scenario {label}"
