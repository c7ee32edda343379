"""An estimand for each row of a frame of covariates, such as new patients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from simstudy.analysis import ranges
from simstudy.analysis.estimands import Asked
from simstudy.core.quantity import Quantity
from simstudy.core.samples import Array, Covariates, Mask, Sample
from simstudy.data.dataset import Dataset, Marker
from simstudy.errors import InputError
from simstudy.inference.intervals import Estimated
from simstudy.inference.trial import MadeUp

_VALUES_AT_ONCE, _MOST_HELD = 1000, 20_000_000  # of each draw, and of all


@dataclass(frozen=True)
class Rows:
    """Asks one fit about the rows of a frame, as many at a time as its draws leave memory for."""

    data: Dataset
    marker: Marker
    healthy: Sample
    diseased: Sample
    estimate: Callable[[Quantity], Estimated]
    draws: int

    def or_grid(self, frame: pd.DataFrame | None) -> pd.DataFrame:
        return ranges.grid(self.healthy) if frame is None else pd.DataFrame(frame)

    def on_grid(
        self, asked: Asked, frame: pd.DataFrame | None, width: int = 1, columns: Sequence[str] = Estimated._fields
    ) -> pd.DataFrame:
        """The frame with `columns`. If the estimand has `width` values for a row, that row is repeated."""
        frame, fpfs = self.or_grid(frame), asked.estimand.fpfs
        of_diseased = MadeUp(self.healthy, {}).asks_of_diseased(asked.quantity(self.healthy.x.take(np.arange(1))))
        most = 20 * asked.estimand.grid_points  # the default grid is the smaller, the more work a row takes
        found = self.estimated(frame, asked.quantity, width, most_rows=most, of_diseased=of_diseased)._asdict()
        along = {} if fpfs is None else {"fpf": np.tile(fpfs, len(frame))}
        repeated = frame.iloc[np.arange(len(frame)).repeat(width)]
        return repeated.assign(**along, **{name: found[name] for name in columns})

    def at_marker(self, frame: pd.DataFrame, function: Callable[..., Array], of_diseased: bool = False) -> pd.DataFrame:
        """The frame with `function(model, x, y)` at each row's own marker."""

        def quantity(rows: Covariates) -> Quantity:
            x = Covariates({name: rows[name] for name in self.healthy.x}, rows.size)
            return Quantity(partial(function, x=x, y=rows[self.marker.name]))

        found = self.estimated(frame := pd.DataFrame(frame), quantity, 1, marker=self.marker, of_diseased=of_diseased)
        return frame.assign(**found.interval._asdict())

    def estimated(
        self,
        frame: pd.DataFrame,
        quantity: Callable[[Covariates], Quantity],
        width: int,
        *,
        most_rows: int = _VALUES_AT_ONCE,
        marker: Marker | None = None,
        of_diseased: bool = False,
    ) -> Estimated:
        """With `of_diseased`, a row gets NaN if no diseased subject has one of its levels."""
        x, complete = self.data.covariates_of(frame, list(self.healthy.x), marker)
        for name in self.diseased.factors if of_diseased else ():
            is_known = np.isin(x[name], self.diseased.x[name])
            x, complete[np.flatnonzero(complete)] = x.take(np.flatnonzero(is_known)), is_known
        at_once = max(min(most_rows, _VALUES_AT_ONCE // width, _MOST_HELD // (self.draws * width)), 1)
        return by_row(x, complete, lambda rows: self.estimate(quantity(rows)), width, at_once)


def by_row(
    x: Covariates, complete: Mask, estimate: Callable[[Covariates], Estimated], width: int, at_once: int
) -> Estimated:
    """`width` values for each row. `x` holds the complete rows; the others get NaN. Equal ones are done once."""
    values = np.full((len(Estimated._fields), len(complete), width), np.nan)
    if x.size:
        codes = pd.DataFrame(x).groupby(list(x)).ngroup().to_numpy() if x else np.zeros(x.size, int)
        distinct = np.unique(codes, return_index=True)[1]
        parts = [estimate(x.take(distinct[k : k + at_once])) for k in range(0, len(distinct), at_once)]
        if (found := np.concatenate(parts, axis=1)).shape[1] != len(distinct) * width:
            raise InputError("on a user's data, an estimand that takes a grid must give as many values for each row")
        values[:, complete] = found.reshape(len(values), -1, width)[:, codes]
    return Estimated(*values.reshape(len(values), -1))
