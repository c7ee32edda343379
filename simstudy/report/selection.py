"""The part of a study's results that a view shows: chosen, ordered and titled."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from simstudy.errors import InputError, require_known
from simstudy.plugins.options import canonical, same_value
from simstudy.report.style import SCORES
from simstudy.scoring.columns import BUILT_IN_MEASURES, Parameters
from simstudy.scoring.ranking import RESOLUTION, Ranking
from simstudy.scoring.results import Results
from simstudy.scoring.scores import Scores
from simstudy.simulation.record import EstimandTruth
from simstudy.study.settings import group_sizes
from simstudy.study.view import ViewSettings, labels_of

# Columns that `titled` adds, for the plots. No parameter can have such a name.
SIZE, LEVEL, SCENARIO_NAME, TOLERANCE = "sample size", "nominal level", "scenario name", "tolerance of the truth"


class Selection:
    """`scenarios`, `estimators`, `estimands`, `measures` and `parameters` map labels to titles, in the view's order."""

    def __init__(self, results: Results, settings: ViewSettings = ViewSettings()) -> None:  # noqa: B008
        self.results, self.settings, self.study = results, settings, (study := results.study)
        self._columns = columns = Parameters(study)
        self.scenario_parameters = columns.names("scenario")
        self.parameters = {name: name for key in ("scenario", "estimator") for name in columns.names(key)}
        self.measures = SCORES | {name: each.title or name for name, each in BUILT_IN_MEASURES.items()}
        self.measures |= {label: entry.title for label, entry in study.measures.items()}
        known = [*study.scenarios, *study.estimators, *study.estimands, *self.parameters, *self.measures]
        require_known("name to give a title,", settings.titles, known)
        require_known("parameter", settings.where, self.parameters)
        require_known("size", settings.sizes or (), study.all_sizes)
        scenarios, sizes = self._chosen("scenario", settings.scenarios), settings.sizes or study.all_sizes
        scenarios = [label for label in scenarios if set(sizes) & set(study.scenarios[label].sizes)]
        self.sizes = [size for size in sizes if any(size in study.scenarios[label].sizes for label in scenarios)]
        estimands = [k for k in self._chosen("estimand", settings.estimands) if self._truths(k, scenarios)]
        self.estimands = self._renamed({label: study.estimands[label].title for label in estimands})
        self.estimators = self._renamed({label: label for label in self._chosen("estimator", settings.estimators)})
        self.parameters, self.measures = self._renamed(self.parameters), self._renamed(self.measures)
        self.scenarios = self._renamed(self._scenario_titles(scenarios))
        if not (self.scenarios and self.estimators and self.estimands):
            raise InputError("the view leaves nothing to show: no cell of the study has all that it asks for")
        self._rankings: dict[str, Ranking] = {}
        left, everything = results.counts["missing"] + results.counts["stale"], sum(results.counts.values())
        self.unfinished = f" Unfinished study: {left:,} of {everything:,} fits are missing." if left else ""

    def _chosen(self, kind: Any, names: Sequence[str] | None) -> list[str]:
        """A file's name stands for all its labels. `where` leaves alone an entry that lacks the parameter."""
        entries = self.study.entries(kind)
        labels = [label for name in names or entries for label in labels_of(kind, name, entries)]
        for name in (name for name in self.settings.where if name in self._columns.names(kind)):
            values, given = self._columns.values(name).dropna().astype(object), self.settings.where[name]
            wanted = [
                each for value in (given if isinstance(given, list) else [given]) for each in _with(name, values, value)
            ]
            labels = [label for label in labels if label not in values or label in wanted]
        return list(dict.fromkeys(labels))

    def _renamed(self, titles: Mapping[str, str]) -> dict[str, str]:
        renamed = {label: self.settings.titles.get(label, title) for label, title in titles.items()}
        for title in (title for title, count in Counter(renamed.values()).items() if count > 1):
            alike = [label for label in renamed if renamed[label] == title]
            if self.settings.titles.keys() & alike:
                raise InputError(f"{' and '.join(alike)} would both have the title {title!r}")
            renamed |= {label: label for label in alike}
        return renamed

    def _scenario_titles(self, labels: list[str]) -> dict[str, str]:
        """In a sweep of one file, just the parameters that vary."""
        names = {label: self.study.scenarios[label].name for label in labels}
        values = {
            self.parameters[name]: self._columns.values(name)[labels] for name in sorted(self.scenario_parameters)
        }
        varying = {title: each for title, each in values.items() if each.nunique(dropna=False) > 1}
        if len(set(names.values())) == 1 and varying:
            return {k: ", ".join(setting(title, each[k]) for title, each in varying.items()) for k in labels}
        return {k: (self.results.truths[k].title or name) + k.removeprefix(name) for k, name in names.items()}

    def _truths(self, estimand: str, scenarios: Any) -> dict[str, EstimandTruth]:
        truths = {label: self.results.truths[label].estimands for label in scenarios}
        return {label: own[estimand] for label, own in truths.items() if estimand in own}

    def truths(self, estimand: str) -> dict[str, EstimandTruth]:
        """In each scenario that is scored on it."""
        return self._truths(estimand, self.scenarios)

    def estimand(self, label: str | None) -> str:
        """That label, checked, or else the first."""
        require_known("estimand", [label] if label else [], self.estimands)
        return label or next(iter(self.estimands))

    def rows(self, table: pd.DataFrame) -> pd.DataFrame:
        """The view's rows of one of the results' tables, in its order, with their labels."""
        orders = {"scenario": self.scenarios, "estimator": self.estimators, "estimand": self.estimands}
        ranks = {key: _places(table[key], list(labels)) for key, labels in orders.items() if key in table}
        sizes = pd.MultiIndex.from_tuples(map(group_sizes, self.sizes))
        size = sizes.get_indexer(pd.MultiIndex.from_frame(table[["n_healthy", "n_diseased"]]))
        keys = np.array([ranks["scenario"], size, *list(ranks.values())[1:]])
        order = np.lexsort(keys[::-1])
        kept = order[keys.min(axis=0)[order] >= 0]
        labels = {key: pd.Categorical.from_codes(rank[kept], list(orders[key])) for key, rank in ranks.items()}
        return table.iloc[kept].assign(**labels).reset_index(drop=True)

    def titled(self, rows: pd.DataFrame) -> pd.DataFrame:
        """What `rows` returned, as people read it."""
        titles = {"scenario": self.scenarios, "estimator": self.estimators, "estimand": self.estimands}
        names = {label: self.study.scenarios[label].name for label in self.scenarios}
        added = {key: rows[key].cat.rename_categories(own) for key, own in titles.items() if key in rows}
        added |= {SIZE: size_labels(rows, [group_sizes(size) for size in self.sizes]), LEVEL: self.study.level}
        added |= {SCENARIO_NAME: rows["scenario"].map(names).astype("category")}
        renamed = {name: title for name, title in self.parameters.items() if title not in rows}
        return rows.assign(**added).rename(columns=renamed)

    def tolerances(self, rows: pd.DataFrame) -> list[float]:
        """For each row, the truth's numerical accuracy at its least accurate point."""
        known = {
            (scenario, label): truth.tolerance(self.study.estimands[label].on_marker_scale).max()
            for label in self.estimands
            for scenario, truth in self.truths(label).items()
        }
        return [known[pair] for pair in zip(rows["scenario"], rows["estimand"], strict=True)]

    @cached_property
    def summary(self) -> pd.DataFrame:
        return self.rows(self.results.summary)

    def means(self, estimand: str) -> pd.DataFrame:
        """The summary of one estimand, with what ratios of its errors need."""
        rows = self.summary[self.summary["estimand"] == estimand]
        return rows.assign(**{RESOLUTION: self.tolerances(rows)})

    def cells(self, *estimands: str) -> list[Scores]:
        """The scores in the view's scenarios and sizes, of every estimator."""
        cells = (each for each in self.results.cells if each.estimand in (estimands or self.estimands))
        return [each for each in cells if each.cell.scenario in self.scenarios and each.cell.size in self.sizes]

    def ranked(self, estimand: str) -> Ranking:
        if estimand not in self._rankings:
            self._rankings[estimand] = Ranking(self.means(estimand), self.cells(estimand), self.study.level)
        return self._rankings[estimand]

    def width_target(self, estimand: str) -> float | None:
        target = self.settings.targets.width
        return target.get(estimand) if isinstance(target, dict) else target


