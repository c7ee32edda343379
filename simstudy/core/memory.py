"""Refusing work that would not fit in memory, before it starts."""

import os

from simstudy.errors import InputError

_MOST = 8e9  # bytes


def require_memory(numbers: float, what: str, advice: str) -> None:
    """That many numbers may take half of the machine's memory, and at most 8 GB."""
    limit = min(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2, _MOST)
    if 8 * numbers > limit:
        raise InputError(
            f"{what} would take {8e-9 * numbers:,.1f} GB of memory, and the limit is {limit / 1e9:.1f}; {advice}"
        )
