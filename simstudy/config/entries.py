"""The scenarios, estimators and measures of a config: each file is loaded, and its options are checked."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from simstudy.checks.measure import try_measure
from simstudy.config.lists import Listed, Options, combinations, label_with, swept
from simstudy.errors import InputError, NotApplicable, unknown
from simstudy.plugins.estimator import load_estimator
from simstudy.plugins.finding import Kind, available, locate
from simstudy.plugins.loading import with_defaults
from simstudy.plugins.measure import load_measure
from simstudy.plugins.scenario import ScenarioFile
from simstudy.scoring.columns import TABLE_COLUMNS
from simstudy.simulation.scenario import Scenario
from simstudy.study.seeing import MARKER_NAMES, view_of
from simstudy.study.settings import Names, Sizes
from simstudy.study.spec import EstimatorEntry, MeasureEntry, ScenarioEntry, source_fingerprint
from simstudy.validation import validated


def scenario_entries(
    listed: Listed, sizes: list[str] | None, root: Path
) -> tuple[dict[str, ScenarioEntry], dict[str, Scenario]]:
    """A scenario for each combination of each entry's parameters. Equal ones are one, at all their sizes."""
    entries, laws = {}, {}
    for name, own in listed.items():
        file, source = ScenarioFile(locate("scenario", name, root), root), source_fingerprint("scenario", name, root)
        cells: dict[str, list[tuple[Options, list[str]]]] = {}
        for given in map(dict, own):
            own_sizes = sizes if "sizes" in file.parameters else given.pop("sizes", sizes)
            if own_sizes is None:
                raise InputError("the study does not give its sizes")
            for options in combinations(name, given):
                cell = label_with(name, _parameters(file, options))
                cells.setdefault(cell, []).append((options, validated(Sizes, own_sizes, f"sizes of {name}")))
        for ways in cells.values():
            # Whatever the order of the entries, since the label seeds the datasets.
            options = min((options for options, _ in ways), key=lambda each: (len(each), label_with(name, each)))
            laws[label := label_with(name, options)] = file.scenario(options)
            entries[label] = ScenarioEntry(
                name=name,
                options=options,
                source=source,
                covariates=len(laws[label].healthy.covariates),
                parameters=_parameters(file, options),
                sizes=list(dict.fromkeys(size for _, each in ways for size in each)),
                estimands=[],
            )
    return entries, laws


def _parameters(file: ScenarioFile, options: Options) -> Options:
    """With the defaults that a table can show."""
    defaults = with_defaults(file.parameters, {})
    return {key: value for key, value in defaults.items() if isinstance(value, int | float | str | None)} | options


def file_of(kind: Kind, label: str, options: Options, root: Path) -> Path:
    """The file that `method` names, or else the label. `method` is taken out of the options."""
    name = str(options.pop("method", label))
    if name == label and options and name not in available(kind, root):
        raise InputError(f"{unknown(kind, name, available(kind, root))} (a new label needs `method`)")
    return locate(kind, name, root)


def estimator_entries(listed: Listed, laws: Mapping[str, Scenario], root: Path) -> dict[str, EstimatorEntry]:
    entries, load = {}, functools.cache(load_estimator)
    for label, (name, given, distinct) in swept(listed).items():
        options = dict(given)
        estimator = load(file_of("estimator", name, options, root), root)
        sight = {key: options.pop(key) for key in _SIGHT.keys() & options - estimator.parameters.keys()}
        if isinstance(sight.get("log"), bool):
            sight["log"] = [MARKER_NAMES[-1]] * sight["log"]
        entries[label] = EstimatorEntry(
            name=estimator.name,
            options=estimator.options(options),
            source=source_fingerprint("estimator", estimator.name, root),
            swept=distinct,
            **{key: validated(_SIGHT[key], value, f"option {key} of {label}") for key, value in sight.items()},
        )
        _require_some_view(label, entries[label], laws)
    return entries


_SIGHT: dict[str, Any] = {"covariates": Names | None, "log": Names, "clusters": bool}


def _require_some_view(label: str, entry: EstimatorEntry, laws: Mapping[str, Scenario]) -> None:
    """Where only some scenarios lack its covariates, the estimator is not applicable to those."""
    known = dict.fromkeys(name for scenario in laws.values() for name in scenario.healthy.covariates)
    for name in [*(entry.covariates or []), *(name for name in entry.log if name not in MARKER_NAMES)]:
        if name not in known:
            raise unknown(f"covariate of {label},", name, known)
    reasons = []
    for scenario in laws.values():
        try:
            view_of(entry, scenario)
            return
        except NotApplicable as reason:
            reasons.append(reason)
    raise InputError(f"{label} suits no scenario: {reasons[0]}")


def measure_entries(listed: Listed, root: Path) -> dict[str, MeasureEntry]:
    entries = {}
    for label, (name, given, _) in swept(listed).items():
        options = dict(given)
        measure = load_measure(file_of("measure", name, options, root), root)
        if label in TABLE_COLUMNS or label.removesuffix("_mcse") in entries:
            raise InputError(f"every study has a column called {label}; give your measure another name")
        options = measure.options(options)
        try_measure(measure, options)
        title = measure.title if measure.title and label == measure.name else label
        source = source_fingerprint("measure", measure.name, root)
        entries[label] = MeasureEntry(name=measure.name, options=options, source=source, title=title)
    return entries
