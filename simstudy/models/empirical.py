"""A healthy marker whose distribution is empirical: of residuals, or within strata."""

from collections.abc import Callable
from typing import Any

import numpy as np

from simstudy.core.estimate import Estimate, Tied
from simstudy.core.samples import Array, Cells, Covariates, Indices, Sample, grouped
from simstudy.kernels import ranks
from simstudy.kernels.curves import ROUNDING

TIE_TOLERANCE = 1e-10  # in sd: residuals this close differ only by the rounding of their fitted values


def residual_model(
    ordered: Array,
    sizes: Indices,
    location: Callable[[Covariates], Array],
    scale: Callable[[Covariates], Array | float],
) -> Estimate:
    """y = location(x) + scale(x) e, where draw s of e takes the values `ordered[s, :sizes[s]]`, with sd near 1."""

    def tail(x: Covariates, y: Array) -> Tied:
        residuals = np.ascontiguousarray((y - location(x)) / scale(x))
        return Tied(*ranks.upper_tails(ordered, sizes, residuals, TIE_TOLERANCE))

    def threshold(x: Covariates, fpf: Any) -> Array:
        above = np.minimum((sizes[:, None] * (fpf * ROUNDING)).astype(int), sizes[:, None] - 1)
        return location(x) + scale(x) * np.take_along_axis(ordered, sizes[:, None] - 1 - above, axis=1)

    return Estimate(tail=tail, threshold=threshold)


def strata_model(healthy: Sample, strata: Cells) -> Callable[[Array], Estimate]:
    """A function from draws of the healthy subjects' weights, (draws, n), to the Estimate that they give."""
    codes = strata.codes(healthy.x)
    order, bounds = grouped(codes, healthy.y)
    ordered, distinct = healthy.y[order], np.unique(healthy.y)
    # One increasing key for stratum and marker, so that one search places a subject in its own stratum.
    keys = codes[order] * (len(distinct) + 1) + np.searchsorted(distinct, ordered)

    def first_at(stratum: Indices, y: Array, side: Any) -> Indices:
        position = np.searchsorted(keys, stratum * (len(distinct) + 1) + np.searchsorted(distinct, y, side))
        return np.where(position < bounds[stratum + 1], position, len(keys))

    last: list[Any] = [None, None]  # every batch asks about the same diseased subjects

    def positions(x: Covariates, y: Array) -> list[Indices]:
        """The first healthy subject above each y and, if any y is tied, the first at or above it."""
        if last[0] is not x or last[1] is not y:
            above, from_tie = (first_at(strata.codes(x), y, side) for side in ("right", "left"))
            last[:] = x, y, *([above] if (above == from_tie).all() else [above, from_tie])
        return last[2:]

    def estimate(weights: Array) -> Estimate:
        shares = ranks.shares_from(weights, order, bounds)

        def share_from(positions: Indices) -> Array:
            return shares.take(positions, axis=1) if positions.ndim == 1 else np.take_along_axis(shares, positions, 1)

        def tail(x: Covariates, y: Array) -> Tied:
            ends = [share_from(each) for each in positions(x, y)]
            return Tied(ends[0], ends[-1])

        def threshold(x: Covariates, fpf: Any) -> Array:
            exceeding = np.add.reduceat(shares[:, :-1] > fpf * ROUNDING, bounds[:-1], axis=1, dtype=np.int32)
            by_stratum = ordered[bounds[:-1] + np.maximum(exceeding - 1, 0)]
            return by_stratum.take(strata.codes(x), axis=1) if len(strata) > 1 else by_stratum

        return Estimate(tail=tail, threshold=threshold)

    return estimate
