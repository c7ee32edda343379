"""Running a user's or a built-in Python file, and saying where in it something went wrong."""

import importlib
import inspect
import sys
import traceback
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from simstudy.errors import InputError
from simstudy.messages import printable
from simstudy.plugins.finding import CODE_FOLDERS
from simstudy.plugins.sources import dependencies, is_built_in, parse
from simstudy.plugins.watching import active_watch
from simstudy.plugins.workspace import is_users

_users_folders: list[str] = []


def load_module(path: Path, root: Path) -> types.ModuleType:
    """Run the file as it is now, along with the user's modules that it imports."""
    imported = set() if active_watch() else set(map(str, dependencies(path, root)))  # a watch starts without any
    for name, module in list(sys.modules.items()):
        users = getattr(module, "__dict__", {}).get("__file__") in imported and not name.startswith("simstudy")
        if users or name.partition(".")[0] in CODE_FOLDERS:
            del sys.modules[name]
    # Last on the path, so that a user's random.py hides nothing.
    if not is_built_in(path):
        sys.path[:] = [entry for entry in sys.path if entry not in _users_folders]
        folders = [folder for folder in (str(path.parent), str(root.resolve())) if folder not in sys.path]
        sys.path += folders
        if not active_watch():  # which puts the path back itself
            _users_folders[:] = folders
    importlib.invalidate_caches()
    module = types.ModuleType(f"{path.parent.name}.{path.stem}")
    sys.modules[module.__name__] = module
    module.__file__, module.__package__ = str(path), path.parent.name
    # Bytecode is keyed by size and whole seconds, and so could outlive a quick edit.
    wrote_none, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        with errors_located(path):
            exec(compile(parse(path), path, "exec", dont_inherit=True), vars(module))
    finally:
        sys.dont_write_bytecode = wrote_none
    return module


@contextmanager
def errors_located(path: Path, sparing: tuple[type[Exception], ...] = ()) -> Iterator[None]:
    """Turn an exception into one line that says where in the user's file it arose."""
    try:
        yield
    except sparing:
        raise
    except Exception as error:
        if isinstance(error, InputError) and ", line " in str(error):
            raise
        files = ((frame, Path(frame.filename)) for frame in traceback.extract_tb(error.__traceback__))
        frames = [frame for frame, file in files if file == path or (file.is_absolute() and is_users(file))]
        where = f"{frames[-1].filename}, line {frames[-1].lineno}" if frames else str(path)
        raise InputError(f"{where}: {describe(error)}") from error


def first_line(function: Any, path: Path | str) -> str:
    """Where a function of that file starts, for messages."""
    code = getattr(function, "__code__", None)
    return f"{code.co_filename}, line {code.co_firstlineno}" if code else f"{path}, line 1"


def describe(error: BaseException) -> str:
    """An exception in one line."""
    text = " ".join(printable(str(error)).split())
    return text if isinstance(error, InputError) else f"{type(error).__name__}: {text}"


def required(module: types.ModuleType, name: str, example: str) -> Any:
    """What the file must define."""
    if not hasattr(module, name):
        raise InputError(f"{module.__file__}, line 1: the file defines no `{name}`; add `{example}`")
    return getattr(module, name)


def keyword_parameters(function: Callable[..., Any], skip: int) -> dict[str, inspect.Parameter]:
    """The parameters after the first `skip`."""
    try:
        signature = inspect.signature(function, eval_str=True)
    except NameError:  # annotations that only a type checker can read
        signature = inspect.signature(function)
    return dict(list(signature.parameters.items())[skip:])
