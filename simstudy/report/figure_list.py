"""Which figures a study's report draws, with their names and captions. That depends on the study's shape."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any

import pandas as pd

from simstudy.core.places import ALONG_FPF
from simstudy.errors import require_known
from simstudy.report.answers import power_rows
from simstudy.report.page import Plot
from simstudy.report.plots import along, overview, side_by_side, single_fits, trends
from simstudy.report.plots.panels import Panels
from simstudy.report.plots.tidy import Tidy, replicates_drawn, table_of
from simstudy.report.selection import SCENARIO_NAME, SIZE, Selection
from simstudy.report.style import SCORES, colours
from simstudy.scoring.ranking import relative_errors
from simstudy.scoring.sample_sizes import allocations
from simstudy.study.settings import group_sizes

OVERVIEWS = ["heat", "nested_loop", "sweep", "accuracy_by_time"]
BY_CELL = ["violins", "lollipop", "against_size"]  # a panel for each scenario
BY_ESTIMATOR = ["curves", "along_grid", "zip_plot", "method_against_method"]  # or a line or panel for each estimator
_MOST_CELLS, _MOST_SCENARIOS, _MOST_ESTIMATORS = 100, 24, 12
_MOST_SWEEP_ROWS, _MOST_SWEEP_PANELS = 6, 60
Layout = Callable[[Tidy], Panels]


def kinds_of_figure(view: Selection) -> list[str]:
    """Those that the view asks for, or else those that stay readable for a study of its shape."""
    every = OVERVIEWS + BY_CELL + BY_ESTIMATOR
    if (asked := view.settings.figures) is not None:
        require_known("kind of figure", asked, [*every, "all"])
        return every if "all" in asked else asked
    if len(view.scenarios) > _MOST_SCENARIOS or len(view.scenarios) * len(view.sizes) > _MOST_CELLS:
        return OVERVIEWS
    return OVERVIEWS + BY_CELL[:2] if len(view.estimators) > _MOST_ESTIMATORS else every


def _side_by_side(tidy: Tidy) -> Panels:
    return side_by_side.Arrangement.of(tidy).panels


class Figures:
    """Each method yields the plots of one kind, for those of the estimands that have anything to show."""

    def __init__(self, view: Selection) -> None:
        self._view, self._titles, self.kinds = view, view.estimands, kinds_of_figure(view)
        self._table = cache(lambda name, *estimands: table_of(view, name, estimands))
        self._facet = [view.parameters.get(name, name) for name in view.settings.facet or ["scenario"]]
        drawn = replicates_drawn(view)
        self._of_the_first = f" Of the first {drawn:,} replicates." * (drawn < view.study.replicates)

    def _plots(
        self, name: str, caption: str, plot: Callable, rows: pd.DataFrame, layout: Layout | None = None, **options: Any
    ) -> Iterator[Plot]:
        """With a `layout`, a figure that is taller than a page goes on as NAME_page2."""
        if plot.__name__ not in self.kinds or not len(rows):
            return
        options["width"] = width = self._view.settings.width
        if plot not in (overview.heat, single_fits.zip_plot):
            options["palette"] = self._palette_for(rows)
        if plot.__name__ in [*BY_CELL, "along_grid"]:  # a scenario may lack the parameter
            options["facet"] = [each for each in self._facet if each not in rows or rows[each].notna().any()] or None
        pages = [rows]
        if layout:
            estimands = list(rows["estimand"].unique())
            pages = list(layout(Tidy.of(rows, "", [], estimands, options.get("facet"), width)).pages())
        for number, page in enumerate(pages, 1):
            part = f" Part {number} of {len(pages)}." * (len(pages) > 1)
            file = re.sub(r"[/\\\x00-\x1f]", "_", name) + f"_page{number}" * (number > 1)
            yield Plot(file, caption + part + self._view.unfinished, partial(plot, page, **options))

    def _palette_for(self, rows: pd.DataFrame) -> dict[str, str]:
        """The same in every figure and view of a study, unless it has so many estimators that neighbours look alike."""
        titles, labels = self._view.estimators, list(self._view.study.estimators)
        present = set(rows["estimator"].unique())
        shown = [label for label in titles if titles[label] in present]
        own = colours(shown if len(labels) > _MOST_ESTIMATORS else labels)
        return {titles[label]: own[label] for label in shown}

    def _means(self, estimand: str, column: str) -> pd.DataFrame:
        return self._table("summary", estimand).dropna(subset=column)

    def _by_size(self, rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
        return ((str(size).replace(", ", "x"), own) for size, own in rows.groupby(SIZE, observed=True))

    def _largest(self, rows: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
        """The largest size of those that most scenarios have, unless the view names its sizes."""

        def rank(size: str, own: pd.DataFrame) -> tuple[int, int, int]:
            return own["scenario"].nunique(), sum(group_sizes(size)), min(group_sizes(size))

        sizes = list(self._by_size(rows))
        return sizes if self._view.settings.sizes else sorted(sizes, key=lambda each: rank(*each))[-1:]

    def _leading(self, estimand: str, rows: pd.DataFrame) -> tuple[pd.DataFrame, str]:
        """As many of the most accurate estimators as one panel has room for, and a remark if that is not all."""
        if rows["estimator"].nunique() <= _MOST_ESTIMATORS or self._view.settings.estimators:
            return rows, ""
        best = self._view.ranked(estimand).table["estimator"].map(self._view.estimators)
        best = best[best.isin(rows["estimator"])].head(overview.MOST_LINES)
        return rows[rows["estimator"].isin(best)], f" The {len(best)} most accurate estimators."

    def heat(self, estimands: Sequence[str]) -> Iterator[Plot]:
        for estimand in estimands:
            rows, title = self._means(estimand, "ermse"), self._titles[estimand]
            if rows["estimator"].nunique() == 1 and len(rows) > 1:
                yield from self._plots(f"heat_{estimand}", f"ERMSE of the {title}.", overview.heat, rows)
            elif len(rows) > 1 and relative_errors(rows).notna().any():
                caption = f"Error of the {title} relative to the best in each cell, as a geometric mean over cells."
                caption += " A dash marks too few fits, or a best error that cannot be told from 0."
                yield from self._plots(f"heat_{estimand}", caption, overview.heat, rows)

    def violins(self, score: str, estimands: Sequence[str]) -> Iterator[Plot]:
        for estimand in estimands if "violins" in self.kinds else ():
            rows = self._table("scores", estimand).dropna(subset=score)
            caption = f"{SCORES[score]} of the {self._titles[estimand]} over replicates, with medians and quartiles."
            name, plot = f"{score}_{estimand}", side_by_side.violins
            yield from self._plots(name, caption + self._of_the_first, plot, rows, _side_by_side, score=score)

    def lollipops(self, name: str, caption: str, rows: pd.DataFrame, score: str, **options: Any) -> Iterator[Plot]:
        rows, caption = rows.dropna(subset=score), f"{caption}, with 2 MCSE either side."
        yield from self._plots(name, caption, side_by_side.lollipop, rows, _side_by_side, score=score, **options)

    def coverage(self, estimands: Sequence[str]) -> Iterator[Plot]:
        for estimand in estimands:
            caption = f"Coverage of the {self._titles[estimand]} against the nominal {self._view.study.level:g}"
            yield from self.lollipops(f"coverage_{estimand}", caption, self._table("summary", estimand), "coverage")

    def mean_biases(self, estimands: Sequence[str]) -> Iterator[Plot]:
        for estimand in estimands:
            caption = f"Mean bias of the {self._titles[estimand]}"
            yield from self.lollipops(f"mean_bias_{estimand}", caption, self._table("summary", estimand), "bias")

    def rejections(self) -> Iterator[Plot]:
        for estimand, title in self._titles.items():
            label = f"Rejection of {title} = {self._view.study.estimands[estimand].h0}"
            caption = f"{label}, which should be {1 - self._view.study.level:g} where that is the truth"
            rows = self._table("summary", estimand)
            yield from self.lollipops(f"rejection_{estimand}", caption, rows, "rejection", label=label)

    def curves(self, name: str, estimands: Sequence[str], *, with_pooled: bool = False) -> Iterator[Plot]:
        view, titles = self._view, [self._titles[label] for label in estimands]
        pooled = {title: view.results.truths[label].pooled_roc for label, title in view.scenarios.items()}
        is_pooled = with_pooled and view.study.pooled_truth
        for size, rows in self._by_size(self._table("curves", *estimands)) if estimands else ():
            caption = f"Mean {' and '.join(titles)} at {size}, with simulation bands and the truth."
            options = {"estimand": list(rows["estimand"].unique()), "pooled": pooled if is_pooled else None}
            yield from self._plots(f"{name}_{size}", caption, along.curves, rows, Panels.of_estimators, **options)

    def along_grids(self, score: str, estimands: Sequence[str], first_curve: Sequence[str]) -> Iterator[Plot]:
        """The first curve's coverage at every size, and all else at the largest."""
        for estimand in estimands:
            rows = self._table("curves", estimand).dropna(subset="coverage" if score == "coverage" else "mean")
            rows, remark = self._leading(
                estimand, rows[(rows["along"] != ALONG_FPF) | rows["at"].between(0, 1, "neither")]
            )
            name = f"{score}_by_fpf" if estimand in first_curve else f"{score}_along_{estimand}"
            for size, own in self._by_size(rows) if name == "coverage_by_fpf" else self._largest(rows):
                caption = f"{SCORES[score]} of the {self._titles[estimand]} at each point, at {size}.{remark}"
                yield from self._plots(
                    f"{name}_{size}", caption, along.along_grid, own, along.along_panels, score=score
                )

    def zips(self, estimands: Sequence[str]) -> Iterator[Plot]:
        for estimand in estimands if "zip_plot" in self.kinds else ():
            for size, rows in self._largest(self._table("estimates", estimand).dropna(subset="low")):
                caption = f"Each interval of the {self._titles[estimand]} at {size}, ranked by how nearly it misses."
                name, plot = f"zip_{estimand}_{size}", single_fits.zip_plot
                yield from self._plots(name, caption + self._of_the_first, plot, rows, Panels.of_estimators)

    def pairs(self, score: str, estimands: Sequence[str]) -> Iterator[Plot]:
        """Against `versus`, or else the most accurate estimator."""
        view = self._view
        for estimand in estimands if "method_against_method" in self.kinds else ():
            label = (
                view.study.versus
                if view.study.versus in view.estimators
                else view.ranked(estimand).table["estimator"][0]
            )
            reference = view.estimators[str(label)]
            for size, rows in self._largest(self._table("scores", estimand)):
                is_theirs, dataset = rows["estimator"] == reference, [rows["scenario"], rows["replicate"]]
                shared = is_theirs.groupby(dataset, observed=True)
                rows = rows[shared.transform("any") & ~shared.transform("all")]
                caption = f"Each estimator against {reference} on the same datasets, at {size}.{self._of_the_first}"
                plot, options = single_fits.method_against_method, {"score": score, "reference": reference}
                yield from self._plots(f"pairs_{estimand}_{size}", caption, plot, rows, Panels.of_estimators, **options)

    def against_size(self, estimands: Sequence[str]) -> Iterator[Plot]:
        """Power wherever two sizes lie on a line. Width where three do, or two if it has a target."""
        view = self._view
        for estimand in estimands:
            power = view.titled(power_rows(view, estimand)), "rejection", "power", view.settings.targets.power
            width = self._means(estimand, "width"), "width", "width", view.width_target(estimand)
            for rows, measure, word, target in power, width:
                on_a_line = rows.groupby(["scenario", allocations(rows)], observed=True)[SIZE].transform("nunique")
                if len(rows := rows[on_a_line.groupby(rows["scenario"]).transform("max") >= (2 if target else 3)]):
                    rows, remark = self._leading(estimand, rows.dropna(subset=f"{measure}_mcse"))
                    caption = f"The {word} for the {self._titles[estimand]} against the sample size.{remark}"
                    caption += f" The numbers are the subjects that it takes to reach {target}." * bool(target)
                    name, options = f"{word}_by_size_{estimand}", {"measure": measure, "target": target}
                    yield from self._plots(name, caption, trends.against_size, rows, trends.size_panels, **options)

    def nested_loops(self, estimands: Sequence[str]) -> Iterator[Plot]:
        for estimand, score in ((estimand, score) for estimand in estimands for score in ("ermse", "coverage")):
            rows, remark = self._leading(estimand, self._means(estimand, score))
            if len(rows[["scenario", SIZE]].drop_duplicates()) >= 4:
                caption = f"{SCORES[score]} of the {self._titles[estimand]} in every cell.{remark}"
                yield from self._plots(f"nested_{score}_{estimand}", caption, overview.nested_loop, rows, score=score)

    def sweeps(self, estimands: Sequence[str]) -> Iterator[Plot]:
        """Against each parameter of each scenario file, and each swept option. A large sweep shows one estimand."""
        is_large = "violins" not in self.kinds and self._view.settings.figures is None
        for estimand in estimands[: 1 if is_large else None]:
            rows, end = self._means(estimand, "ermse"), f"_{estimand}" * (estimand != estimands[0])
            for name, own in rows.groupby(SCENARIO_NAME, observed=True):
                yield from self._sweeps_of(f"sweep_{name}_{{}}{end}", "scenario", *self._leading(estimand, own))
            for name, own in rows.groupby("method", observed=True) if "method" in rows else ():
                yield from self._sweeps_of(f"sweep_{name}_{{}}{end}", "estimator", own, "")

    def _sweeps_of(self, name: str, key: str, rows: pd.DataFrame, remark: str) -> Iterator[Plot]:
        tidy, labels = Tidy.of(rows, "", []), {title: label for label, title in self._view.parameters.items()}
        for parameter in (each for each in tidy.factors(key) if rows[each].nunique() > 1):
            count = len(tidy.described(trends.sweep_keys(tidy, parameter)[0]).categories)
            if count > _MOST_SWEEP_PANELS and self._view.settings.figures is None:
                continue
            is_roomy = count <= _MOST_SWEEP_ROWS and tidy.width > 5
            scores = [each for each in (SCORES if is_roomy else ["ermse"]) if rows[each].notna().any()]
            caption = (
                f"{tidy.label('Mean scores' if scores[1:] else 'ERMSE')} against {parameter}, with 2 MCSE either side."
            )
            layout = None if is_roomy else partial(trends.sweep_panels, parameter=parameter, scores=scores)
            file = name.replace("{}", labels.get(parameter, parameter), 1)
            options = {"parameter": parameter, "scores": scores}
            yield from self._plots(
                file, caption + remark, trends.sweep, rows.dropna(subset=parameter), layout, **options
            )

    def time(self, estimands: Sequence[str]) -> Iterator[Plot]:
        for rows in (self._means(estimand, "ermse").dropna(subset="seconds") for estimand in estimands):
            if rows["estimator"].nunique() > 1 and relative_errors(rows).notna().any():
                caption = "Accuracy against CPU time, which includes every estimand and its intervals."
                yield from self._plots("accuracy_by_time", caption, overview.accuracy_by_time, rows)
