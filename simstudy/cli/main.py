"""Parse the command, and only then load the code that it needs."""

import importlib
import os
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
