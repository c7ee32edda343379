"""The truth of each scenario and estimand is derived once, and kept with the fits."""

import operator
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from simstudy import versions
from simstudy.errors import InputError
from simstudy.files import remove_abandoned, write_atomically
from simstudy.progress import with_progress
from simstudy.simulation.record import EstimandTruth, PooledTruth, Truth
from simstudy.store import format_1
from simstudy.study.spec import Study

_WORTH_PROCESSES = 8  # scenarios


def _paths(study: Study, scenario: str, folder: Path) -> dict[str | None, Path]:
    """Of the pooled truth, under None, and of each stored estimand's."""
    stem = study.truth_fingerprint(scenario)
    names = {label: f"{stem}-{study.estimands[label].fingerprint}" for label in study.stored_estimands(scenario)}
    return {label: folder / "truth" / f"{name}.json" for label, name in [(None, stem), *names.items()]}


def _read(path: Path, label: str | None) -> Any:
    try:
        return (EstimandTruth if label else PooledTruth).model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def has_truths(study: Study, folder: Path) -> bool:
    return all(path.exists() for scenario in study.scenarios for path in _paths(study, scenario, folder).values())


def lacking_truths(
    study: Study, scenarios: Iterable[str], folder: Path, each: Callable[..., Iterable[Any]] = map
) -> dict[Path, BaseModel]:
    """Derive those that the folder does not hold. Nothing is written, so a bad one leaves no trace.

    `each` is `map`, or the same over several processes.
    """
    lacking: dict[str, dict[str | None, Path]] = {}
    for scenario in scenarios if study.format > 1 else ():
        paths = _paths(study, scenario, folder)
        if own := {label: path for label, path in paths.items() if _read(path, label) is None}:
            lacking[scenario] = own
    if not lacking:
        return {}
    if study.truth_code != str(versions.TRUTH):
        raise InputError(f"{folder} has no truth for {next(iter(lacking))}, and is from another simstudy; run it again")
    # Only now, since reading a truth should not wait for SciPy's distributions to load.
    from simstudy.study.truths import derive_truths

    tasks = [partial(derive_truths, study, scenario, list(paths)) for scenario, paths in lacking.items()]
    found = (each if len(tasks) >= _WORTH_PROCESSES else map)(operator.call, tasks)
    derived = zip(lacking.values(), with_progress(found, len(tasks), "scenarios' truths"), strict=True)
    return {paths[label]: truth for paths, truths in derived for label, truth in truths.items()}


def save_truths(truths: Mapping[Path, BaseModel]) -> None:
    for path, truth in truths.items():
        remove_abandoned(path.parent)
        write_atomically(path, truth.model_dump_json().encode())


def stored_truths(study: Study, scenario: str, folder: Path) -> tuple[PooledTruth, dict[str, EstimandTruth]]:
    """The pooled truth, and that of each stored estimand with all its values."""
    if study.format == 1:
        return format_1.truth_of(study, scenario, folder)
    found = {label: _read(path, label) for label, path in _paths(study, scenario, folder).items()}
    if None in found.values():
        raise InputError(f"{folder} has no truth for {scenario} yet; `simstudy report` derives it")
    return found[None], {label: truth for label, truth in found.items() if label}


def truth_of(study: Study, scenario: str, folder: Path) -> Truth:
    pooled, whole = stored_truths(study, scenario, folder)
    labels = [label for label in study.estimands if label in study.scenarios[scenario].estimands]
    estimands = {label: whole[study.stored_as(label)].part(slice(*study.estimands[label].scored)) for label in labels}
    return Truth(**dict(pooled), estimands=estimands, stored_sizes={label: len(t.values) for label, t in whole.items()})
