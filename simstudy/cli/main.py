"""Parse the command, and only then load the code that it needs."""

import gc
import importlib
import os
import signal
import sys
from collections.abc import Sequence

from simstudy.cli.parser import Exit, parse
from simstudy.errors import InputError
from simstudy.messages import say


def main(words: Sequence[str] | None = None) -> int:
    try:
        arguments = parse(sys.argv[1:] if words is None else words)
        command = getattr(importlib.import_module(f"simstudy.cli.{arguments.module}"), f"{arguments.command}_command")
        return command(arguments) or Exit.COMPLETE
    except InputError as error:
        say(f"error: {' '.join(str(error).splitlines())}")
        return Exit.BAD_INPUT
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Exit.ERROR
    except OSError as error:
        say(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        return Exit.ERROR
    except KeyboardInterrupt:
        say("Stopped.")
        return Exit.INCOMPLETE


def program() -> int:
    """`main`, in a process of its own."""
    gc.set_threshold(100_000)  # collecting while the libraries load takes a fifth of a short command's time
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    code = main()
    gc.freeze()
    return code
