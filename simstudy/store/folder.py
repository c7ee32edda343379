"""A results folder's study.yaml."""

import os
from pathlib import Path
from typing import Any

import yaml

from simstudy.errors import InputError
from simstudy.files import STUDY_FILE, write_atomically
from simstudy.store import format_1
from simstudy.store.archive import keep_sources, with_archive
from simstudy.study.spec import FORMAT, Study
from simstudy.validation import validated

SUBMISSIONS = "submissions"


def read_study(folder: Path) -> Study:
    path = folder / STUDY_FILE
    if not path.is_file():
        raise InputError(f"{folder} is not a results folder: it has no {STUDY_FILE}")
    try:
        record: Any = yaml.safe_load(path.read_bytes())
        newer = record["format"] > FORMAT
    except (yaml.YAMLError, KeyError, TypeError):
        raise InputError(f"{path} is damaged, or is not simstudy's: it gives no format version") from None
    if newer:
        raise InputError(f"{folder} has format {record['format']}, and this simstudy reads up to {FORMAT}; upgrade it")
    study = (
        format_1.study_of(record, folder)
        if record["format"] == 1
        else validated(Study, record, keys=Study.model_fields)
    )
    return with_archive(study.model_copy(update={"root": str((folder.resolve() / study.root).resolve())}), folder)


def write_study(folder: Path, study: Study) -> None:
    record = {**study.model_dump(), "root": os.path.relpath(Path(study.root).resolve(), folder.resolve())}
    text = yaml.safe_dump({"format": study.format, **record}, sort_keys=False, allow_unicode=True)
    write_atomically(folder / STUDY_FILE, text.encode())


def existing_study(folder: Path, study: Study) -> Study | None:
    """The study that the folder holds, if any, which must be this one or another version of it."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; results need a folder")
    if not (folder / STUDY_FILE).exists():
        return None
    held = read_study(folder)
    if (held.name, held.seed) != (study.name, study.seed):
        raise InputError(
            f"{folder} holds study {held.name!r} with seed {held.seed}, not {study.name!r} with seed {study.seed};"
            " choose another folder with --out"
        )
    return held


def is_queued(study: Study) -> bool:
    """Whether this is the copy of a study that `submit` froze."""
    return study.thawed is not None and Path(study.thawed).parent.name == SUBMISSIONS


def claim(folder: Path, study: Study) -> None:
    """Record the study and its files. Shards that race here write the same, and queued ones leave a later study be."""
    held = existing_study(folder, study)
    keep_sources(with_archive(study, folder))
    if held is None or (held.model_dump() != study.model_dump() and not is_queued(study)):
        write_study(folder, study)
