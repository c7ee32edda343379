"""What runs inside a worker process."""

import faulthandler
import os
import time
from multiprocessing.connection import Connection

from simstudy.engine.lifeline import hold
from simstudy.study.fitting import Fitter, Row
from simstudy.study.keys import Task
from simstudy.study.spec import Study

MARK = 16  # the notes start with this many bytes for the place in its batch of the fit under way
_BATCH_SECONDS = 0.5
_study: Study
_notes: int
_fitter: Fitter | None = None


def start(study: Study, lifeline: Connection, notes: str) -> None:
    global _study, _notes
    hold(lifeline)
    _study, _notes = study, os.open(notes, os.O_WRONLY)
    os.unlink(notes)
    os.lseek(_notes, MARK, os.SEEK_SET)
    faulthandler.enable(_notes, all_threads=False)


def fit_batch(tasks: list[Task]) -> list[Row]:
    """Rows for the first tasks: as many as take a moment, so that finished fits never wait long to be saved."""
    global _fitter
    _fitter = _fitter or Fitter(_study)
    rows, deadline = list[Row](), time.monotonic() + _BATCH_SECONDS
    for place, task in enumerate(tasks):
        if rows and time.monotonic() > deadline:
            break
        os.pwrite(_notes, str(place).encode().ljust(MARK), 0)
        faulthandler.dump_traceback_later(_study.time_limit, exit=True, file=_notes)
        rows.append(_fitter.outcome(task))
    faulthandler.cancel_dump_traceback_later()
    os.pwrite(_notes, b" " * MARK, 0)
    return rows
