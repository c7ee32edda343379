"""Steps 2 and 3 for any Estimate, and the validation of what its estimator returned."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from simstudy.core.estimate import Estimate, Interval, Tied
from simstudy.core.quadrature import fpf_rule
from simstudy.core.samples import Array, Covariates, Sample
from simstudy.errors import InvalidEstimate
from simstudy.kernels import curves

_SLACK = 1e-9  # rounding that may carry a probability outside [0, 1]
_MOST_ROWS = 64  # over which an FPF is averaged


def _spread_over(diseased: Sample) -> Covariates:
    """The covariates of some of them, taken evenly from all in order."""
    complete = diseased.take(np.flatnonzero(diseased.complete))
    order = np.lexsort(list(complete.x.values())) if complete.x else np.zeros(1, np.int64)
    count = min(len(order), _MOST_ROWS)
    return complete.x.take(order[((np.arange(count) + 0.5) * len(order) / count).astype(int)])


class Batch:
    """The point estimate, or some draws. Results have a leading axis of draws, or are None if not provided."""

    def __init__(self, estimate: Estimate, diseased: Sample, *, point: bool = False) -> None:
        self.estimate, self.diseased, self.is_point = estimate, diseased, point

    @property
    def has_tail(self) -> bool:
        return self.estimate.tail is not None

    @property
    def has_ties(self) -> bool:
        """Whether its model of the healthy gives some diseased subject's value a probability."""
        return self.has_tail and self.placements is not None and bool((self.placements[0] < self.placements[1]).any())

    @property
    def count(self) -> int:
        """How many draws of the healthy model it holds."""
        return 1 if self.is_point else self._draws

    @cached_property
    def _draws(self) -> int:
        one = self.diseased.take(np.flatnonzero(self.diseased.complete)[:1])
        found = self.tail(one.x, one.y)[0] if self.has_tail else self.threshold(one.x, 0.5)
        return len(found) if isinstance(found, np.ndarray) else 1

    @cached_property
    def placements(self) -> tuple[Array, Array, Array] | None:
        """The lower and upper ends of the diseased subjects' placement values, and their weights."""
        given, n = self.estimate.placements, len(self.diseased)
        if given is not None:
            low, high = self._tied("placement values", given, n)
        elif self.estimate.tail is not None:
            low, high = self.tail(self.diseased.x, self.diseased.y)
        else:
            return None
        if self.estimate.weights is None:
            return low, high, np.ones((1, n))
        weights = self._array("weights", self.estimate.weights, n)
        least, most, smallest_sum = curves.extent(weights)
        if not (least >= 0 and most < np.inf and smallest_sum > 0):
            raise InvalidEstimate("weights must be finite, not negative, and not all 0")
        if len(weights) != len(low) and 1 not in (len(weights), len(low)):
            raise InvalidEstimate(f"there are {len(weights)} draws of weights for {len(low)} of placement values")
        return low, high, weights

    def tail(self, x: Covariates, y: Array) -> tuple[Array, Array]:
        """Pr(healthy marker > y | x) and Pr(healthy marker >= y | x)."""
        if self.estimate.tail is None:
            raise InvalidEstimate("this needs an estimator whose Estimate has a `tail`")
        return self._tied("placement values", self.estimate.tail(x, y), x.size)

    def density(self, x: Covariates, y: Array) -> Array | None:
        """The healthy marker's density at y given x."""
        if self.estimate.density is None:
            return None
        return self._finite("densities", self.estimate.density(x, y), x.size)

    def curve(self, fpf: Array) -> Array | Interval | None:
        """The TPF at increasing FPFs."""
        if self.estimate.curve is None:
            return None if self.placements is None else curves.distribution(*self.placements, fpf)
        tpf = self._own("the curve's TPFs", self.estimate.curve(fpf.copy()), len(fpf), probability=True)
        if np.diff(tpf.estimate if isinstance(tpf, Interval) else tpf).min(initial=0) < -_SLACK:
            raise InvalidEstimate("the curve falls as the FPF rises")
        return tpf

    def area(self, limit: float) -> Array | Interval | None:
        """The area from FPF 0 to `limit`, not divided by it; one column."""
        if self.estimate.area is not None and (area := self.estimate.area(limit)) is not None:
            column = area if isinstance(area, Interval) else np.reshape(area, (-1, 1))
            return self._own("areas", column, 1, probability=True)
        if self.estimate.curve is None:
            return None if self.placements is None else curves.area(*self.placements, limit)[:, None]
        nodes, weights = fpf_rule(2001)
        tpf: Any = self.curve(limit * nodes)
        return limit * np.atleast_2d(tpf.estimate if isinstance(tpf, Interval) else tpf) @ weights[:, None]

    def threshold(self, x: Covariates, fpf: float | Array) -> Array | Interval | None:
        """The threshold at each row of x. An array of FPFs is a column, with one for each draw."""
        if self.estimate.threshold is None or (values := self.estimate.threshold(x, fpf)) is None:
            return None
        if not isinstance(values, Interval) and np.shape(values)[-1:] in ((), (1,)):  # the same for every x
            column = self._finite("thresholds", values, 1)
            return np.broadcast_to(column, (len(column), x.size))
        return self._own("thresholds", values, x.size, probability=False)

    def attained(self, fpfs: Array) -> Array | None:
        """The FPF and TPF, (2, draws, K), that the thresholds for `fpfs`, (draws or 1, K), really have.

        None unless the marker has ties, since only then can they fall short of the curve.
        """
        if not self.has_ties or self.placements is None:
            return None
        (_, high, weights), x, found = self.placements, _spread_over(self.diseased), []
        for fpf in fpfs.T[..., None]:
            if not isinstance(cut := self.threshold(x, fpf if len(fpf) > 1 else fpf.item()), np.ndarray):
                return None
            false_positive = self.tail(x, cut if len(cut) > 1 else cut[0])[0].mean(axis=1)
            true_positive = (weights * (high <= fpf * curves.ROUNDING)).sum(axis=1) / weights.sum(axis=1)
            found.append(np.broadcast_arrays(false_positive, true_positive))
        return np.transpose(found, (1, 2, 0))

    def as_applied(self, fpf: Array, rates: Array) -> Array:
        """The rates (2, draws) of the threshold for `fpf`, given those that `attained` found, which they are here."""
        return rates

    def _own(self, what: str, values: Any, size: int, *, probability: bool) -> Array | Interval:
        check = self._probabilities if probability else self._finite
        if not isinstance(values, Interval):
            return check(what, values, size)
        estimate = check(what, np.atleast_1d(values.estimate), size)[0]
        low, high = (self._finite(f"limits of {what}", np.atleast_1d(limit), size)[0] for limit in values[1:])
        if (low > high).any():
            raise InvalidEstimate(f"a lower limit of {what} is above its upper limit")
        return Interval(estimate, low, high)

    def _tied(self, what: str, values: Any, size: int) -> tuple[Array, Array]:
        if not isinstance(values, Tied) or values.low is values.high:
            untied = self._probabilities(what, values.low if isinstance(values, Tied) else values, size)
            return untied, untied
        low, high = (self._probabilities(what, end, size) for end in values)
        if low.shape != high.shape or (low > high).any():
            raise InvalidEstimate(f"tied {what} need low <= high, in arrays of one shape")
        return low, high

    def _probabilities(self, what: str, values: Any, size: int) -> Array:
        array = self._array(what, values, size)
        least, most, smallest_sum = curves.extent(array)
        if math.isnan(smallest_sum):
            raise InvalidEstimate(f"{what} hold NaN ({np.isnan(array).sum()} of {array.size})")
        if least < -_SLACK or most > 1 + _SLACK:
            raise InvalidEstimate(f"{what} must lie in [0, 1], but run from {least:.4g} to {most:.4g}")
        return array if least >= 0 and most <= 1 else array.clip(0, 1)

    def _finite(self, what: str, values: Any, size: int) -> Array:
        array = self._array(what, values, size)
        if not all(map(math.isfinite, curves.extent(array))):
            raise InvalidEstimate(f"{what} hold NaN or infinity ({(~np.isfinite(array)).sum()} of {array.size})")
        return array

    def _array(self, what: str, values: Any, size: int) -> Array:
        try:
            array = np.ascontiguousarray(values, dtype=float)
        except (TypeError, ValueError):
            raise InvalidEstimate(f"{what} must be an array of numbers, not a {type(values).__name__}") from None
        if size == 1 and array.ndim == 1 and not self.is_point:  # R drops the axis of a single column
            array = array[:, None]
        if array.ndim > 2 or array.shape[-1] != size or not array.size or (self.is_point and array.size != size):
            expected = f"({size},); draws go in Estimate(draws=...)" if self.is_point else f"(draws, {size})"
            raise InvalidEstimate(f"{what} have shape {array.shape}; expected {expected}")
        return array.reshape(-1, size)
