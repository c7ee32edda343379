"""How far a long task has come: a bar on a terminal, occasional plain lines in a log."""

import multiprocessing
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import TypeVar

from tqdm import tqdm

from simstudy.messages import say

T = TypeVar("T")
_FIRST_LINE, _LONGEST_GAP = 10.0, 300.0  # seconds


class Meter:
    def __init__(self, total: int, unit: str, *, is_passing: bool = False) -> None:
        """A passing bar shows only if the task takes a while, and leaves nothing behind."""
        self._total, self._unit, self.done = total, unit, 0
        watched = sys.stderr.isatty() or "ipykernel" in sys.modules
        passing = {"delay": 2.0, "leave": False} if is_passing else {}
        self._bar = tqdm(total=total, unit=f" {unit}", smoothing=0, dynamic_ncols=True, disable=not watched, **passing)
        self._started, self._next_line = time.monotonic(), _FIRST_LINE

    def advance(self) -> None:
        self.done += 1
        self._bar.update()

    def tick(self) -> None:
        elapsed = time.monotonic() - self._started
        if self._bar.disable and elapsed > self._next_line and 0 < self.done < self._total:
            self._next_line = elapsed + min(elapsed, _LONGEST_GAP)
            spent, left = map(tqdm.format_interval, (elapsed, elapsed * (self._total / self.done - 1)))
            say(f"{self.done:,} of {self._total:,} {self._unit} in {spent}; about {left} left")

    def close(self) -> None:
        self._bar.close()


def with_progress(items: Iterable[T], total: int, unit: str) -> Iterator[T]:
    if multiprocessing.parent_process():  # a worker leaves it to its parent
        yield from items
        return
    with closing(Meter(total, unit, is_passing=True)) as meter:
        for item in items:
            yield item
            meter.advance()
            meter.tick()
