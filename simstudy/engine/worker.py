"""What runs inside a worker process."""

import faulthandler
import os
import signal
import subprocess
from multiprocessing.connection import Connection

from simstudy.study.fitting import Fitter, Row
from simstudy.study.spec import Key, Study

MARK = 16  # the notes start with this many bytes for the place in its batch of the fit under way
_study: Study
_notes: int
_fitter: Fitter | None = None


def start(study: Study, lifeline: Connection, notes: str) -> None:
    """Leave stopping to the parent, and make sure of dying with it."""
    global _study, _notes
    os.setpgid(0, 0)
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, signal.SIG_IGN)
    # When the parent closes its end of the pipe, or dies, this kills the worker and any R that it started.
    # A thread could not, while an estimator hangs holding the interpreter.
    subprocess.Popen(["sh", "-c", "read _; kill -9 0"], stdin=lifeline.fileno())
    _study, _notes = study, os.open(notes, os.O_WRONLY)
    os.unlink(notes)
    os.lseek(_notes, MARK, os.SEEK_SET)
    faulthandler.enable(_notes, all_threads=False)


def fit_batch(keys: list[Key]) -> list[Row]:
    global _fitter
    _fitter = _fitter or Fitter(_study)
    rows = []
    for place, key in enumerate(keys):
        os.pwrite(_notes, str(place).encode().ljust(MARK), 0)
        faulthandler.dump_traceback_later(_study.time_limit, exit=True, file=_notes)
        rows.append(_fitter.outcome(key))
    faulthandler.cancel_dump_traceback_later()
    os.pwrite(_notes, b" " * MARK, 0)
    return rows
