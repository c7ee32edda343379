"""Names are looked up in the user's folder first, and then among the built-ins."""

import functools
import importlib.resources
import os
from pathlib import Path
from typing import Literal

from simstudy.errors import unknown

Kind = Literal["study", "scenario", "estimator", "estimand", "measure"]
FOLDERS: dict[Kind, str] = {
    "study": "conf",
    "scenario": "scenarios",
    "estimator": "estimators",
    "estimand": "estimands",
    "measure": "measures",
}
_ENDINGS = {"study": ["yaml", "yml"], "estimator": ["R", "r", "py"]}
CODE_FOLDERS = [folder for kind, folder in FOLDERS.items() if kind != "study"]


@functools.cache
def built_in(folder: str) -> Path:
    """Where the package keeps one of the FOLDERS, or `runners`."""
    return Path(str(importlib.resources.files(f"simstudy.{folder}"))).resolve()


def _files_in(folder: Path, kind: Kind) -> dict[str, Path]:
    # By name, so that mine.py wins over mine.R, and mine.yaml over mine.yml.
    names = sorted(os.listdir(folder), reverse=kind == "study") if folder.is_dir() else []
    files, endings = (name.rpartition(".") for name in names), _ENDINGS.get(kind, ["py"])
    return {stem: folder / f"{stem}.{end}" for stem, _, end in files if end in endings and stem[:1] not in "_."}


def built_in_files(kind: Kind) -> dict[str, Path]:
    wrappers = {"rocnreg": built_in("runners") / "rocnreg.R"} if kind == "estimator" else {}
    return wrappers | _files_in(built_in(FOLDERS[kind]), kind)


def available(kind: Kind, root: Path) -> dict[str, Path]:
    """Every name of a kind, and its file."""
    return dict(sorted((built_in_files(kind) | _files_in((root / FOLDERS[kind]).resolve(), kind)).items()))


def locate(kind: Kind, name: str, root: Path) -> Path:
    """The file that a name stands for."""
    found = available(kind, root)
    if name not in found:
        raise unknown(kind, name, found)
    return found[name]
