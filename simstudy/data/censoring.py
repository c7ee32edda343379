"""Values known only to lie beyond a limit, such as <4 and >1000."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from simstudy.core.samples import Array
from simstudy.data import columns

_MOST_ABSORBED = 0.05  # of the rows


class Censored(NamedTuple):
    """One side of one column. All that lies beyond the limit is one tied value, just past it."""

    sign: str  # "<", "<=", ">" or ">="
    limit: float
    count: int  # type: ignore[assignment]  # of the cells that say so
    absorbed: int  # measured values beyond the limit, whose order against those is unknown
    value: float

    @property
    def side(self) -> str:
        return self.sign[0]


def with_censoring(column: pd.Series, values: Array) -> tuple[Array, list[Censored]]:
    """`values` has the limits in place of the censored cells. Of several limits on one side, the innermost counts."""
    signs, values, found = columns.censoring(column), values.copy(), []
    for side, inwards in ("<", 1), (">", -1):
        if not (marked := np.char.startswith(signs, side)).any():
            continue
        seen = inwards * values
        limit = seen[marked].max()
        is_closed = bool((marked & (seen == limit) & (signs == f"{side}=")).any())
        absorbed = (signs == "") & ((seen < limit) | (is_closed & (seen == limit)))
        if absorbed.sum() > max(_MOST_ABSORBED * len(values), 1):
            problem = f"is censored, but {absorbed.sum():,} measured values lie beyond that limit too, and cannot be"
            columns.refuse(column, marked & (seen == limit), f"{problem} ordered against it; give it a number")
        inside = np.unique(np.append(seen[~marked & ~absorbed], limit))[:10]
        step = np.median(np.diff(inside)) if len(inside) > 1 else abs(limit) or 1
        value = inwards * (limit - (min(step, limit / 2) if limit > 0 else step) * (not is_closed))
        values[marked | absorbed] = value
        sign = side + "=" * is_closed
        found.append(Censored(sign, float(inwards * limit), int(marked.sum()), int(absorbed.sum()), float(value)))
    return values, found


def as_censored(column: pd.Series, values: Array, known: list[Censored]) -> Array:
    """New rows, read as the data's were."""
    signs, values = columns.censoring(column), values.copy()
    left = signs != ""
    for each in known:
        inwards = 1 if each.side == "<" else -1
        marked = np.char.startswith(signs, each.side) & (inwards * values <= inwards * each.limit)
        values[marked | ((signs == "") & (inwards * values < inwards * each.limit))] = each.value
        left &= ~marked
    columns.refuse(column, left, "is censored at a limit that the data did not have")
    return values
