"""A study's files, loaded. One that has been edited since the study was resolved is refused."""

from pathlib import Path

from simstudy.errors import InputError
from simstudy.plugins.estimand import Estimand, load_estimand
from simstudy.plugins.estimator import Estimator, load_estimator
from simstudy.plugins.finding import Kind, locate
from simstudy.plugins.measure import Measure, load_measure
from simstudy.plugins.scenario import ScenarioFile
from simstudy.simulation.scenario import Scenario
from simstudy.study.spec import Study, source_fingerprint


def _unchanged_file(study: Study, kind: Kind, label: str) -> tuple[Path, Path]:
    entry, root = study.entries(kind)[label], Path(study.root)
    path = locate(kind, entry.name, root)
    if source_fingerprint(kind, entry.name, root) != entry.source:
        raise InputError(f"{path} has changed since the study was started; run the study again")
    return path, root


def scenario_of(study: Study, label: str) -> Scenario:
    return ScenarioFile(*_unchanged_file(study, "scenario", label)).scenario(study.scenarios[label].options)


def estimator_of(study: Study, label: str) -> Estimator:
    return load_estimator(*_unchanged_file(study, "estimator", label))


def estimand_of(study: Study, label: str) -> Estimand:
    return load_estimand(*_unchanged_file(study, "estimand", label))


def measure_of(study: Study, label: str) -> Measure:
    return load_measure(*_unchanged_file(study, "measure", label))
