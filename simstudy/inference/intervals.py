"""Estimates and percentile intervals of any statistics of an Estimate, in one pass over its draws."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

import numpy as np

from simstudy.core.batch import Batch
from simstudy.core.estimate import Estimate, Interval
from simstudy.core.samples import Array, Sample

Statistic = Callable[[Batch], Array | Interval | None]  # (draws, m); None if the estimator does not provide it
Name = TypeVar("Name")

_GATHERED = 2**16  # numbers that are brought together at once, to stay in the CPU's cache


class Values(NamedTuple):
    """A statistic with m elements."""

    point: Array | Interval | None  # (m,)
    batches: list[Array]  # (draws, m) each

    def draws(self) -> Array:
        return np.concatenate(self.batches)


def evaluate(estimate: Estimate, diseased: Sample, statistics: Mapping[Name, Statistic]) -> dict[Name, Values]:
    """Each statistic that the estimate provides, at the point estimate and at every draw."""
    batches: dict[Name, list[Array]] = {name: [] for name in statistics}
    for draws in estimate.batches():
        batch = Batch(draws, diseased)
        for name, statistic in statistics.items():
            if isinstance(values := statistic(batch), np.ndarray):
                batches[name].append(values)
    results, batch = {}, Batch(estimate, diseased, point=True)
    for name, statistic in statistics.items():
        if (point := statistic(batch)) is not None or batches[name]:
            results[name] = Values(point[0] if isinstance(point, np.ndarray) else point, batches[name])
    return results


def interval(values: Values, level: float) -> Interval:
    """The point estimate, or else the draws' mean, with equal-tailed limits."""
    point, batches = values
    if isinstance(point, Interval):
        return point
    if not batches:
        return Interval(point, *np.full((2, np.size(point)), np.nan))  # type: ignore[arg-type]
    count, size = sum(map(len, batches)), batches[0].shape[1]
    # Batches of one draw, as at 100,000 subjects, are joined first. A value that is broadcast is done once.
    batches = [values.draws()] if 8 * len(batches) > count else batches
    distinct = size if any(batch.strides[1] for batch in batches) else 1
    result, room = np.empty((3, distinct)), np.empty((max(_GATHERED // count, 8), count))
    for start in range(0, distinct, len(room)):
        columns = slice(start, min(start + len(room), distinct))
        draws = np.concatenate([batch[:, columns].T for batch in batches], axis=1, out=room[: columns.stop - start])
        result[:, columns] = draws.mean(axis=1), *_percentiles(draws, (1 - level) / 2)
    mean, low, high = result.repeat(size // distinct, axis=1)
    return Interval(mean if point is None else point, low, high)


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
