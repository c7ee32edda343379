"""What a fit used beyond what its study recorded at the start, and which stored fits agree with each other on that."""

import functools
import platform
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from pydantic import BaseModel

from simstudy.plugins.sources import digest
from simstudy.plugins.watching import changed_variables


class Provenance(BaseModel, frozen=True):
    files: dict[str, str]  # name -> hash, of those that were first read during a fit
    imports: list[str]  # the folders that modules came from
    environment: dict[str, str]  # name -> hash of the value
    packages: dict[str, str]  # name -> version; R's start with "R:"
    cpu: str

    @property
    def name(self) -> str:
        return digest(self.model_dump())

    def differences(self, packages: Mapping[str, str], *, environment: bool) -> list[str]:
        """The packages, and the variables if asked, that are not now as they were."""
        found = [name for name, version in self.packages.items() if packages.get(name, version) != version]
        return found + (changed_variables(self.environment) if environment else [])


def agreeing(newest_first: Iterable[Provenance], files: Mapping[str, str]) -> set[str]:
    """The names of the records that hold one version of each file.

    The versions are the given ones, and for any other file that of the newest record.
    """
    names, files = set(), dict(files)
    for record in newest_first:
        if all(files.get(name, each) == each for name, each in record.files.items()):
            names.add(record.name)
            files |= record.files
    return names


def installed_packages() -> dict[str, str]:
    """Python and every distribution on its path, from the names of their folders."""
    found = {"python": platform.python_version()}
    for folder in sys.path:
        for record in sorted(Path(folder).glob("*-*.dist-info")):
            found.setdefault(*record.stem.lower().rsplit("-", 1))
    return dict(sorted(found.items()))


@functools.cache
def cpu() -> str:
    """Its type, which can change last bits and with them a chain's path."""
    described = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", described.read_text()) if described.exists() else None
    return named[1] if named else platform.machine()
