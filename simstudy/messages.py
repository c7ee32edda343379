"""Progress and warnings. They go to standard error, which leaves standard output to results."""

import sys


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def printable(text: str) -> str:
    """With escapes for what UTF-8 cannot hold, such as the undecodable bytes of a file's name."""
    return text.encode(errors="backslashreplace").decode()
