"""Which files are a user's, what a results folder calls them, and where it keeps their copies."""

import functools
import os
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from simstudy.files import write_atomically
from simstudy.plugins.sources import is_built_in, is_r

LARGEST_KEPT = 10_000_000  # bytes
_OUTSIDE = "_outside"  # in a copy, the folder for files that lay outside the user's own
_INSTALLED = {"site-packages", "dist-packages", "__pycache__"}
_SYSTEM = "/proc", "/sys", "/dev", "/etc", "/usr/share", "/usr/lib", f"{sys.prefix}/share", sysconfig.get_path("stdlib")
_NOT_USERS = {path for each in (Path(__file__).parents[1], *map(Path, _SYSTEM)) for path in (each, each.resolve())}


def absolute(path: str | bytes | os.PathLike) -> Path:
    """Links are not followed: a linked file is known, and copied, under the name by which it is read."""
    return Path(os.path.abspath(os.fsdecode(path)))


@functools.lru_cache(maxsize=4096)
def is_users(path: Path) -> bool:
    """Not the system's, a library's, simstudy's or a compiler's. The path is absolute."""
    installed = any(part in _INSTALLED or part.endswith((".dist-info", ".egg-info")) for part in path.parts)
    ours = is_built_in(path) or any(path.is_relative_to(folder) for folder in _NOT_USERS)
    return not (installed or ours or path.suffix in (".nbi", ".nbc"))


def is_code(path: Path) -> bool:
    return path.suffix == ".py" or is_r(path)


@dataclass(frozen=True)
class Workspace:
    """A file's name is its path from the user's folder, or else its absolute path."""

    root: Path  # the user's folder, or a copy of it
    origin: Path | None = None  # if that is a copy: the folder as it was called where the study was made
    archive: Path | None = None  # a results folder's `sources`

    def name_of(self, path: Path) -> str | None:
        """None for a file that is no input of the user's."""
        if not is_users(path) or (self.archive and path.is_relative_to(self.archive)):
            return None
        if self.origin and path.is_relative_to(self.root / _OUTSIDE):
            return f"/{path.relative_to(self.root / _OUTSIDE)}"
        for folder in (folder for folder in (self.root, self.origin) if folder and path.is_relative_to(folder)):
            return path.relative_to(folder).as_posix()
        is_setting = any(part.startswith(".") for part in path.parent.parts) and not is_code(path)  # as in ~/.config
        return None if is_setting else path.as_posix()

    def path_of(self, name: str) -> Path:
        return self.root / _OUTSIDE / name.lstrip("/") if self.origin and os.path.isabs(name) else self.root / name

    def found(self, name: str) -> Path:
        """In a copy, a file that was too large to keep, or was not known, is sought where it came from."""
        path = self.path_of(name)
        return self.origin / name if self.origin and not path.exists() else path

    def kept(self, name: str, content_hash: str) -> Path | None:
        """The archive's copy of that version, if it has one."""
        path = self.archive / content_hash / Path(name).name if self.archive else None
        return path if path and path.exists() else None

    def keep(self, name: str, content_hash: str, path: Path) -> None:
        """Copy a small file into the archive, once."""
        if self.archive and not self.kept(name, content_hash) and path.stat().st_size <= LARGEST_KEPT:
            write_atomically(self.archive / content_hash / Path(name).name, path.read_bytes())
