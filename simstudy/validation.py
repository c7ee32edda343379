"""Checking what users type, with pydantic's findings put in one line."""

import functools
from collections.abc import Iterable
from typing import Any

from pydantic import TypeAdapter, ValidationError

from simstudy.errors import InputError, unknown

_adapter = functools.cache(TypeAdapter)


def validated(kind: Any, value: Any, name: str = "", keys: Iterable[str] = ()) -> Any:
    """`value` as the type `kind`. `name` is what the user calls it, and `keys` are the keys that it may hold."""
    try:
        result = _adapter(kind).validate_python(value)
    except ValidationError as error:
        problem = error.errors()[0]
        path = name or ".".join(part for part in problem["loc"] if isinstance(part, str) and part in keys)
        if problem["type"] == "extra_forbidden":
            raise unknown("key", problem["loc"][-1], keys) from None
        if problem["type"] == "missing":
            raise InputError(f"the study does not give its {path}") from None
        reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        raise InputError(f"{path} cannot be {problem['input']!r}: {reason}") from None
    if isinstance(value, bool) and not isinstance(result, bool):
        raise InputError(f"{name} cannot be {str(value).lower()}: it should be a number")
    return result
