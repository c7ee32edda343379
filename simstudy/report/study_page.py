"""What a study's report holds, and in which order."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from simstudy.report import study_figures as figures
from simstudy.report import study_tables as tables
from simstudy.report.page import Plot, Section, write_page
from simstudy.report.style import SCORES, colours, estimand_title
from simstudy.scoring.results import Results
from simstudy.scoring.summary import model_choice, paired
from simstudy.study.spec import CELL, group_sizes


def write_report(results: Results, versus: str | None, each: Callable[..., Any] = map) -> Path:
    study, report = results.study, _Report(results)
    thresholds = [name for name in results.summary["estimand"].unique() if name.startswith("threshold")]
    main = ["aroc", "aauc", *thresholds]
    sections = [
        report.findings() if study.findings else Section(""),
        Section("Curves", plots=[*report.violins("ermse", ["aroc"]), *report.curves(["aroc"], "curves")]),
        Section("Areas", plots=[*report.violins("bias", ["aauc"])]),
        Section("Thresholds", plots=[*report.violins("ermse", thresholds), *report.curves(thresholds, "thresholds")]),
        Section("Intervals", plots=[*report.coverage(main), *report.violins("width", main)]),
        Section("Parameters", plots=[*report.sweeps(main)]),
        report.versus(versus) if versus else Section(""),
        Section("Time", plots=[*report.time()]),
        Section("Tables", tables=[*report.score_tables(), tables.truth_table(results)]),
        Section("Failures", tables=[tables.failure_table(results)] if len(results.failures) else []),
    ]
    title = f"Study {study.name}: {study.replicates:,} replicates, seed {study.seed}"
    return write_page(results.folder, title, report.notices(), [s for s in sections if s.plots or s.tables], each)


class _Report:
    def __init__(self, results: Results) -> None:
        self._results, self._study, self._summary = results, results.study, results.summary
        titles = {label: _title(label, results) for label in results.study.scenarios}
        self._names = figures.Names(titles, results.study.sizes, colours(results.study.estimators))
        left = results.counts["missing"] + results.counts["stale"]
        self._unfinished = f" Unfinished study: {left:,} of {sum(results.counts.values()):,} fits are missing." * bool(
            left
        )

    def notices(self) -> list[str]:
        notices = [self._unfinished.strip()] if self._unfinished else []
        if failed := self._results.counts["failed"]:
            notices.append(f"{failed:,} fits failed. Scores leave them out, which can flatter their estimators.")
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
            label = f"{SCORES[score]} of the {estimand_title(estimand)}"
            caption = f"{label} over replicates, with medians and quartiles."
            yield from self._plot(f"{score}_{estimand}", caption, figures.violins, rows, score, label)

    def curves(self, estimands: list[str], name: str) -> Iterator[Plot]:
        roc, truths = name == "curves", self._results.truths
        pooled = {label: truth.pooled_roc for label, truth in truths.items() if roc and self._study.pooled_truth}
        fpfs = " and ".join(estimand.removeprefix("threshold_") for estimand in estimands)
        labels = (
            ("False positive fraction", "True positive fraction") if roc else ("Covariate", f"Thresholds at FPF {fpfs}")
        )
        for size, rows in self._by_size(estimands):
            caption = f"Mean {'AROC curves' if roc else 'thresholds'} at {size}, with simulation bands and the truth."
            yield from self._plot(f"{name}_{size}", caption, figures.curves, rows, *labels, pooled)

    def _by_size(self, estimands: list[str]) -> Iterator[tuple[str, pd.DataFrame]]:
        bands = self._results.curves[self._results.curves["estimand"].isin(estimands)]
        for size in self._study.sizes:
            yield size, bands[(bands[["n_healthy", "n_diseased"]] == list(group_sizes(size))).all(axis=1)]

    def coverage(self, estimands: list[str]) -> Iterator[Plot]:
        level = self._study.level
        for estimand in estimands:
            rows = self._summary[self._summary["estimand"] == estimand].dropna(subset="coverage")
            label = f"Coverage of the {estimand_title(estimand)}"
            caption = f"{label}, with 2 MCSE either side. The line is the nominal {level:g}."
            yield from self._plot(f"coverage_{estimand}", caption, figures.means, rows, "coverage", label, level)
        for size, rows in self._by_size(["aroc"]):
            caption, rows = (f"Coverage of the AROC at each inner FPF, at {size}.", rows.dropna(subset="coverage"))
            yield from self._plot(f"coverage_by_fpf_{size}", caption, figures.coverage_along_fpf, rows, level)

    def sweeps(self, estimands: list[str]) -> Iterator[Plot]:
        scored = self._summary[self._summary["estimand"].isin(estimands) & (self._summary["n"] > 0)]
        for name in dict.fromkeys(entry.name for entry in self._study.scenarios.values()):
            table = pd.DataFrame({label: e.options for label, e in self._study.scenarios.items() if e.name == name}).T
            for parameter in (column for column in table if table[column].astype(str).nunique() > 1):
                numbers = pd.to_numeric(table[parameter], errors="coerce")
                others = [str(row) for row in table.drop(columns=parameter).to_numpy().tolist()]
                values = numbers if numbers.notna().all() else table[parameter].astype(str)
                rows = scored.join(pd.DataFrame({"value": values, "others": others}), on="scenario", how="inner")
                caption = f"Mean scores in {name} against {parameter}, with 2 MCSE either side."
                rows = rows.sort_values(["estimand", "value"])
                yield from self._plot(f"sweep_{name}_{parameter}", caption, figures.sweep, rows, parameter)

    def versus(self, reference: str) -> Section:
        differences, plots = paired(self._results.scores, reference), list[Plot]()
        for score, estimand in zip(SCORES, ["aroc", "aauc", "aroc", "aroc"], strict=True):
            label = f"{SCORES[score]} of the {estimand_title(estimand)}, less {reference}'s"
            rows = differences[differences["estimand"] == estimand].dropna(subset=score)
            caption = f"{label} on the same datasets, with 2 MCSE either side."
            plots += self._plot(f"versus_{score}", caption, figures.means, rows, score, label, 0.0)
        caption = f"Each score less {reference}'s, over the replicates that both have (MCSE).{self._unfinished}"
        found = [tables.score_table("versus", caption, differences)] if len(differences) else []
        if len(choice := model_choice(self._results.criteria, reference)):
            caption = f"The share of replicates in which a criterion prefers {reference} (MCSE).{self._unfinished}"
            found.append(tables.score_table("model_choice", caption, choice, {"waic": "WAIC", "lpml": "LPML"}))
        return Section(f"Against {reference}", plots=plots, tables=found)

    def time(self) -> Iterator[Plot]:
        rows = self._summary[self._summary["estimand"] == "aroc"].dropna(subset=["ermse", "seconds"])
        caption = "Accuracy against CPU time, which includes intervals and thresholds."
        return self._plot("accuracy_by_time", caption, figures.accuracy_against_time, rows)

    def score_tables(self) -> Iterator[Any]:
        for estimand, rows in self._summary.groupby("estimand", observed=True):
            caption = f"Mean scores of the {estimand_title(str(estimand))} (MCSE).{self._unfinished}"
            yield tables.score_table(str(estimand), caption, rows)


def _title(label: str, results: Results) -> str:
    title, name = results.truths[label].title, results.study.scenarios[label].name
    return title + label.removeprefix(name) if title else f"Scenario {label}"
