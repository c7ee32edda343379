"""What a run tells the user while it goes: a bar on a terminal, occasional plain lines in a log."""

import sys
import time
from collections import Counter
from pathlib import Path

from tqdm import tqdm

from simstudy.messages import say
from simstudy.study.fitting import Row
from simstudy.study.keys import FAILURES_SHOWN, Key, failure_notice

_FIRST_LINE, _LONGEST_GAP = 10.0, 300.0  # seconds


class Progress:
    def __init__(self, total: int, folder: Path) -> None:
        self._total, self._folder, self.done = total, folder, 0
        self._counts: Counter[tuple[str, str]] = Counter()
        watched = sys.stderr.isatty() or "ipykernel" in sys.modules
        self._bar = tqdm(total=total, unit=" fits", smoothing=0, dynamic_ncols=True, disable=not watched)
        self._started, self._next_line = time.monotonic(), _FIRST_LINE

    def add(self, key: Key, row: Row) -> None:
        self.done += 1
        self._bar.update()
        self._counts[key.estimator, row["status"]] += 1
        if row["status"] != "failed" or (failures := self._counts[key.estimator, "failed"]) > FAILURES_SHOWN:
            return
        with tqdm.external_write_mode(sys.stderr):
            say(failure_notice(self._folder, key, row["message"]))
            if failures == FAILURES_SHOWN:
                if not self._counts[key.estimator, "ok"]:
                    say(f"Every fit of {key.estimator} so far has failed. The run goes on; Ctrl-C stops it.")
                say(f"Further failures of {key.estimator} are stored, and listed in the report.")

    def tick(self) -> None:
        elapsed = time.monotonic() - self._started
        if self._bar.disable and elapsed > self._next_line and self.done:
            self._next_line = elapsed + min(elapsed, _LONGEST_GAP)
            left = tqdm.format_interval(elapsed * (self._total / self.done - 1))
            say(f"{self.done:,} of {self._total:,} fits in {tqdm.format_interval(elapsed)}; about {left} left")

    def close(self) -> None:
        self._bar.close()
