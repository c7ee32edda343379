"""The scenarios, estimators and measures of a config: each file is loaded, and its options are checked."""

import functools
import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from simstudy.checks.measure import try_measure
from simstudy.config.lists import Listed, Options, combinations, label_with, swept
from simstudy.errors import InputError, NotApplicable, require_known, unknown
from simstudy.plugins.estimator import load_estimator
from simstudy.plugins.finding import Kind, available, locate
from simstudy.plugins.measure import load_measure
from simstudy.plugins.options import PLAIN_TYPES, with_defaults
from simstudy.plugins.scenario import ScenarioFile
from simstudy.plugins.sources import is_built_in
from simstudy.scoring.columns import TABLE_COLUMNS
from simstudy.simulation.scenario import Scenario
from simstudy.study.files import Loaded, differs_between_processes, first_load, in_scenario
from simstudy.study.seeing import MARKER_NAMES, view_of
from simstudy.study.settings import Names, Sizes
from simstudy.study.spec import EstimatorEntry, MeasureEntry, ScenarioEntry
from simstudy.validation import validated

# The options of any estimator that say what it sees of the data.
_SIGHT: dict[str, Any] = {"covariates": Names | None, "log": Names, "clusters": bool}


def scenario_entries(
    listed: Listed, sizes: list[str] | None, root: Path
) -> tuple[dict[str, ScenarioEntry], dict[str, Scenario]]:
    """A scenario for each combination of each entry's parameters. Equal ones are one, at all their sizes."""
    entries, laws = {}, {}
    for name, own in listed.items():
        loaded = first_load(ScenarioFile, path := locate("scenario", name, root), root)
        file = loaded.plugin
        cells: dict[str, list[tuple[Options, list[str]]]] = {}
        for given in map(dict, own):
            own_sizes = sizes if "sizes" in file.parameters else given.pop("sizes", sizes)
            if own_sizes is None:
                raise InputError("the study does not give its sizes")
            for options in combinations(name, given):
                cell = label_with(name, _shown_defaults(file.parameters) | options)
                cells.setdefault(cell, []).append((options, validated(Sizes, own_sizes, f"sizes of {name}")))
        for ways in cells.values():
            # Whatever the order of the entries, since the label seeds the datasets.
            options = min((options for options, _ in ways), key=lambda each: (len(each), label_with(name, each)))
            label = label_with(name, options)
            # Parameters may decide which files are read, and no scenario's fingerprint may depend on the others'.
            own_load = loaded if is_built_in(path) else first_load(ScenarioFile, path, root)
            with in_scenario(label):
                laws[label] = _stated(own_load, options)
                if own_load is not loaded and _stated(loaded, options).fingerprint != laws[label].fingerprint:
                    raise differs_between_processes(path, [])
            entries[label] = ScenarioEntry(
                **own_load.recorded("scenario"),
                options=options,
                draws=laws[label].fingerprint,
                covariates=len(laws[label].healthy.covariates),
                parameters=_shown_defaults(file.parameters) | options,
                sizes=list(dict.fromkeys(size for _, each in ways for size in each)),
                estimands=[],
            )
    return entries, laws


def _stated(file: Loaded[ScenarioFile], options: Options) -> Scenario:
    with file.watched():
        scenario = file.plugin.scenario(options)
        _ = scenario.fingerprint  # while what it reads is seen
        return scenario


def recorded_options(checked: Options, given: Options) -> Options:
    """Those that differ from their defaults, as they were given."""
    return {name: given[name] for name in checked}


def _shown_defaults(parameters: Mapping[str, inspect.Parameter]) -> Options:
    """Those that a table can show."""
    defaults = with_defaults(parameters, {})
    return {key: value for key, value in defaults.items() if type(value) in PLAIN_TYPES}


def file_of(kind: Kind, label: str, options: Options, root: Path) -> Path:
    """The file that `method` names, or else the label. `method` is taken out of the options."""
    name = str(options.pop("method", label))
    if name == label and options and name not in available(kind, root):
        raise InputError(f"{unknown(kind, name, available(kind, root))} (a new label needs `method`)")
    return locate(kind, name, root)


def estimator_entries(listed: Listed, laws: Mapping[str, Scenario], root: Path) -> dict[str, EstimatorEntry]:
    entries, load = {}, functools.cache(first_load)
    for label, (name, given, distinct) in swept(listed).items():
        options = dict(given)
        loaded = load(load_estimator, file_of("estimator", name, options, root), root)
        estimator = loaded.plugin
        sight = {key: options.pop(key) for key in _SIGHT.keys() & options - estimator.parameters.keys()}
        if isinstance(sight.get("log"), bool):
            sight["log"] = [MARKER_NAMES[-1]] * sight["log"]
        entries[label] = EstimatorEntry(
            **loaded.recorded("estimator"),
            options=recorded_options(estimator.options(options), options),
            swept=distinct,
            defaults=_shown_defaults(estimator.parameters),
            **{key: validated(_SIGHT[key], value, f"option {key} of {label}") for key, value in sight.items()},
        )
        _require_some_view(label, entries[label], laws)
    return entries


def _require_some_view(label: str, entry: EstimatorEntry, laws: Mapping[str, Scenario]) -> None:
    """Where only some scenarios lack its covariates, the estimator is not applicable to those."""
    known = dict.fromkeys(name for scenario in laws.values() for name in scenario.healthy.covariates)
    named = [*(entry.covariates or []), *(name for name in entry.log if name not in MARKER_NAMES)]
    require_known(f"covariate of {label},", named, known)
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
        loaded = first_load(load_measure, file_of("measure", name, options, root), root)
        measure = loaded.plugin
        if label in TABLE_COLUMNS or label.removesuffix("_mcse") in entries:
            raise InputError(f"every study has a column called {label}; give your measure another name")
        with loaded.watched():
            try_measure(measure, checked := measure.options(options))
        title = measure.title if measure.title and label == measure.name else label
        entries[label] = MeasureEntry(
            **loaded.recorded("measure"), options=recorded_options(checked, options), title=title, best=measure.best
        )
    return entries
