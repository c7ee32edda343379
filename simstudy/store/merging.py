"""Bringing together results folders that were filled on separate disks."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from simstudy.errors import InputError
from simstudy.files import STUDY_FILE, write_atomically
from simstudy.plugins.finding import FOLDERS
from simstudy.store.archive import PROVENANCE, SOURCES
from simstudy.store.folder import read_study, write_study
from simstudy.store.parts import parts
from simstudy.study.spec import KINDS, FileEntry

_BESIDE = "truth/[!.]*.json", f"{PROVENANCE}/[!.]*.json", f"{SOURCES}/*/*"
_ADDED_UP = {"sizes", "estimands"}  # of a scenario


def _identity(entry: FileEntry) -> dict[str, Any]:
    """What decides its numbers."""
    return entry.model_dump(
        exclude=_ADDED_UP | {"title", "plotted", "part_of", "file", "files", "imports", "environment"}
    )


def merge(target: Path, sources: Sequence[Path]) -> int:
    """Copy the sources' fits, truths and archives into `target`, whose study then covers them all.

    Returns the number of parts copied.
    """
    if target.exists() and not target.is_dir():
        raise InputError(f"{target} is a file; results need a folder")
    folders = [target, *sources] if (target / STUDY_FILE).exists() else list(sources)
    merged = read_study(folders[0])
    for folder in folders[1:]:
        study = read_study(folder)
        settings = "format", "name", "seed", "level", "paauc_fpf", "threshold_fpfs", "numerical_code", "truth_code"
        differing = [key for key in settings if getattr(study, key) != getattr(merged, key)]
        for ours, theirs in ((merged.entries(kind), study.entries(kind)) for kind in KINDS):
            differing += [
                label for label in ours if _identity(theirs.get(label, ours[label])) != _identity(ours[label])
            ]
        if differing:
            raise InputError(f"{folder} and {folders[0]} hold different studies: they differ in {', '.join(differing)}")
        union: dict[str, Any] = {FOLDERS[kind]: merged.entries(kind) | study.entries(kind) for kind in KINDS}
        for label in merged.scenarios.keys() & study.scenarios:
            first, second = merged.scenarios[label], study.scenarios[label]
            both = {key: list(dict.fromkeys(getattr(first, key) + getattr(second, key))) for key in _ADDED_UP}
            union["scenarios"][label] = first.model_copy(update=both)
        merged = merged.model_copy(
            update={
                **union,
                "later_files": merged.later_files | study.later_files,
                "replicates": max(merged.replicates, study.replicates),
            }
        )
    write_study(target, merged)
    copied = 0
    for folder in sources:
        for path in [*parts(folder), *(path for pattern in _BESIDE for path in folder.glob(pattern))]:
            if not (copy := target / path.relative_to(folder)).exists():
                write_atomically(copy, path.read_bytes())
                copied += path.parent.name == "fits"
    return copied
