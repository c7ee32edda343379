"""Which files of a folder a report wrote. It replaces and removes those, and no others."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from simstudy.errors import InputError
from simstudy.files import write_atomically

PAGE, STUDY = "report.html", "a study"
_LIST, _FOLDERS = ".report-files.json", ("figures", "tables")


class ReportFolder:
    def __init__(self, folder: Path, owner: str) -> None:
        """`owner` says what the report is of. Another's folder is refused, and so is one where files might clash."""
        self._folder, self._owner, self.page = folder, owner, folder / PAGE
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file; a report needs a folder")
        listed: Any = json.loads((folder / _LIST).read_bytes()) if (folder / _LIST).is_file() else None
        if isinstance(listed, list):  # from the first release, which kept neither the owner nor hashes
            listed = {"owner": None, "files": dict.fromkeys(listed)}
        self._hashes: dict[str, list[str] | None] = listed["files"] if listed else {}
        self._is_of_unknown_owner = bool(listed) and listed["owner"] is None
        if listed and listed["owner"] not in (None, owner) and (folder / PAGE).exists():
            raise InputError(f"{folder} holds the report of {listed['owner']}; choose another folder, or delete it")
        # The names of a report's figures and tables are not known until the work is done.
        others = [] if listed else [path for name in _FOLDERS for path in (folder / name).glob("[!.]*")]
        for path in [folder / name for name in [PAGE, *self._hashes]] + others:
            self._require_ours(path)
        for path in (folder / name for name in _FOLDERS if (folder / name).is_file()):
            self._require_ours(path)

    def _is_ours(self, path: Path) -> bool:
        name = path.relative_to(self._folder).as_posix()
        if name not in self._hashes or not path.is_file():
            return False
        return (known := self._hashes[name]) is None or _hash(path.read_bytes()) in known

    def _require_ours(self, path: Path) -> None:
        if path.exists() and not self._is_ours(path):
            raise InputError(
                f"{path} was not written by simstudy, or has been edited, and the report could replace it;"
                " move it, or choose another folder"
            )

    def write(self, files: Mapping[str, bytes]) -> None:
        """Replace the earlier report with these files."""
        for name in files:
            self._require_ours(self._folder / name)
        is_doubtful = self._is_of_unknown_owner and self._owner != STUDY and self.page.exists()
        if is_doubtful and _title(self.page.read_bytes()) != _title(files[PAGE]):
            raise InputError(
                f"{self._folder} holds the report of another analysis; choose another folder, or delete it"
            )
        earlier = {
            name: [_hash(path.read_bytes())] for name in self._hashes if self._is_ours(path := self._folder / name)
        }
        new = {name: [_hash(content)] for name, content in files.items()}
        # Both versions are listed meanwhile, so that a report that is stopped half way can be written again.
        self._list({name: earlier.get(name, []) + new.get(name, []) for name in earlier | new})
        for name, content in files.items():
            write_atomically(self._folder / name, content)
        for name in earlier.keys() - files.keys():
            if Path(name).parent.name in _FOLDERS and len(Path(name).parts) == 2:
                (self._folder / name).unlink(missing_ok=True)
        self._list(new)

    def _list(self, hashes: Mapping[str, list[str]]) -> None:
        write_atomically(self._folder / _LIST, json.dumps({"owner": self._owner, "files": hashes}).encode())


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _title(page: bytes) -> bytes:
    return page.partition(b"</title>")[0]
