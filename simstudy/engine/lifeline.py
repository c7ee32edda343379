"""Making sure that no worker outlives its parent."""

import os
import signal
import subprocess
from multiprocessing.connection import Connection


def hold(lifeline: Connection) -> None:
    """Leave stopping to the parent, and die when it closes its end of the pipe, or dies itself."""
    os.setpgid(0, 0)
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, signal.SIG_IGN)
    # This also kills any R that the worker started. A thread could not, while an estimator holds the interpreter.
    subprocess.Popen(["sh", "-c", "read _; kill -9 0"], stdin=lifeline.fileno())
