"""Seeing what a user's file really uses while it runs: modules, data files and environment variables.

Each file has modules and a `sys.path` of its own, so that what it imports is seen even if another has imported it. The
files that a study recorded at its start are pinned: once one has been edited, the archive's copy is read in its place.
"""

import builtins
import functools
import io
import os
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, chdir, contextmanager
from importlib.machinery import PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any

from simstudy.errors import InputError
from simstudy.plugins.sources import digest, file_hash
from simstudy.plugins.workspace import Workspace, absolute, is_code, is_users

_active: "Watch | None" = None
_library_modules = {"__main__", "__mp_main__"}
_open, _get_code, _get_variable = io.open, SourceFileLoader.get_code, type(os.environ).__getitem__


class FilesChanged(InputError):
    """A study's files cannot be had as it recorded them. No fit is to blame, so the run stops."""


def active_watch() -> "Watch | None":
    return _active


def variable_hash(name: str) -> str:
    """Of an environment variable. Its value may be a secret, and is not kept."""
    return digest(os.environ.get(name))


def changed_variables(recorded: Mapping[str, str]) -> list[str]:
    """Those whose hashes are no longer the recorded ones, as `$NAME`."""
    return [f"${name}" for name, each in recorded.items() if variable_hash(name) != each]


class Watch:
    def __init__(self, workspace: Workspace, pinned: Mapping[str, str] = {}, imports: Sequence[str] = ()) -> None:
        self.workspace, self._pinned = workspace, dict(pinned)
        self.files: dict[str, str] = dict(pinned)  # name -> hash
        self.imports = list(imports)  # the folders that its modules came from
        self.environment: dict[str, str] = {}
        self.packages: dict[str, str] = {}  # R's
        self._modules: dict[str, ModuleType] = {}
        self._imported_in_calls: dict[str, ModuleType] = {}
        self._served, self._own_file = self._pinned, functools.cache(self._find_file)
        self._path = [*sys.path, *(str(workspace.path_of(name)) for name in imports)]
        if workspace.origin:  # the copy's modules come before any that this machine has of the same name
            self._path = [str(workspace.path_of(name)) for name in imports if name != "."] + self._path
        self._outputs: set[str] = set()
        self._busy, self._since, self._changed = False, time.time_ns(), list[Path]()

    @property
    def later_files(self) -> dict[str, str]:
        """Those that were not pinned."""
        return {name: each for name, each in self.files.items() if name not in self._pinned}

    @contextmanager
    def active(self, *guests: "Watch") -> Iterator[None]:
        """`guests` are the watches of other files whose functions will be called meanwhile."""
        global _active
        self._served = {name: each for watch in (*guests, self) for name, each in watch._pinned.items()}
        _hear_of_opened_files()
        with ExitStack() as undo:
            if self.workspace.origin:
                undo.enter_context(chdir(self.workspace.root))
            undo.enter_context(self._own_modules(self._borrowed_from(guests)))
            for owner, name, replacement in _REPLACED:
                undo.callback(setattr, owner, name, getattr(owner, name))
                setattr(owner, name, replacement)
            outer, _active, self._since = _active, self, time.time_ns()
            try:
                yield
            finally:
                _active = outer
                for path in self._changed:  # however the user's code took the error
                    raise FilesChanged(f"{path} has changed since the study was started; run the study again")

    def _borrowed_from(self, guests: Sequence["Watch"]) -> dict[str, ModuleType]:
        """Their modules, which their functions may import when called. One name cannot stand for two files at once."""
        borrowed = {}
        for guest in guests:
            for name, module in guest._modules.items():
                own, theirs = self._own_file(name.partition(".")[0]), guest._own_file(name.partition(".")[0])
                if own in (None, theirs):
                    borrowed[name] = module
                elif name in guest._imported_in_calls:
                    raise FilesChanged(f"{theirs} is imported within a function, and has the name of {own}; rename one")
        return {name: module for name, module in borrowed.items() if name not in self._modules}

    def _find_file(self, name: str) -> str | None:
        """The one that importing this name would run."""
        return spec.origin if (spec := PathFinder.find_spec(name, self._path)) else None

    @contextmanager
    def _own_modules(self, borrowed: Mapping[str, ModuleType]) -> Iterator[None]:
        others, path = _take_users_modules(), sys.path[:]
        sys.modules.update({**borrowed, **self._modules})
        sys.path[:] = self._path
        try:
            yield
        finally:
            before, self._path = self._modules, sys.path[:]
            self._modules = {name: module for name, module in _take_users_modules().items() if name not in borrowed}
            sys.modules.update(others)
            sys.path[:] = path
            for name in self._modules.keys() - before.keys():
                self._note_module(name, self._modules[name])
                if before:  # the file itself has been loaded
                    self._imported_in_calls[name] = self._modules[name]

    def _note_module(self, name: str, module: ModuleType) -> None:
        if file := vars(module).get("__file__"):
            path = absolute(file)
            self.read(path)  # which is news for a compiled one
            depth = name.count(".") + (path.stem == "__init__")
            folder = self.workspace.name_of(path.parents[min(depth, len(path.parents) - 1)] / "_.py")
            if folder and (folder := os.path.dirname(folder) or ".") not in self.imports:
                self.imports.append(folder)

    def has(self, name: str, content_hash: str) -> bool:
        """Whether that version of a file can still be read."""
        return bool(self.workspace.kept(name, content_hash)) or self._hash(self.workspace.found(name)) == content_hash

    def served(self, path: Path) -> Path:
        """The file to read in place of this one."""
        if self._busy or not (name := self.workspace.name_of(path)):
            return path
        found = self.workspace.found(name)
        if name in self._served and name not in self._outputs and self._hash(found) != self._served[name]:
            self.files.setdefault(name, self._served[name])
            return self.workspace.kept(name, self._served[name]) or found
        return found if found.exists() else path

    def read(self, path: Path) -> None:
        if self._busy or not (name := self.workspace.name_of(path)) or name in self._outputs or not path.is_file():
            return
        if name in self._served:
            self.files.setdefault(name, self._served[name])
            # Code is always served. It is read directly only to be shown, as in a traceback.
            if not is_code(path) and self._hash(path) != self._served[name]:
                self._changed.append(path)
        elif name not in self.files and not is_code(path) and path.stat().st_mtime_ns > self._since:
            self._outputs.add(name)  # of a program that the fit has run
        elif (content_hash := self._hash(path)) and content_hash != self.files.get(name):
            self.files[name] = content_hash
            with self._unwatched():
                self.workspace.keep(name, content_hash, path)

    def written(self, path: Path) -> None:
        """What a file writes, such as a log or a cache, is no input of it."""
        if not self._busy and (name := self.workspace.name_of(path)):
            self._outputs.add(name)
            self.files.pop(name, None)
            self._pinned.pop(name, None)

    def _hash(self, path: Path) -> str | None:
        with self._unwatched():
            return file_hash(path) if path.is_file() else None

    @contextmanager
    def _unwatched(self) -> Iterator[None]:
        self._busy = True
        try:
            yield
        finally:
            self._busy = False


