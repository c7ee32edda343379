"""What a study's report holds, and in which order: the answer, the design, and then the details."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from simstudy.core.places import ALONG_FPF
from simstudy.report import answers
from simstudy.report import study_tables as tables
from simstudy.report.design import design, design_files
from simstudy.report.figure_list import BY_CELL, BY_ESTIMATOR, Figures
from simstudy.report.ownership import ReportFolder
from simstudy.report.page import Plot, Section, write_page
from simstudy.report.score_tables import estimand_table, score_table
from simstudy.report.selection import Selection
from simstudy.report.style import SCORES
from simstudy.report.tables import Table, capitalised
from simstudy.scoring.columns import COUNTS
from simstudy.scoring.summary import model_choice, paired
from simstudy.study.keys import KEY


def write_report(view: Selection, folder: ReportFolder, each: Callable[..., Any] = map) -> Path:
    figures, paragraphs = Figures(view), design(view)
    sections = [*first_screen(view, figures), Section("Design", paragraphs=paragraphs), *_details(view, figures)]
    sections = [each for each in sections if each.plots or each.tables or each.paragraphs]
    saving: Any = {"formats": view.settings.format, "dpi": view.settings.dpi, "others": design_files(paragraphs)}
    return write_page(folder, title_of(view), notices_of(view), sections, each, **saving)


def title_of(view: Selection) -> str:
    return f"Study {view.study.name}: {view.study.replicates:,} replicates, seed {view.study.seed}"


def notices_of(view: Selection) -> list[str]:
    results, notices = view.results, [view.unfinished.strip()] if view.unfinished else []
    if failed := len(view.rows(results.failures)):
        notices.append(f"{failed:,} fits failed. Scores leave them out, which can flatter their estimators.")
    if warned := len(view.rows(results.warnings)[KEY].drop_duplicates()):
        notices.append(f"{warned:,} fits gave warnings. They are scored like the others.")
    if mixed := [name for name, versions in results.versions.items() if versions[1:]]:
        notices.append(f"The fits ran under more than one version of {', '.join(mixed)}.")
    if (dropped := view.summary["dropped"].max()) > 0:
        notices.append(f"Incomplete rows were dropped: up to {dropped:,.1f} a dataset, on average in a cell.")
    if view.study != view.study.with_current_sources():
        notices.append("The code has changed since these fits were made; running the study again redoes them.")
    return notices


def _plotted(view: Selection) -> list[str]:
    """The estimands that have figures. One that the view names always has."""
    return [k for k in view.estimands if view.study.estimands[k].plotted or k in (view.settings.estimands or ())]


def _kind_of(view: Selection, estimand: str) -> str:
    truths = view.truths(estimand).values()
    if all(len(truth.values) == 1 for truth in truths):
        return "number"
    if view.study.estimands[estimand].on_marker_scale:
        return "marker value"
    return "curve" if all(truth.axis == ALONG_FPF and not truth.covariates for truth in truths) else "other"


def first_screen(view: Selection, figures: Figures) -> list[Section]:
    estimands = _plotted(view) or list(view.estimands)
    verdicts = [(f"{capitalised(view.estimands[k])}.", answers.verdict(view, k)) for k in estimands]
    rankings = [answers.ranking_table(view, label) for label in estimands]
    return [
        Section("Ranking", answers.HOW_RANKED, tables=rankings, paragraphs=verdicts, layout="abreast"),
        Section("By scenario", plots=[*figures.heat(estimands)]),
    ]


def _details(view: Selection, figures: Figures) -> list[Section]:
    kinds = {label: _kind_of(view, label) for label in _plotted(view)}
    curves, numbers, thresholds, others = (
        [label for label in kinds if kinds[label] == kind] for kind in ("curve", "number", "marker value", "other")
    )
    main, grids = [*curves, *numbers, *thresholds, *others], [*curves, *thresholds, *others]
    entries = view.study.estimands  # thresholds of one file and one grid share a figure
    alike = [
        k
        for k in thresholds
        if (entries[k].name, entries[k].grid) == (entries[thresholds[0]].name, entries[thresholds[0]].grid)
    ]

    def bands(estimands: list[str]) -> Iterator[Plot]:
        for k in estimands:
            yield from figures.curves("curves" if k in curves[:1] else f"curves_{k}", [k], with_pooled=k in curves)

    def folded(title: str, *plots: Iterator[Plot], text: str = "", tables: Any = ()) -> Section:
        return Section(title, text, [plot for each in plots for plot in each], list(tables), layout="folded")

    left_out = [kind for kind in BY_CELL + BY_ESTIMATOR if kind not in figures.kinds and view.settings.figures is None]
    advice = (
        f"A study of this size leaves out the figures {', '.join(left_out)}. For those, choose a part of it in a view,"
        " or ask for them: simstudy report DIR figures=all --out OTHER_DIR"
    )
    is_judged = view.study.findings and len(view.summary) == len(view.results.summary)  # only as a whole
    findings = tables.finding_tables(view.results.cells, view.unfinished) if is_judged else []
    sizes = {label: answers.sizes_needed(view, label) for label in view.estimands}
    return [
        folded("The paper's findings", text=tables.FINDINGS, tables=findings),
        folded("Every cell", figures.nested_loops(main[:2]), text=advice * bool(left_out)),
        folded("Curves", figures.violins("ermse", curves), bands(curves)),
        folded("Areas and indices", figures.violins("bias", numbers), figures.mean_biases(numbers[:1])),
        folded(
            "Thresholds",
            figures.violins("ermse", thresholds),
            figures.curves("thresholds", alike),
            bands([label for label in thresholds if label not in alike]),
        ),
        folded("Other estimands", figures.violins("ermse", others), bands(others)),
        folded("Along the curves", *(figures.along_grids(score, grids, curves[:1]) for score in ("bias", "coverage"))),
        folded("Intervals", figures.coverage(main), figures.zips(numbers[:1]), figures.violins("width", main)),
        folded("Tests", figures.rejections()),
        folded(
            "Sample size",
            figures.against_size(main),
            tables=(answers.size_table(view, label, rows) for label, rows in sizes.items() if len(rows)),
        ),
        folded("Parameters", figures.sweeps(main)),
        folded(
            "Method against method", figures.pairs("bias", numbers[:1]) if numbers else figures.pairs("ermse", main[:1])
        ),
        *([_versus(view, figures, view.study.versus, main, numbers)] if view.study.versus else []),
        folded("Time", figures.time(main[:1])),
        folded("Tables", tables=[*_score_tables(view), *tables.other_tables(view)]),
        folded("Warnings", tables=tables.warning_tables(view)),
        folded("Failures", tables=tables.failure_tables(view)),
    ]


def _versus(view: Selection, figures: Figures, label: str, estimands: list[str], numbers: list[str]) -> Section:
    results, plots, found = view.results, list[Plot](), list[Table]()
    reference = view.settings.titles.get(label, label)
    differences = view.rows(results.assembler.finished(paired(view.cells(), label)))
    for score, title in SCORES.items():
        for estimand in ((numbers if score == "bias" else []) + estimands)[:1]:
            rows = view.titled(differences[differences["estimand"] == estimand])
            rows = rows.assign(**{"less theirs": rows[score], "less theirs_mcse": rows[f"{score}_mcse"]})
            words = f"{title} of the {view.estimands[estimand]}, less {reference}'s"
            plots += figures.lollipops(
                f"versus_{score}", f"{words} on the same datasets", rows, "less theirs", label=words
            )
    if len(differences):
        caption = f"Each score less {reference}'s, over the replicates that both have (MCSE)."
        found.append(score_table(view, "versus", caption, differences, SCORES, within=["estimand"]))
    if len(choice := view.rows(results.assembler.finished(model_choice(results.criteria, label)))):
        caption = f"The share of replicates in which a criterion prefers {reference} (MCSE)."
        found.append(score_table(view, "model_choice", caption, choice, {"waic": "WAIC", "lpml": "LPML"}))
    return Section(f"Against {reference}", plots=plots, tables=found, layout="folded")


def _score_tables(view: Selection) -> Iterator[Table]:
    plotted = _plotted(view) or list(view.estimands)
    for label, title in view.estimands.items():
        yield estimand_table(view, label, view.settings.table)
        rows: pd.DataFrame = view.summary[(view.summary["estimand"] == label) & (view.summary["n"] > 0)]
        known = {name: each for name, each in view.measures.items() if name not in SCORES and rows[name].notna().any()}
        if label not in plotted:
            yield answers.ranking_table(view, label)
        elif known:
            caption, rows = f"Further measures of the {title} (MCSE).", rows.drop(columns=COUNTS)
            yield score_table(view, f"{label}_measures", caption, rows, known, with_best=True)
