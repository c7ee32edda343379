"""One fit: draw its dataset, run its estimator, and turn the outcome into a row for the store."""

import functools
import json
import os
import random
import time
import traceback
from pathlib import Path
from typing import Any

import numpy as np

from simstudy.core import seeds
from simstudy.core.grids import threshold_name
from simstudy.core.samples import Sample
from simstudy.errors import InputError, NotApplicable
from simstudy.inference.estimands import standard_estimands
from simstudy.plugins.estimator import Estimator, load_estimator
from simstudy.plugins.finding import Kind, locate
from simstudy.plugins.loading import describe
from simstudy.plugins.scenario import ScenarioFile
from simstudy.simulation.scenario import Scenario
from simstudy.study.spec import Entry, Key, Study, source_fingerprint

Row = dict[str, Any]


def _unchanged_file(kind: Kind, entry: Entry, root: Path) -> Path:
    path = locate(kind, entry.name, root)
    if source_fingerprint(kind, entry.name, root) != entry.source:
        raise InputError(f"{path} has changed since the study was started; run the study again")
    return path


def scenario_of(study: Study, label: str) -> Scenario:
    entry, root = study.scenarios[label], Path(study.root)
    return ScenarioFile(_unchanged_file("scenario", entry, root), root).scenario(entry.options)


def estimator_of(study: Study, label: str) -> Estimator:
    root = Path(study.root)
    return load_estimator(_unchanged_file("estimator", study.estimators[label], root), root)


class Fitter:
    """Holds a study's scenarios and estimators, as their files were when it was made."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._scenarios = {label: scenario_of(study, label) for label in study.scenarios}
        self._estimators = {label: estimator_of(study, label) for label in study.estimators}
        self.dataset = functools.lru_cache(maxsize=1)(self._draw)

    def _draw(self, scenario: str, n_healthy: int, n_diseased: int, replicate: int) -> tuple[Sample, Sample]:
        rng = seeds.generator(self._study.seed, scenario, n_healthy, n_diseased, replicate)
        return self._scenarios[scenario].draw(rng, n_healthy, n_diseased)

    def fit(self, key: Key) -> Row:
        """The columns of a successful fit. Raises whatever the estimator does."""
        study, rng = self._study, seeds.generator(self._study.seed, *key)
        healthy, diseased = self.dataset(*key[:-1])
        # For libraries, and estimators, that use a global stream and not `rng`.
        random.seed(global_seed := int(seeds.generator("global", study.seed, *key).integers(2**32)))
        np.random.seed(global_seed)
        started = _cpu_seconds()
        estimate = self._estimators[key.estimator].fit(healthy, diseased, rng, study.estimators[key.estimator].options)
        grid, fpfs = self._scenarios[key.scenario].threshold_grid, sorted(study.threshold_fpfs)
        intervals = standard_estimands(
            estimate,
            diseased,
            level=study.level,
            paauc_fpf=study.paauc_fpf,
            threshold_at=grid and grid.take(np.arange(grid.size)),
            threshold_fpfs=fpfs,
        )
        row: Row = {"diagnostics": json.dumps(dict(estimate.diagnostics), default=_plain)}
        del estimate  # ends an R estimator's process, whose time only then counts
        row["seconds"] = _cpu_seconds() - started
        thresholds = [intervals[name] for name in map(threshold_name, fpfs) if name in intervals]
        for k, suffix in enumerate(["", "_low", "_high"]):
            row[f"aroc{suffix}"] = intervals["aroc"][k]
            row[f"aauc{suffix}"], row[f"paauc{suffix}"] = intervals["aauc"][k][0], intervals["paauc"][k][0]
            if thresholds and len(thresholds) == len(fpfs):
                row[f"threshold{suffix}"] = np.concatenate([each[k] for each in thresholds])
        return row

    def outcome(self, key: Key) -> Row:
        """The columns of a fit, whatever became of it."""
        started = _cpu_seconds()
        try:
            return {"status": "ok", **self.fit(key)}
        except NotApplicable as reason:
            row = {"status": "not_applicable", "message": describe(reason)}
        except (Exception, SystemExit) as error:
            row = {"status": "failed", "message": describe(error), "traceback": traceback.format_exc()}
        return {**row, "seconds": _cpu_seconds() - started}


def _cpu_seconds() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)
