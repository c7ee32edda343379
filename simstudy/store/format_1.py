"""Reading a results folder of format 1, which holds the default estimands without standard errors."""

import importlib
import json
from collections import Counter
from pathlib import Path
from typing import Any

from simstudy.core.grids import FPF
from simstudy.core.places import ALONG_FPF
from simstudy.errors import InputError
from simstudy.plugins.estimand import Estimand
from simstudy.plugins.finding import FOLDERS, available
from simstudy.plugins.sources import digest, is_built_in
from simstudy.simulation.record import EstimandTruth, PooledTruth
from simstudy.study.defaults import default_estimands
from simstudy.study.holdings import FORMAT_1
from simstudy.study.settings import Settings
from simstudy.study.spec import EstimandEntry, Study
from simstudy.validation import validated


class Format1Study(Study):
    """Its fingerprints hold the FPFs, and tell 0 from 0.0."""

    def fingerprint(self, scenario: str, estimator: str) -> str:
        data, method = self.scenarios[scenario], self.estimators[estimator]
        settings = self.seed, self.level, self.paauc_fpf, sorted(self.threshold_fpfs)
        parts = (data.source, data.options), method.source, method.options, settings, self.numerical_code
        return "-".join(map(digest, parts))

    def truth_fingerprint(self, scenario: str) -> str:
        entry = self.scenarios[scenario]
        return digest(entry.source, entry.options, self.paauc_fpf, sorted(self.threshold_fpfs), self.numerical_code)


def study_of(record: dict[str, Any], folder: Path) -> Format1Study:
    keys = Study.model_fields
    settings = validated(Settings, {key: record[key] for key in Settings.model_fields if key in record}, keys=keys)
    estimands = _estimands(settings)
    scenarios = {
        label: {"sizes": settings.sizes, **entry, "parameters": entry.get("options"), "estimands": list(estimands)}
        for label, entry in record.get("scenarios", {}).items()
    }
    study = validated(Format1Study, {**record, "scenarios": scenarios, "estimands": estimands}, keys=keys)
    for kind in "scenario", "estimator":  # so that `replay` finds the user's files; their versions are not known
        for label, each in (entries := study.entries(kind)).items():
            path = available(kind, folder / study.root).get(each.name)
            own = None if path is None or is_built_in(path) else f"{FOLDERS[kind]}/{path.name}"
            entries[label] = each.model_copy(update={"file": own})
    for label, entry in study.scenarios.items():
        known = _truth_record(study, label, folder)
        if not (known["threshold_grid"] if known else entry.covariates == 1):
            entry.estimands[:] = [name for name in estimands if not estimands[name].on_marker_scale]
    return study


def _estimands(settings: Settings) -> dict[str, EstimandEntry]:
    """Each has the column of its file's name, which the thresholds share in the order of their FPFs."""
    entries, blocks, by_function = {}, Counter[str](), dict[Any, str]()
    for label, given in default_estimands(settings).items():
        estimand = Estimand.of(importlib.import_module(f"simstudy.estimands.{given.get('method', label)}"))
        options = {key: value for key, value in given.items() if key in estimand.parameters}
        is_part = estimand.scored != slice(None)
        entries[label] = EstimandEntry(
            name=estimand.name,
            options=options,
            source=f"{FORMAT_1}:{estimand.name}:{blocks[estimand.name]}",
            title=estimand.titled(options) or label,
            plotted=given.get("plot", True),
            on_marker_scale=estimand.on_marker_scale,
            scored=(estimand.scored.start, estimand.scored.stop, estimand.scored.step),
            part_of=by_function[estimand.function] if is_part else None,
        )
        blocks[estimand.name] += 1
        by_function[estimand.function] = label
    return entries


def _truth_record(study: Study, scenario: str, folder: Path) -> dict[str, Any] | None:
    try:
        return json.loads((folder / "truth" / f"{study.truth_fingerprint(scenario)}.json").read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def truth_of(study: Study, scenario: str, folder: Path) -> tuple[PooledTruth, dict[str, EstimandTruth]]:
    if not (record := _truth_record(study, scenario, folder)):
        raise InputError(f"{folder} has no truth for {scenario}, and is from another simstudy; run it again")
    estimands = {}
    for label, values in record["values"].items():
        places: dict[str, Any] = {"axis": None, "at": None, "covariates": {}}
        if study.estimands[label].on_marker_scale:
            ((name, column),) = record["threshold_grid"].items()
            places = {"axis": name, "at": column, "covariates": {name: column}}
        elif len(values) == len(FPF):
            places |= {"axis": ALONG_FPF, "at": FPF.tolist()}
        estimands[label] = EstimandTruth(values=values, error=record["error"], **places)
    return PooledTruth.model_validate(record), estimands
