"""The point estimate that a user would apply, for an estimator that gives some of its parts only in draws."""

from collections.abc import Callable
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from simstudy.core.batch import Batch
from simstudy.core.estimate import Estimate, Interval
from simstudy.core.samples import Array, Covariates, Sample


class MeanBatch(Batch):
    """Each part is the point estimate's own if it has one, and otherwise its mean over the draws."""

    def __init__(self, estimate: Estimate, diseased: Sample) -> None:
        super().__init__(estimate, diseased, point=True)
        self._point = Batch(estimate, diseased, point=True)

    @property
    def count(self) -> int:
        return 1

    @property
    def has_tail(self) -> bool:
        return self._point.has_tail or next(iter(self.estimate.batches()), self.estimate).tail is not None

    @cached_property
    def has_ties(self) -> bool:
        if self._point.has_tail:
            return self._point.has_ties
        return any(Batch(each, self.diseased).has_ties for each in islice(self.estimate.batches(), 1))

    def tail(self, x: Covariates, y: Array) -> tuple[Array, Array]:
        above, from_tie = self._own_or_mean(lambda batch: batch.tail(x, y) if batch.has_tail else None)
        return above, from_tie

    def density(self, x: Covariates, y: Array) -> Array | None:
        return self._own_or_mean(lambda batch: batch.density(x, y))

    def curve(self, fpf: Array) -> Array | Interval | None:
        return self._own_or_mean(lambda batch: batch.curve(fpf))

    def area(self, limit: float) -> Array | Interval | None:
        return self._own_or_mean(lambda batch: batch.area(limit))

    def threshold(self, x: Covariates, fpf: float | Array) -> Array | Interval | None:
        return self._own_or_mean(lambda batch: batch.threshold(x, fpf))

    def attained(self, fpfs: Array) -> Array | None:
        return self._own_or_mean(lambda batch: batch.attained(fpfs)) if self.has_ties else None

    def as_applied(self, fpf: Array, rates: Array) -> Array:
        """The draws' mean rates mix their several cuts. These are of the one that is reported."""
        if self._point.has_tail:
            return rates
        (cut,) = np.asarray(self.threshold(self.diseased.x, fpf.item()))
        return np.array([[self.tail(self.diseased.x, cut)[0].mean()], [np.mean(self.diseased.y > cut)]])

    def _own_or_mean(self, part: Callable[[Batch], Any]) -> Any:
        if (own := part(self._point)) is not None:
            return own
        total, count = np.zeros(()), 0
        for each in self.estimate.batches():
            if (values := part(Batch(each, self.diseased))) is None:
                return None
            total, count = total + np.sum(values, axis=-2, keepdims=True), count + np.shape(values)[-2]
        return total / count if count else None


class MedianCutBatch(MeanBatch):
    """For a tied marker, whose mean threshold would be no cut."""

    def threshold(self, x: Covariates, fpf: float | Array) -> Array | Interval | None:
        if self.estimate.threshold is not None:
            return super().threshold(x, fpf)
        cuts: list[Any] = [Batch(each, self.diseased).threshold(x, fpf) for each in self.estimate.batches()]
        return (
            np.quantile(np.concatenate(cuts), [0.5], axis=0, method="lower") if cuts and cuts[0] is not None else None
        )
