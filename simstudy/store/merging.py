"""Bringing together results folders that were filled on separate disks."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from simstudy.errors import InputError
from simstudy.files import write_atomically
from simstudy.store.folder import STUDY_FILE, read_study, write_study
from simstudy.store.parts import parts


def merge(target: Path, sources: Sequence[Path]) -> int:
    """Copy the sources' fits and truths into `target`, whose study then covers them all. Returns the parts copied."""
    folders = [target, *sources] if (target / STUDY_FILE).exists() else list(sources)
    merged = read_study(folders[0])
    for folder in folders[1:]:
        study = read_study(folder)
        shared: list[Any] = [(merged.scenarios, study.scenarios), (merged.estimators, study.estimators)]
        differing = [
            label for ours, theirs in shared for label in ours if theirs.get(label, ours[label]) != ours[label]
        ]
        settings = "name", "seed", "level", "paauc_fpf", "threshold_fpfs", "numerical_code"
        differing += [key for key in settings if getattr(study, key) != getattr(merged, key)]
        if differing:
            raise InputError(f"{folder} and {folders[0]} hold different studies: they differ in {', '.join(differing)}")
        union = {
            "scenarios": merged.scenarios | study.scenarios,
            "estimators": merged.estimators | study.estimators,
            "sizes": list(dict.fromkeys(merged.sizes + study.sizes)),
            "replicates": max(merged.replicates, study.replicates),
        }
        merged = merged.model_copy(update=union)
    write_study(target, merged)
    copied = 0
    for folder in sources:
        for path in [*parts(folder), *folder.glob("truth/[!.]*.json")]:
            if not (copy := target / path.relative_to(folder)).exists():
                write_atomically(copy, path.read_bytes())
                copied += path.suffix == ".parquet"
    return copied
