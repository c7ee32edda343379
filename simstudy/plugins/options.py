"""The options that a user gives to a file: checking them, recording them, and telling when two are the same."""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from os import PathLike, fspath
from typing import Any

import numpy as np
from pydantic import PydanticUserError

from simstudy.errors import InputError, unknown
from simstudy.validation import validated

PLAIN_TYPES = bool, int, float, str, type(None)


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


def recordable(value: Any, what: str) -> Any:
    """As YAML gives it back: tuples and arrays become lists, and paths text. The file then gets just that."""
    if isinstance(value, np.ndarray | np.generic):
        return recordable(value.tolist(), what)
    if isinstance(value, Mapping) and not any(isinstance(key, tuple) for key in value):
        return {recordable(key, what): recordable(each, what) for key, each in value.items()}
    if isinstance(value, list | tuple | range):
        return [recordable(each, what) for each in value]
    if isinstance(value, PathLike):
        return fspath(value)
    if type(value) not in PLAIN_TYPES:
        raise InputError(f"{what} cannot hold a {type(value).__name__}: a study records numbers, text, lists and dicts")
    return value


def exact(options: Mapping[str, Any]) -> str:
    """Text that differs whenever options do. JSON would not tell the key 1 from "1"."""
    return repr(sorted(canonical(options).items()))
