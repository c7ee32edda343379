"""Progress and warnings. They go to standard error, which leaves standard output to results."""

import sys


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