def _take_users_modules() -> dict[str, ModuleType]:
    taken = {}
    for name in sys.modules.keys() - _library_modules:
        about = getattr(sys.modules[name], "__dict__", {})
        places = [about["__file__"]] if about.get("__file__") else list(getattr(about.get("__path__"), "_path", []))
        if not name.startswith("simstudy") and any(map(_is_users_place, places)):
            taken[name] = sys.modules.pop(name)
        elif about.get("__spec__") or not places:  # a built-in file has none, and a name that a user's may have too
            _library_modules.add(name)
    return taken


@functools.cache
def _is_users_place(place: str) -> bool:
    return is_users(absolute(place))


def _path_of(file: Any) -> Path | None:
    return absolute(file) if isinstance(file, str | bytes | os.PathLike) else None


@functools.cache
def _hear_of_opened_files() -> None:
    def heard(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _active and (path := _path_of(arguments[0])):
            (_active.written if arguments[2] & (os.O_WRONLY | os.O_CREAT) else _active.read)(path)

    sys.addaudithook(heard)


def _open_served(file: Any, mode: str = "r", *rest: Any, **keywords: Any) -> Any:
    if (
        _active
        and not set(mode) & set("wax+")
        and (path := _path_of(file))
        and (served := _active.served(path)) != path
    ):
        file = served
    return _open(file, mode, *rest, **keywords)


def _get_code_served(loader: SourceFileLoader, name: str) -> CodeType | None:
    """From the source, since bytecode is keyed by size and whole seconds, and so could outlive a quick edit."""
    if not is_users(path := absolute(loader.path)):
        return _get_code(loader, name)
    return compile(path.read_bytes(), path, "exec", dont_inherit=True)


def _get_variable_watched(environment: Any, name: str) -> str:
    asker: FrameType | None = sys._getframe(1)
    while asker and asker.f_globals.get("__name__") in ("os", "collections.abc", "posixpath"):
        asker = asker.f_back
    if (
        _active
        and asker
        and isinstance(name, str)
        and os.path.isabs(file := asker.f_code.co_filename)
        and is_users(Path(file))
    ):
        _active.environment[name] = variable_hash(name)
    return _get_variable(environment, name)


_REPLACED: list[tuple[Any, str, Any]] = [
    (builtins, "open", _open_served),
    (io, "open", _open_served),
    (SourceFileLoader, "get_code", _get_code_served),
    (type(os.environ), "__getitem__", _get_variable_watched),
]
