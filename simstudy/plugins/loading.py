"""Running a user's or a built-in Python file, and checking the options given to it."""

import importlib
import inspect
import sys
import traceback
import types
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pydantic import PydanticUserError

from simstudy.errors import InputError, unknown
from simstudy.plugins.finding import CODE_FOLDERS
from simstudy.plugins.sources import dependencies, parse
from simstudy.validation import validated

_users_files: set[str] = set()
_users_folders: list[str] = []


def load_module(path: Path, root: Path) -> types.ModuleType:
    """Run the file as it is now, along with the user's modules that it imports."""
    _users_files.update(map(str, dependencies(path, root)))
    for name, module in list(sys.modules.items()):
        users = getattr(module, "__dict__", {}).get("__file__") in _users_files and not name.startswith("simstudy")
        if users or name.partition(".")[0] in CODE_FOLDERS:
            del sys.modules[name]
    # Last on the path, so that a user's random.py hides nothing.
    sys.path[:] = [entry for entry in sys.path if entry not in _users_folders]
    _users_folders[:] = [folder for folder in (str(path.parent), str(root.resolve())) if folder not in sys.path]
    sys.path += _users_folders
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
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in _users_files]
        where = f"{frames[-1].filename}, line {frames[-1].lineno}" if frames else str(path)
        raise InputError(f"{where}: {describe(error)}") from error


def first_line(function: Any, path: Path | str) -> str:
    """Where a function of that file starts, for messages."""
    code = getattr(function, "__code__", None)
    return f"{code.co_filename}, line {code.co_firstlineno}" if code else f"{path}, line 1"


def describe(error: BaseException) -> str:
    """An exception in one line."""
    text = " ".join(str(error).split())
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


def checked_options(
    label: str, parameters: Mapping[str, inspect.Parameter], given: Mapping[str, Any]
) -> dict[str, Any]:
    """The options that differ from their defaults, checked against names and annotations."""
    named = {name: p for name, p in parameters.items() if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    for name, parameter in named.items():
        if parameter.default is parameter.empty and name not in given:
            raise InputError(f"{label} needs the option {name!r}")
    options = {}
    for name, value in given.items():
        if name not in named and not takes_any:
            raise unknown(f"option of {label},", name, named)
        if name in named and (kind := named[name].annotation) is not inspect.Parameter.empty:
            with suppress(PydanticUserError):  # a type that pydantic cannot check
                value = validated(kind, value, f"option {name} of {label}")
        default = named[name].default if name in named else inspect.Parameter.empty
        if not same_value(value, default):
            options[name] = value
    return options


def with_defaults(parameters: Mapping[str, inspect.Parameter], options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: p.default for name, p in parameters.items() if p.default is not p.empty} | dict(options)


def canonical(value: Any) -> Any:
    """With whole numbers as integers, so that 0 and 0.0 have one label and one fingerprint."""
    if isinstance(value, Mapping):
        return {key: canonical(each) for key, each in value.items()}
    if isinstance(value, list):
        return [canonical(each) for each in value]
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e15 else value


def same_value(first: Any, second: Any) -> bool:
    """0 is 0.0, but not false."""
    first, second = canonical(first), canonical(second)
    return type(first) is type(second) and first == second
