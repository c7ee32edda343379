"""The estimands of a config. Each is tried in each scenario, so that a bad one is refused before any work."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import FiniteFloat

from simstudy.config.entries import file_of, recorded_options
from simstudy.config.lists import Listed, Options, swept
from simstudy.errors import InputError, NotApplicable
from simstudy.plugins.estimand import Estimand, load_estimand
from simstudy.plugins.finding import locate
from simstudy.simulation.scenario import Scenario
from simstudy.store.columns import FIT_COLUMNS, SUFFIXES
from simstudy.study.defaults import ONE_COVARIATE
from simstudy.study.files import first_load
from simstudy.study.settings import Line, Names
from simstudy.study.spec import EstimandEntry, ScenarioEntry
from simstudy.study.trying import tried
from simstudy.validation import validated

_COMMON: dict[str, Any] = {
    "grid": dict[str, Any] | Literal["one_covariate"] | None,
    "h0": FiniteFloat | list[FiniteFloat] | None,
    "scenarios": Names | None,
    "title": Line,
    "plot": bool,
}
_REPORTS_TABLES = (
    "truth",
    "versus",
    "failures",
    "findings",
    "finding_checks",
    "model_choice",
    "diagnostics",
    "warnings",
    "design",
)


def estimand_entries(
    listed: Listed, scenarios: Mapping[str, ScenarioEntry], laws: Mapping[str, Scenario], root: Path
) -> dict[str, EstimandEntry]:
    """Each is also added to the `estimands` of the scenarios that are scored on it."""
    entries, files = dict[str, EstimandEntry](), dict[str, Estimand]()
    for label, (name, given, _) in swept(listed).items():
        options = dict(given)
        loaded = first_load(load_estimand, file_of("estimand", name, options, root), root)
        files[label] = estimand = loaded.plugin
        common = {
            key: validated(_COMMON[key], options.pop(key), f"option {key} of {label}")
            for key in _COMMON.keys() & options - estimand.parameters.keys()
        }
        if common.get("grid") is not None and not estimand.takes_grid:
            raise InputError(f"{label} takes no grid")
        for scenario in common.get("scenarios") or ():
            locate("scenario", scenario.partition("(")[0], root)
        checked = estimand.options(options)
        with loaded.watched():
            sizes = _sizes(label, estimand, checked, common, {each: laws[each] for each in _chosen(common, scenarios)})
        for scenario in sizes:
            scenarios[scenario].estimands.append(label)
        entries[label] = EstimandEntry(
            **loaded.recorded("estimand"),
            options=recorded_options(checked, options),
            title=common.get("title") or estimand.titled(checked) or label,
            grid=common["grid"] if isinstance(common.get("grid"), dict) else None,
            h0=common.get("h0"),
            plotted=common.get("plot", True),
            on_marker_scale=estimand.on_marker_scale,
            is_number=set(sizes.values()) == {1} and not estimand.takes_grid,
            scored=(estimand.scored.start, estimand.scored.stop, estimand.scored.step),
        )
    _check_labels(list(entries))
    for label in (label for label, entry in scenarios.items() if not entry.estimands):
        raise InputError(f"no estimand applies to scenario {label}")
    return _told_apart(_parts_joined(entries, files))


def _chosen(common: Options, scenarios: Mapping[str, ScenarioEntry]) -> list[str]:
    """The option `scenarios` holds labels, or names that stand for all their parameters."""
    wanted = common.get("scenarios")
    return [label for label, entry in scenarios.items() if wanted is None or label in wanted or entry.name in wanted]


def _sizes(
    label: str, estimand: Estimand, options: Options, common: Options, laws: Mapping[str, Scenario]
) -> dict[str, int]:
    """How many values it has in each scenario that it applies to."""
    sizes, reasons, given = {}, [], common.get("grid")
    for name, scenario in laws.items():
        if given == ONE_COVARIATE and not scenario.has_one_continuous_covariate:
            continue
        try:
            sizes[name] = tried(estimand, options, None if given == ONE_COVARIATE else given, scenario).size
        except NotApplicable as reason:
            reasons.append(reason)
        except InputError as error:
            advice = f"; to score it in only some, give {label} `scenarios`" if sizes else ""
            raise InputError(f"estimand {label} in scenario {name}: {error}{advice}") from error
    if reasons and not sizes:
        raise InputError(f"{estimand.where}: estimand {label} applies to no scenario: {reasons[0]}")
    if len(set(sizes.values())) > 1 and not estimand.takes_grid:
        raise InputError(f"{estimand.where}: without a `grid`, it must give as many values in every scenario")
    scored = {len(range(size)[estimand.scored]) for size in sizes.values()}
    if isinstance(h0 := common.get("h0"), list) and scored - {len(h0)}:
        raise InputError(f"h0 of {label} must be one number, or one for each of its {max(scored)} points")
    return sizes


def _check_labels(labels: list[str]) -> None:
    """They name columns of the fits, and files of the report."""
    taken = {name.casefold() for name in [*FIT_COLUMNS.names, *_REPORTS_TABLES, "values", "states"]}
    for label in labels:
        own = {(label + suffix).casefold() for suffix in [*SUFFIXES, "_measures", "_ranking", "_sizes"]}
        if own & taken or not re.fullmatch(r"[^/\x00-\x1f.][^/\x00-\x1f]{0,150}", label):
            raise InputError(f"an estimand cannot have the label {label!r}; give it another, with `method`")
        taken |= own


def _parts_joined(entries: Mapping[str, EstimandEntry], files: Mapping[str, Estimand]) -> dict[str, EstimandEntry]:
    """One that scores a part of a built-in's values reads them from that built-in, if the study has it too."""
    joined = dict(entries)
    for label, part in entries.items():
        for other, whole in entries.items():
            is_part = files[label].scored != slice(None) and files[other].scored == slice(None)
            same_function = files[label].function.__module__ == f"simstudy.estimands.{whole.name}"
            if (
                is_part
                and same_function
                and files[other].is_built_in
                and (part.options, part.grid) == (whole.options, whole.grid)
            ):
                joined[label] = part.model_copy(update={"part_of": other})
    return joined


def _told_apart(entries: dict[str, EstimandEntry]) -> dict[str, EstimandEntry]:
    """Where titles coincide, the labels serve."""
    titles = [entry.title for entry in entries.values()]
    return {
        label: entry.model_copy(update={"title": label}) if titles.count(entry.title) > 1 else entry
        for label, entry in entries.items()
    }
