"""Giving each draw of the healthy model a draw of the diseased model. The two are independent, so any will do."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from simstudy.core.batch import Batch
from simstudy.core.estimate import Estimate, Tied
from simstudy.core.model import NotProvided
from simstudy.core.samples import Array, Covariates, Sample


class _Piece(NamedTuple):
    batch: Batch  # of the diseased model
    own: slice  # those of its draws that are used
    among: slice  # where they stand among the healthy model's


class DiseasedDraws:
    """Hands out the diseased model's draws in turn. Their batches need not be as large as the healthy model's."""

    def __init__(self, of_diseased: Callable[[], Estimate], diseased: Sample) -> None:
        self._batches = _without_end(of_diseased, diseased)
        self._current: Batch | None = None
        self._used = 0

    def paired_with(self, healthy: Batch) -> Batch:
        pieces, filled = [], 0
        while filled < healthy.count:
            if self._current is None or self._used == self._current.count:
                self._current, self._used = next(self._batches, None), 0
            if self._current is None:
                raise NotProvided("the estimator gives no draws of the diseased model")
            count = min(healthy.count - filled, self._current.count - self._used)
            pieces.append(_Piece(self._current, slice(self._used, self._used + count), slice(filled, filled + count)))
            self._used, filled = self._used + count, filled + count
        if pieces[0].batch.count == healthy.count and len(pieces) == 1:
            return pieces[0].batch
        first, joined = pieces[0].batch.estimate, _Joined(pieces)
        estimate = Estimate(
            tail=first.tail and joined.tail,
            threshold=first.threshold and joined.threshold,
            density=first.density and joined.density,
        )
        return Batch(estimate, healthy.diseased)


def _without_end(of_diseased: Callable[[], Estimate], diseased: Sample) -> Iterator[Batch]:
    """Its batches, from the start again if the healthy model has more draws."""
    estimate, any_draws = of_diseased(), True
    while any_draws:
        any_draws = False
        for each in estimate.batches():
            any_draws = True
            yield Batch(each, diseased)


@dataclass(frozen=True)
class _Joined:
    pieces: list[_Piece]

    def tail(self, x: Covariates, y: Array) -> Tied:
        return Tied(*self._joined(Batch.tail, x, y))

    def threshold(self, x: Covariates, fpf: Any) -> Array:
        return self._joined(Batch.threshold, x, fpf)

    def density(self, x: Covariates, y: Array) -> Array:
        return self._joined(Batch.density, x, y)

    def _joined(self, part: Callable[..., Any], x: Covariates, given: Any) -> Array:
        """`given` is for all the draws, or has a row for each. A batch's unused draws get a copy of the first row."""
        found = []
        for batch, own, among in self.pieces:
            theirs = given
            if np.ndim(given) == 2:
                theirs = given[:1].repeat(batch.count, axis=0)
                theirs[own] = given[among]
                theirs = theirs.squeeze(axis=0) if batch.count == 1 else theirs
            found.append(np.asarray(part(batch, x, theirs))[..., own, :])
        return np.concatenate(found, axis=-2)
