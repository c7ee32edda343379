"""The errors that are meant for the user's eyes."""

import difflib
from collections.abc import Collection, Iterable


class InputError(ValueError):
    """Something that the user gave cannot be used. The message says what, where, and what to do."""


class NotApplicable(InputError):
    """Raised by an estimator for data that it is not meant for. A study counts it apart from failures."""


class InvalidEstimate(InputError):
    """An estimator returned something that breaks the contract."""


class Killed(InputError):
    """A process that a fit needed was stopped from outside, as for want of memory. The next run tries it again."""


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among the known ones."""
    choices = [str(choice) for choice in known]
    by_folded = {choice.casefold(): choice for choice in choices}
    if close := difflib.get_close_matches(str(name).casefold(), by_folded, n=1):
        advice = f"did you mean {by_folded[close[0]]!r}?"
    else:
        advice = f"choose from {', '.join(choices[:30])}" if choices else "there are none"
    return InputError(f"unknown {kind} {name!r}; {advice}")


def require_known(kind: str, names: Iterable[object], known: Collection[object]) -> None:
    for name in (name for name in names if name not in known):
        raise unknown(kind, name, known)
