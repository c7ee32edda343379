"""Writing files so that a reader sees all of one or none of it."""

import filecmp
import os
import re
import socket
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from simstudy.errors import InputError

STUDY_FILE = "study.yaml"  # by which a results folder is known


@contextmanager
def _beside(path: Path) -> Iterator[Path]:
    """A hidden name to write under, before renaming."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{socket.gethostname()}.{os.getpid()}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield partial
    except OSError as error:
        raise OSError(error.errno, f"{error.strerror}; what was saved before is intact", str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def replaced_file(path: Path) -> Iterator[BinaryIO]:
    """A file to write in pieces, which then becomes `path`."""
    with _beside(path) as partial:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)


def write_atomically(path: Path, content: bytes | memoryview) -> None:
    with replaced_file(path) as file:
        file.write(content)


@contextmanager
def new_file(path: Path) -> Iterator[str]:
    """A name to write under. The file then becomes `path`, unless that exists and holds something else."""
    with _beside(path) as partial:
        yield str(partial)
        if path.exists() and not filecmp.cmp(partial, path, shallow=False):
            raise InputError(f"{path} exists already; choose another name")
        partial.replace(path)


def as_text_cell(cell: Any) -> Any:
    """For a CSV file: text that a spreadsheet would run as a formula starts with an apostrophe."""
    return f"'{cell}" if isinstance(cell, str) and re.match(r"[=+@\t\r]|-(?![\d.e (),-]*$)", cell) else cell


def remove_abandoned(folder: Path) -> None:
    """Remove what killed processes of this machine left half written."""
    for partial in folder.glob(f".{socket.gethostname()}.*.partial"):
        try:
            os.kill(int(partial.name.split(".")[-3]), 0)
        except ProcessLookupError:
            partial.unlink(missing_ok=True)
        except PermissionError:
            continue
