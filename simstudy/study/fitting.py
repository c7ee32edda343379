"""One fit: draw its dataset, run its estimator, and turn the outcome into a row for the store."""

import copy
import functools
import json
import os
import time
import traceback
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from simstudy.core import seeds
from simstudy.core.estimate import Estimate
from simstudy.core.quantity import Quantity
from simstudy.core.samples import Covariates, Sample
from simstudy.errors import Killed, NotApplicable
from simstudy.inference.fitted import Fitted
from simstudy.inference.intervals import Estimated
from simstudy.messages import printable
from simstudy.plugins.loading import describe
from simstudy.plugins.r_process import Fork
from simstudy.plugins.watching import FilesChanged
from simstudy.simulation.truth import TrueModel
from simstudy.study.files import estimand_of, estimator_of, scenario_of
from simstudy.study.keys import Key, Task
from simstudy.study.provenance import Provenance, cpu, installed_packages
from simstudy.study.seeing import as_seen, complete_rows, view_of
from simstudy.study.spec import Study
from simstudy.study.trying import Tried, tried

Row = dict[str, Any]  # `values` holds each estimand's Estimated, and `states` what became of any that has none
_MOST_WARNINGS = 20


class Fitter:
    """Holds a study's scenarios, estimators and estimands, as their files were when the study was started."""

    def __init__(self, study: Study) -> None:
        self._study, self._packages = study, installed_packages()
        self._scenarios = {label: scenario_of(study, label) for label in study.scenarios}
        self._estimators = {label: estimator_of(study, label) for label in study.estimators}
        self._estimands = {label: estimand_of(study, label) for label in study.stored_estimands()}
        self._truths = {label: TrueModel(scenario.plugin) for label, scenario in self._scenarios.items()}
        # The study has the options as they were given. A file's annotations may turn them into other types.
        self._options = {k: each.plugin.options(study.estimators[k].options) for k, each in self._estimators.items()}
        self._estimand_options = {
            k: each.plugin.options(study.estimands[k].options) for k, each in self._estimands.items()
        }
        self._grid_and_size = functools.cache(self._tried)
        self.dataset = functools.lru_cache(maxsize=1)(self._draw)

    def _draw(self, scenario: str, n_healthy: int, n_diseased: int, replicate: int) -> tuple[Sample, Sample]:
        names, laws = (self._study.seed, scenario, n_healthy, n_diseased, replicate), self._scenarios[scenario]
        seeds.seed_global_streams(*names)
        with laws.watched():
            return laws.plugin.draw(seeds.generator(*names), n_healthy, n_diseased)

    def _tried(self, scenario: str, label: str) -> Tried:
        grid, laws = self._study.estimands[label].grid, self._scenarios[scenario].plugin
        with self._estimands[label].watched(self._scenarios[scenario]):
            return tried(self._estimands[label].plugin, self._estimand_options[label], grid, laws)

    def _quantities(self, task: Task) -> dict[str, Quantity]:
        truth, quantities = self._truths[task.key.scenario], {}
        truth.forget_answers()
        # Copies, which no estimator can spoil. Estimands with one grid share it, and so the model's work on it.
        grids: dict[str, Covariates] = {}
        for label in task.estimands:
            estimand, entry = self._estimands[label].plugin, self._study.estimands[label]
            grid, size = self._grid_and_size(task.key.scenario, label)
            if grid is not None:
                grid = grids.setdefault(f"{entry.grid} {estimand.grid_points}", grid.take(np.arange(grid.size)))
            quantities[label] = estimand.quantity(self._estimand_options[label], grid, truth, size)
        return quantities

    def _fitted(self, key: Key, row: Row) -> Fitted:
        entry, estimator = self._study.estimators[key.estimator], self._estimators[key.estimator].plugin
        view = view_of(entry, self._scenarios[key.scenario].plugin)
        healthy, diseased = (as_seen(sample, view, entry) for sample in self.dataset(*key[:-1]))
        observed = len(healthy) + len(diseased)
        if not estimator.takes_missing:
            healthy, diseased = complete_rows(healthy, "healthy"), complete_rows(diseased, "diseased")
        row["dropped"] = observed - len(healthy) - len(diseased)
        names = self._study.seed, *key

        def fit_to(first: Sample, *stream: str) -> Estimate:
            options = copy.deepcopy(self._options[key.estimator])  # which no fit can change for the next
            return estimator.fit(first, diseased, seeds.generator(*names, *stream), options)

        seeds.seed_global_streams(*names)
        estimate = fit_to(healthy)
        row["diagnostics"] = json.dumps(dict(estimate.diagnostics), default=_plain)
        return Fitted(estimate, diseased, view, functools.cache(lambda: fit_to(diseased, "diseased")))

    def fit(self, task: Task) -> tuple[Row, dict[str, Estimated | Exception]]:
        """The columns of a fit, and each estimand's values or error. Raises whatever the estimator's `fit` does."""
        quantities, row = self._quantities(task), dict[str, Any]()
        self.dataset(*task.key[:-1])  # before the clock starts
        started = _cpu_seconds()
        estimands = [self._estimands[label] for label in task.estimands]
        judged = [self._scenarios[task.key.scenario]] if any(each.plugin.truth for each in estimands) else []
        with self._estimators[task.key.estimator].watched(*estimands, *judged):
            # An Rscript of the fit's own ends with this statement, and only then does its time count.
            outcomes = self._fitted(task.key, row).outcomes(quantities, self._study.level)
        return {**row, "seconds": _cpu_seconds() - started}, outcomes

    def outcome(self, task: Task) -> Row:
        """The columns of a fit, whatever became of it, with its warnings and its Provenance."""
        with warnings.catch_warnings(record=True, action="always") as given:
            warnings.filterwarnings("ignore", category=ResourceWarning)  # these come when garbage is collected
            row = self._outcome(task)
        messages = dict.fromkeys(describe(each.message) for each in given)  # type: ignore[arg-type]
        return row | {"warnings": list(messages)[:_MOST_WARNINGS], "provenance": self._provenance(task.key)}

    def _outcome(self, task: Task) -> Row:
        started = _cpu_seconds()
        try:
            row, outcomes = self.fit(task)
        except FilesChanged:
            raise
        except (Exception, SystemExit) as error:
            return {**_of_error(error), "seconds": _cpu_seconds() - started}
        errors = {label: each for label, each in outcomes.items() if isinstance(each, Exception)}
        row["values"] = {label: each for label, each in outcomes.items() if label not in errors}
        row["states"] = {label: _of_error(error)["status"] for label, error in errors.items()}
        return row | _first_failure(errors, some_succeeded=bool(row["values"]))

    def _provenance(self, key: Key) -> Provenance:
        """All that its scenario and estimator have used in this process, since either may have kept what it read."""
        scenario, estimator = self._scenarios[key.scenario].watch, self._estimators[key.estimator].watch
        return Provenance.model_construct(
            files=scenario.later_files | estimator.later_files,
            imports=sorted({*scenario.imports, *estimator.imports}),
            environment=dict(estimator.environment),
            packages=self._packages | estimator.packages if estimator.packages else self._packages,
            cpu=cpu(),
        )


def _of_error(error: BaseException) -> Row:
    if isinstance(error, NotApplicable):
        return {"status": "not_applicable", "message": describe(error)}
    trace, interrupted = printable("".join(traceback.format_exception(error))), isinstance(error, Killed | MemoryError)
    return {"status": "failed", "message": describe(error), "traceback": trace, "interrupted": interrupted}


def _first_failure(errors: Mapping[str, Exception], some_succeeded: bool) -> Row:
    failed = [label for label, error in errors.items() if not isinstance(error, NotApplicable)]
    if not failed:
        return {"status": "ok"}
    row = _of_error(errors[failed[0]])
    for error in errors.values():
        error.__traceback__ = None  # which holds the draws, and any R process
    return row | {"message": f"for {', '.join(failed)}: {row['message']}"} if some_succeeded else row


def _cpu_seconds() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system + Fork.cpu_seconds


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)
