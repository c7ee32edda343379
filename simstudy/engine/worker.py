"""What runs inside a worker process."""

import faulthandler
import os
import signal
import time
from multiprocessing.connection import Connection

from simstudy.engine.lifeline import hold
from simstudy.study.fitting import Fitter, Row
from simstudy.study.keys import Task
from simstudy.study.spec import Study

# The notes start with two fields this wide: the process's number, and the place in its batch of the fit under way.
# Any traceback follows.
FIELD = 16
WHERE_ARE_YOU = signal.SIGUSR1
_BATCH_SECONDS = 0.5
_study: Study
_notes: int
_fitter: Fitter | None = None


def start(study: Study, lifeline: Connection, notes: str) -> None:
    """This runs again in any process that replaces a worker whose memory has grown."""
    global _study, _notes
    hold(lifeline, notes)
    _study, _notes = study, os.open(notes, os.O_WRONLY)
    os.write(_notes, str(os.getpid()).encode().ljust(2 * FIELD))
    faulthandler.enable(_notes, all_threads=False)
    faulthandler.register(WHERE_ARE_YOU, _notes, all_threads=False)


def fit_batch(tasks: list[Task]) -> list[Row]:
    """Rows for the first tasks: as many as take a moment, so that finished fits never wait long to be saved."""
    global _fitter
    _fitter = _fitter or Fitter(_study)
    rows, deadline = list[Row](), time.monotonic() + _BATCH_SECONDS
    for place, task in enumerate(tasks):
        if rows and time.monotonic() > deadline:
            break
        os.pwrite(_notes, str(place).encode().ljust(FIELD), FIELD)
        rows.append(_fitter.outcome(task))
    os.pwrite(_notes, b" " * FIELD, FIELD)
    return rows
