"""From a quantity's draws to its standard error and its percentile interval."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from simstudy.core.estimate import Interval
from simstudy.core.samples import Array
from simstudy.kernels.moments import mean_and_sd

_GATHERED = 2**16  # numbers that are brought together at once, to stay in the CPU's cache


class Values(NamedTuple):
    """A quantity with m elements."""

    point: Array | Interval | None  # (m,), perhaps with the estimator's own limits
    batches: list[Array]  # (draws, m) each

    def draws(self) -> Array:
        return np.concatenate(self.batches)


class Estimated(NamedTuple):
    """Each is (m,). All but the estimate may be NaN."""

    estimate: Array
    se: Array
    low: Array
    high: Array

    @property
    def interval(self) -> Interval:
        return Interval(self.estimate, self.low, self.high)

    def holding_estimate(self) -> "Estimated":
        """With the limits moved out to the estimate where it lies beyond one, as percentiles of tied draws allow."""
        return self._replace(low=np.minimum(self.low, self.estimate), high=np.maximum(self.high, self.estimate))

    @property
    def scalar(self) -> Interval:
        """Plain numbers, for a quantity with one element."""
        return Interval(*(each.item() for each in self.interval))


def estimated(values: Values, level: float) -> Estimated:
    """The point estimate, or else the draws' mean; their sd; and equal-tailed limits, unless it has its own."""
    point, batches = values
    own = point.estimate if isinstance(point, Interval) else point
    mean, sd, low, high = _of_draws(values, level) if batches else np.full((4, np.asarray(own).size), np.nan)
    if isinstance(point, Interval):
        low, high = point.low, point.high
    return Estimated(mean if own is None else own, sd, low, high)


def wald_test(estimates: Array, draws: Array) -> tuple[float, int, float]:
    """The chi-square, its degrees of freedom and the p-value of all being 0, from their draws (draws, m).

    A combination that is the same in every draw, as of two copies of one marker, takes no degree of freedom.
    """
    scale = np.where((sd := draws.std(axis=0)) > 1e-12, sd, 1.0)
    variances, directions = np.linalg.eigh(np.atleast_2d(np.cov((draws / scale).T)))
    along, varies = (estimates / scale) @ directions, variances > 1e-10
    if (np.abs(along[~varies]) > 1e-6).any():
        return np.inf, len(estimates), 0.0
    chi_square = float((along[varies] ** 2 / variances[varies]).sum())
    return chi_square, int(varies.sum()), float(chdtrc(varies.sum(), chi_square)) if varies.any() else 1.0


def _of_draws(values: Values, level: float) -> Array:
    """Mean, sd and limits, (4, m)."""
    batches = values.batches
    count, size = sum(map(len, batches)), batches[0].shape[1]
    # Batches of one draw, as at 100,000 subjects, are joined first. A value that is broadcast is done once.
    batches = [values.draws()] if 8 * len(batches) > count else batches
    distinct = size if any(batch.strides[1] for batch in batches) else 1
    result, room = np.empty((4, distinct)), np.empty((max(_GATHERED // count, 8), count))
    for start in range(0, distinct, len(room)):
        columns = slice(start, min(start + len(room), distinct))
        draws = np.concatenate([batch[:, columns].T for batch in batches], axis=1, out=room[: columns.stop - start])
        result[:2, columns] = mean_and_sd(draws)
        result[2:, columns] = _percentiles(draws, (1 - level) / 2)
    return result.repeat(size // distinct, axis=1)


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
