"""What a run tells the user while it goes: its progress, and its first failures."""

import sys
from collections import Counter
from pathlib import Path

from tqdm import tqdm

from simstudy.messages import say
from simstudy.progress import Meter
from simstudy.study.fitting import Row
from simstudy.study.keys import FAILURES_SHOWN, Key, failure_notice


class Progress(Meter):
    def __init__(self, total: int, folder: Path) -> None:
        super().__init__(total, "fits")
        self._folder, self._counts = folder, Counter[tuple[str, str]]()

    def add(self, key: Key, row: Row) -> None:
        self.advance()
        self._counts[key.estimator, row["status"]] += 1
        if row["status"] != "failed" or (failures := self._counts[key.estimator, "failed"]) > FAILURES_SHOWN:
            return
        with tqdm.external_write_mode(sys.stderr):
            say(failure_notice(self._folder, key, row["message"]))
            if failures == FAILURES_SHOWN:
                if not self._counts[key.estimator, "ok"]:
                    say(f"Every fit of {key.estimator} so far has failed. The run goes on; Ctrl-C stops it.")
                say(f"Further failures of {key.estimator} are stored, and listed in the report.")