def setting(name: str, value: Any) -> str:
    return f"{name}={shown_value(value)}"


def shown_value(value: Any) -> str:
    return "none" if pd.isna(value) else str(canonical(value.item() if isinstance(value, np.generic) else value))


def size_labels(rows: pd.DataFrame, order: Sequence[tuple[int, int]] | None = None) -> pd.Categorical:
    """Such as "200, 70", in that order or else as they come."""
    sizes = pd.MultiIndex.from_frame(rows[["n_healthy", "n_diseased"]])
    known = pd.MultiIndex.from_tuples(order) if order else sizes.unique()
    return pd.Categorical.from_codes(
        known.get_indexer(sizes), [f"{healthy}, {diseased}" for healthy, diseased in known]
    )


def _with(name: str, values: pd.Series, wanted: Any) -> list[str]:
    """The labels whose parameter has that value."""
    labels = [k for k, value in values.items() if same_value(value, wanted) or value == str(canonical(wanted))]
    if not labels:
        known = ", ".join(dict.fromkeys(map(shown_value, values)))
        raise InputError(f"{name} is never {wanted!r} in this study; choose from {known}")
    return [str(label) for label in labels]


def _places(column: pd.Series, labels: list[str]) -> np.ndarray:
    """Of each value among the labels, or -1."""
    values = column.astype("category").cat
    return pd.Index(labels).get_indexer(values.categories)[values.codes]
