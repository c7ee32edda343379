"""A results folder as an archive: the user's files in `sources/`, and what each fit ran under in `provenance/`."""

import atexit
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from pydantic import ValidationError

from simstudy.errors import InputError
from simstudy.files import write_atomically
from simstudy.plugins.sources import file_hash
from simstudy.study.provenance import Provenance
from simstudy.study.spec import KINDS, Study

SOURCES, PROVENANCE = "sources", "provenance"


def with_archive(study: Study, folder: Path) -> Study:
    return study.model_copy(update={"archive": str(folder.resolve() / SOURCES)})


def pinned_files(study: Study) -> dict[str, str]:
    entries = [entry for kind in KINDS for entry in study.entries(kind).values()]
    return {name: each for entry in entries for name, each in entry.files.items()}


def keep_sources(study: Study) -> None:
    """Copy the files that the study recorded into its archive."""
    workspace = study.workspace
    for name, each in pinned_files(study).items():
        if not workspace.kept(name, each):
            if not (path := workspace.found(name)).is_file() or file_hash(path) != each:
                raise InputError(f"{path} has changed or gone since the study was started; run it again")
            workspace.keep(name, each, path)


def thawed(study: Study, records: Sequence[Provenance], into: Path | None = None) -> Study:
    """The study, reading from a copy of the user's folder that is made from its archive; by default a temporary one.

    `records` tell what else its fits have read and imported.
    """
    later_files = {name: each for record in records for name, each in record.files.items()}
    folders = {folder for record in records for folder in record.imports}
    estimators = {
        label: entry.model_copy(update={"imports": sorted({*entry.imports, *(folders if entry.file else ())})})
        for label, entry in study.estimators.items()
    }
    if into is None:
        atexit.register(shutil.rmtree, into := Path(tempfile.mkdtemp(prefix="simstudy-")), ignore_errors=True)
    study = study.model_copy(update={"thawed": str(into.resolve()), "estimators": estimators})
    for name, each in {**later_files, **pinned_files(study)}.items():
        path = study.workspace.path_of(name).resolve()
        if not path.is_relative_to(into.resolve()):
            raise InputError(f"the study names a file outside its folder by a relative path: {name}")
        if kept := study.workspace.kept(name, each):
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(kept, path)
    return study


class ProvenanceWriter:
    def __init__(self, folder: Path) -> None:
        self._folder, self._known = folder / PROVENANCE, list[tuple[Provenance, str]]()

    def saved(self, record: Provenance | None) -> str | None:
        """Its name, once it is in the folder. Most fits have the same as one before."""
        if record is None:
            return None
        for known, name in reversed(self._known):
            if vars(known) == vars(record):
                return name
        self._known.append((record, record.name))
        if not (path := self._folder / f"{record.name}.json").exists():
            write_atomically(path, record.model_dump_json(indent=1).encode())
        return record.name


def read_provenance(folder: Path, names: Iterable[str]) -> dict[str, Provenance]:
    """A record that is lost is left out, and its fits are then stale."""
    records = {}
    for name in names:
        try:
            records[name] = Provenance.model_validate_json((folder / PROVENANCE / f"{name}.json").read_bytes())
        except (FileNotFoundError, ValidationError):
            continue
    return records
