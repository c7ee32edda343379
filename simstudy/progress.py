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
_SECONDS_FOR_A_PACE, _DONE_FOR_A_PACE = 5.0, 10
_BAR = "{percentage:3.0f}%|{bar}| {n:,} of {total:,} {unit} in {elapsed}{desc}"


class Meter:
    def __init__(self, total: int, unit: str, *, is_passing: bool = False) -> None:
        """A passing bar shows only if the task takes a while, and leaves nothing behind."""
        self._total, self._unit, self.done = total, unit, 0
        watched = sys.stderr.isatty() or "ipykernel" in sys.modules
        passing = {"delay": 2.0, "leave": False} if is_passing else {}
        self._bar = tqdm(total=total, unit=unit, bar_format=_BAR, dynamic_ncols=True, disable=not watched, **passing)
        self._started = self._first_done = time.monotonic()
        self._next_line = _FIRST_LINE

    def advance(self) -> None:
        if not self.done:
            self._first_done = time.monotonic()
        self.done += 1
        self._bar.update()

    def time_left(self) -> str:
        """At the pace since the first was done, since starting the workers is no guide. Empty until there is a pace."""
        seconds = time.monotonic() - self._first_done
        if seconds < _SECONDS_FOR_A_PACE or not _DONE_FOR_A_PACE < self.done < self._total:
            return ""
        return f"; about {tqdm.format_interval(seconds / (self.done - 1) * (self._total - self.done))} left"

    def tick(self) -> None:
        elapsed = time.monotonic() - self._started
        if not self._bar.disable:
            self._bar.set_description_str(self.time_left(), refresh=False)
        elif elapsed > self._next_line and 0 < self.done < self._total:
            self._next_line = elapsed + min(elapsed, _LONGEST_GAP)
            say(f"{self.done:,} of {self._total:,} {self._unit} in {tqdm.format_interval(elapsed)}{self.time_left()}")

    def close(self) -> None:
        self._bar.set_description_str("", refresh=False)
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
