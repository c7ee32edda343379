"""Estimates and percentile intervals of any statistics of an Estimate, in one pass over its draws."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

import numpy as np

from simstudy.core.batch import Batch
from simstudy.core.estimate import Estimate, Interval
from simstudy.core.samples import Array, Sample

Statistic = Callable[[Batch], Array | Interval | None]  # (draws, m); None if the estimator does not provide it
Name = TypeVar("Name")


class Values(NamedTuple):
    """A statistic with m elements."""

    point: Array | Interval | None  # (m,)
    draws: Array | None  # (m, draws)


def evaluate(estimate: Estimate, diseased: Sample, statistics: Mapping[Name, Statistic]) -> dict[Name, Values]:
    """Each statistic that the estimate provides, at the point estimate and at every draw."""
    parts: dict[Name, list[Array]] = {name: [] for name in statistics}
    for draws in estimate.batches():
        batch = Batch(draws, diseased)
        for name, statistic in statistics.items():
            if isinstance(values := statistic(batch), np.ndarray):
                parts[name].append(values.T)
    results, batch = {}, Batch(estimate, diseased, point=True)
    for name, statistic in statistics.items():
        point, pieces = statistic(batch), parts.pop(name)
        if point is not None or pieces:
            room = np.empty((len(pieces[0]), sum(piece.shape[1] for piece in pieces))) if pieces else None
            joined = np.concatenate(pieces, axis=1, out=room) if pieces else None
            results[name] = Values(point[0] if isinstance(point, np.ndarray) else point, joined)
    return results


def interval(values: Values, level: float) -> Interval:
    """The point estimate, or else the draws' mean, with equal-tailed limits. Reorders the draws."""
    point, draws = values
    if isinstance(point, Interval):
        return point
    if draws is None:
        return Interval(point, *np.full((2, *np.shape(point)), np.nan))  # type: ignore[arg-type]
    return Interval(draws.mean(axis=1) if point is None else point, *_percentiles(draws, (1 - level) / 2))


def measure(
    estimate: Estimate, diseased: Sample, statistics: Mapping[Name, Statistic], level: float
) -> dict[Name, Interval]:
    """`evaluate`, reduced to intervals."""
    return {name: interval(values, level) for name, values in evaluate(estimate, diseased, statistics).items()}


def _percentiles(draws: Array, share: float) -> tuple[Array, Array]:
    """np.quantile at `share` and 1 - `share` along rows, by two partitions, which is five times as fast."""
    count = draws.shape[1]
    whole, part = divmod(share * (count - 1), 1)
    outside = int(whole) + 1
    if 2 * outside + 1 >= count:
        low, high = np.quantile(draws, [share, 1 - share], axis=1)
        return low, high
    draws.partition(outside, axis=1)
    low_outer, low_inner = draws[:, :outside].max(axis=1), draws[:, outside].copy()
    draws[:, outside:].partition(-outside - 1, axis=1)
    high_outer, high_inner = draws[:, -outside:].min(axis=1), draws[:, -outside - 1]
    return low_outer + part * (low_inner - low_outer), high_outer + part * (high_inner - high_outer)
