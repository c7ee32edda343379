"""Making sure that no worker outlives its parent."""

import os
import signal
import subprocess
from multiprocessing.connection import Connection

_STOPS = signal.SIGINT, signal.SIGTERM


def hold(lifeline: Connection, scratch: str = "") -> None:
    """Leave stopping to the parent, and die when it closes its end of the pipe, or dies itself."""
    os.setpgid(0, 0)
    for number in _STOPS:  # not SIG_IGN, which the processes that an estimator starts would inherit
        signal.signal(number, lambda *_: None)
    os.register_at_fork(after_in_child=lambda: [signal.signal(number, signal.SIG_DFL) for number in _STOPS])
    # This also kills any R that the worker started. A thread could not, while an estimator holds the interpreter.
    subprocess.Popen(
        ["sh", "-c", 'trap "" INT TERM; read _; rm -f -- "$0"; kill -9 0', scratch], stdin=lifeline.fileno()
    )
