"""The names of the derived tables' columns, and the columns of a study's parameters."""

import importlib
import pkgutil
from typing import Any

import pandas as pd

from simstudy import measures
from simstudy.plugins.measure import Measure
from simstudy.plugins.options import canonical
from simstudy.study.keys import CELL, KEY
from simstudy.study.spec import Study

GROUP = [*CELL, "estimator", "estimand"]
SCORES = ["ermse", "bias", "coverage", "width"]
COUNTS = ["n", "n_intervals", "n_failed", "n_not_applicable", "n_missing", "seconds", "dropped", "n_warned"]
BUILT_IN_MEASURES = {
    module.name: Measure.of(importlib.import_module(f"simstudy.measures.{module.name}"))
    for module in pkgutil.iter_modules(measures.__path__)
    if not module.name.startswith("_")
}
TABLE_COLUMNS = {
    *KEY,
    *GROUP,
    *COUNTS,
    *(name + suffix for name in [*SCORES, *BUILT_IN_MEASURES, "mean", "waic", "lpml"] for suffix in ("", "_mcse")),
    *("method", "status", "point", "at", "estimate", "se", "low", "high", "truth"),
    *("along", "diagnostic", "median", "message", "traceback", "replay"),
}


class Parameters:
    """A column for each parameter of the scenarios, and for each swept option of the estimators.

    One whose name is taken gets `scenario_` or `estimator_` before it.
    """

    def __init__(self, study: Study) -> None:
        taken = TABLE_COLUMNS | {label + suffix for label in study.measures for suffix in ("", "_mcse")}
        taken |= {"size", "measure"}  # keys of a view's tables
        scenarios = {label: entry.parameters for label, entry in study.scenarios.items()}
        estimators = {label: entry.swept for label, entry in study.estimators.items()}
        self._columns: dict[str, tuple[str, pd.Series]] = {}
        if any(estimators.values()):
            self._columns["method"] = "estimator", _column({label: e.name for label, e in study.estimators.items()})
        for key, parameters in ("scenario", scenarios), ("estimator", estimators):
            for name in dict.fromkeys(name for own in parameters.values() for name in own):
                free = name not in taken and name not in self._columns and not name.startswith("at_")
                values = _column({label: own.get(name) for label, own in parameters.items()})
                self._columns[name if free else f"{key}_{name}"] = key, values

    def names(self, key: str) -> list[str]:
        """Those of the `scenario`, or of the `estimator`."""
        return [name for name, (own, _) in self._columns.items() if own == key]

    def values(self, name: str) -> pd.Series:
        """By the label of the scenario, or of the estimator."""
        return self._columns[name][1]

    def added_to(self, table: pd.DataFrame) -> pd.DataFrame:
        """After its other columns."""
        columns = {}
        for name, (key, values) in self._columns.items():
            labels = table[key].astype("category").cat
            columns[name] = values.reindex(labels.categories).array.take(labels.codes)
        return table.assign(**columns)


def _column(values: dict[str, Any]) -> pd.Series:
    """Numbers, truth values, or else text."""
    given = [value for value in values.values() if value is not None]
    if all(isinstance(value, bool) for value in given):
        return pd.Series(values, dtype=bool if len(given) == len(values) else "boolean")
    if all(isinstance(value, int | float) and not isinstance(value, bool) for value in given):
        return pd.to_numeric(pd.Series(values))
    return pd.Series({key: None if v is None else str(canonical(v)) for key, v in values.items()}, dtype="category")
