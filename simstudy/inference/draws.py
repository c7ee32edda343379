"""Draws come in batches, from a stream that can be started again, so that draws x subjects are never in memory."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from simstudy.core import seeds
from simstudy.core.estimate import Estimate
from simstudy.errors import InputError

_MOST_REDRAWN = 50  # for each draw kept


def batch_size(*subjects: int) -> int:
    """How many draws to handle at once, so that an array of draws x subjects stays in the CPU's cache."""
    return min(max(2**16 // max(subjects), 1), 512)


def in_batches(
    count: int, size: int, rng: np.random.Generator, make: Callable[[np.random.Generator, range], Iterable[Estimate]]
) -> Callable[[], Iterator[Estimate]]:
    """`count` draws for `Estimate.draws`, the same ones at each call.

    `make` gets a generator and the numbers of up to `size` draws. It yields them as Estimates, each with a row of
    `weights` for each of its draws, or else as single draws. Any that it leaves out are asked for again.
    """
    return _Batches(count, size, seeds.fork(rng), make)


@dataclass(frozen=True)
class _Batches:
    count: int
    size: int
    stream: int
    make: Callable[[np.random.Generator, range], Iterable[Estimate]]

    def __call__(self) -> Iterator[Estimate]:
        rng, kept, tried = seeds.generator(self.stream), 0, 0
        while kept < self.count:
            if tried > _MOST_REDRAWN * (kept + 20):
                raise InputError("too few healthy subjects to resample: nearly every resample loses a level or term")
            wanted = range(kept, min(kept + self.size, self.count))
            tried += len(wanted)
            for batch in self.make(rng, wanted):
                kept += 1 if batch.weights is None else len(np.atleast_2d(batch.weights))
                yield batch
