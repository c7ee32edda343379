"""key=value words, in Hydra's grammar."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from simstudy.errors import InputError


class Override(NamedTuple):
    path: list[str]
    value: Any
    action: str = "set"  # or "add" for +key=value, or "delete" for ~key


def parse_overrides(words: Iterable[str]) -> list[Override]:
    return [_parsed(word) for word in words]


def _parsed(word: str) -> Override:
    # Only now, since an analysis without such words should not wait for Hydra to load.
    from hydra.core.override_parser.overrides_parser import OverridesParser
    from hydra.errors import HydraException

    try:
        (parsed,) = OverridesParser.create().parse_overrides([word])
    except HydraException:
        advice = "put text with spaces, accents or symbols in quotes, as in \"key='text'\""
        raise InputError(f"cannot read {word!r}: an override is key=value; {advice}") from None
    if parsed.is_sweep_override():
        raise InputError(f"cannot read {word!r}: write a list in brackets, as in '{parsed.key_or_group}=[a,b]'")
    action = "delete" if parsed.is_delete() else "add" if parsed.is_add() or parsed.is_force_add() else "set"
    return Override(parsed.key_or_group.split("."), parsed.value(), action)


def as_options(words: Iterable[str]) -> dict[str, Any]:
    return {".".join(override.path): override.value for override in parse_overrides(words)}
