"""Writing files so that a reader sees all of one or none of it."""

import os
import socket
import uuid
from pathlib import Path


def write_atomically(path: Path, content: bytes | memoryview) -> None:
    """Write beside `path` under a hidden name, and then rename."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{socket.gethostname()}.{os.getpid()}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, f"{error.strerror}; what was saved before is intact", str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def remove_abandoned(folder: Path) -> None:
    """Remove what killed processes of this machine left half written."""
    for partial in folder.glob(f".{socket.gethostname()}.*.partial"):
        try:
            os.kill(int(partial.name.split(".")[-3]), 0)
        except ProcessLookupError:
            partial.unlink(missing_ok=True)
        except PermissionError:
            continue
