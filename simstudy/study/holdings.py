"""The `estimands` column of a stored fit: which estimands it was asked for, and what became of each."""

import functools
import json
from collections.abc import Mapping
from typing import NamedTuple

FORMAT_1 = "format 1"  # the column's value in such a row, and the start of the `source` of such an estimand


class Holding(NamedTuple):
    column: str
    status: str
    block: int = 0  # format 1 has the thresholds of all its FPFs in one column


def written(holdings: Mapping[str, Holding]) -> str:
    """JSON: {fingerprint: [column, status]}."""
    return json.dumps({fingerprint: each[:2] for fingerprint, each in holdings.items()}, ensure_ascii=False)


@functools.lru_cache(maxsize=4096)
def holding(text: str, status: str, fingerprint: str) -> Holding | None:
    """What a row with these `estimands` and this `status` holds of one estimand; None if it was not asked for it."""
    if text == FORMAT_1 and fingerprint.startswith(FORMAT_1):
        _, column, block = fingerprint.partition("-")[0].split(":")
        return Holding(column, status, int(block))
    if text != FORMAT_1 and (found := json.loads(text).get(fingerprint)):
        return Holding(*found)
    # An estimator that declines a dataset declines it whatever is asked.
    return Holding("", status) if status == "not_applicable" else None
