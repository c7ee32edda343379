"""R's processes: one that has loaded an estimator's file, and a fork of it for each fit.

A fork starts in milliseconds with the file's libraries loaded, and takes whatever its fit has changed to its end.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
import warnings
import weakref
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from simstudy.core.threads import ONE_THREAD
from simstudy.errors import InputError, Killed, NotApplicable
from simstudy.plugins.finding import built_in
from simstudy.plugins.r_notation import Message
from simstudy.plugins.watching import Watch, active_watch, variable_hash
from simstudy.plugins.workspace import absolute

_PROJECT_FILES = ".Rprofile", "renv.lock", "renv/activate.R"
# A process with threads cannot be forked safely. The package cli starts one for its progress bars.
_NO_THREADS = ONE_THREAD | {"CLI_NO_THREAD": "1"}


class RError(InputError):
    """An error that R raised."""


class RWarning(UserWarning):
    """A warning that R gave."""


class Session:
    """Sends runners/caller.R a call, and reads JSON and numbers back. R asks before it opens a file."""

    def __init__(self, requests: IO[bytes], replies: IO[bytes]) -> None:
        self._requests, self._replies, self._watch = requests, replies, active_watch()
        weakref.finalize(self, _close, requests, replies)

    def call(self, function: str, *arguments: Any) -> Any:
        reply = self._exchange(function, *arguments)
        while "opens" in reply:
            if reply["writes"] and self._watch:
                self._watch.written(absolute(reply["opens"]))
            path = reply["opens"] if reply["writes"] else _served(self._watch, Path(reply["opens"]))
            reply = self._exchange("identity", str(path))
        self._note(reply)
        if "error" in reply:
            raise (NotApplicable if reply["not_applicable"] else RError)(reply["error"])
        return reply["value"]

    def _note(self, reply: dict[str, Any]) -> None:
        for message in reply["warnings"]:
            warnings.warn(message, RWarning, stacklevel=1)
        if self._watch:
            self._watch.environment |= {name: variable_hash(name) for name in reply["variables"]}
            self._watch.packages |= dict(f"R:{each}".split(" ") for each in reply["packages"])

    def _exchange(self, function: str, *arguments: Any) -> dict[str, Any]:
        message = Message()
        try:
            self._requests.write(message.encoded(f"{function}({message.listed(arguments)})"))
            self._requests.flush()
        except BrokenPipeError:
            raise self._why_stopped() from None
        if not (line := self._replies.readline()):
            raise self._why_stopped()
        return json.loads(line, object_hook=self._with_numbers)

    def _with_numbers(self, value: dict[str, Any]) -> Any:
        """The arrays follow the line, in the order in which it names them."""
        if not isinstance(value.get("shape"), list):
            return value
        size = 8 * int(np.prod(value["shape"]))
        if len(raw := self._replies.read(size)) < size:
            raise self._why_stopped()
        return np.frombuffer(raw).reshape(value["shape"], order="F").copy()

    def _why_stopped(self) -> Exception:
        raise NotImplementedError


class Rscript(Session):
    """A new process that loads the file."""

    def __init__(self, path: Path, root: Path) -> None:
        if not (program := shutil.which("Rscript")):
            raise InputError(f"{path.name} needs R, but Rscript is not on the PATH; install R (Debian: r-base-core)")
        self._log = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        reader, writer = os.pipe()
        home, variables = _start_in(root)
        self._process = subprocess.Popen(
            [program, str(built_in("runners") / "caller.R"), f"/dev/fd/{writer}"],
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=self._log,
            pass_fds=[writer],
            cwd=home,
            env=variables | _NO_THREADS,
        )
        os.close(writer)
        assert self._process.stdin
        super().__init__(self._process.stdin, os.fdopen(reader, "rb"))
        weakref.finalize(self, _end, self._process, self._log)
        self._owner, self._forks = os.getpid(), weakref.WeakSet[Fork]()
        self.formals = self.call("load_estimator", str(path), str(root))

    @property
    def is_ours(self) -> bool:
        """Whether it still runs, for this Python process and not for one that this was forked from."""
        return self._owner == os.getpid() and self._process.poll() is None

    def fork(self) -> "Fork":
        if not self._forks:
            self._log.truncate(self._log.seek(0))
        with tempfile.TemporaryDirectory() as folder:
            requests, replies = (os.path.join(folder, name) for name in ("requests", "replies"))
            os.mkfifo(requests)
            os.mkfifo(replies)
            # A pipe without a reader could not be opened for writing, so one stands in until R has opened both.
            with _open_to_read(requests):
                fork = Fork(self, open(requests, "wb"), _open_to_read(replies))  # noqa: SIM115
                self.call("fork", requests, replies, not self._forks)
        self._forks.add(fork)
        return fork

    @property
    def bytes_printed(self) -> int:
        return os.fstat(self._log.fileno()).st_size

    def last_words(self, start: int = 0) -> str:
        """The end of what R has printed, or of a crash just the cause, without its long traceback."""
        self._log.seek(start)
        printed = self._log.read().decode(errors="replace")
        return crash[0] if (crash := re.search(r"caught [a-z ]+(?= \*\*\*)", printed)) else printed[-500:]

    def _why_stopped(self) -> Exception:
        kind = Killed if (status := self._process.wait()) in (-signal.SIGKILL, -signal.SIGTERM) else RError
        return kind(f"R stopped with status {status}: {self.last_words()}")


class Fork(Session):
    """A copy of an Rscript, which lives as long as its fit's Estimate."""

    cpu_seconds = 0.0  # of all forks so far. They are R's children, so this process's own count lacks them

    def __init__(self, parent: Rscript, requests: IO[bytes], replies: IO[bytes]) -> None:
        super().__init__(requests, replies)
        self._parent = parent

    def call(self, function: str, *arguments: Any) -> Any:
        self._start = self._parent.bytes_printed  # all forks print to one log, where another may have left a crash
        return super().call(function, *arguments)

    def _note(self, reply: dict[str, Any]) -> None:
        super()._note(reply)
        Fork.cpu_seconds += reply["seconds"]

    def _why_stopped(self) -> Exception:
        """R reports a crash itself, and caller.R a call of quit."""
        words = self._parent.last_words(self._start)
        if words.startswith("caught") or "quit with status" in words:
            return RError(f"R stopped: {words}")
        return Killed(f"R was killed, perhaps for want of memory: {words}")


class Sessions:
    """Gives each fit of a file a session in which no other fit has run."""

    def __init__(self, path: Path, root: Path) -> None:
        self._path, self._root, self._lock = path, root, threading.Lock()
        self.loaded = Rscript(path, root)
        self._can_fork = bool(self.loaded.call("can_fork"))

    def new(self) -> Session:
        if not self._can_fork:
            return Rscript(self._path, self._root)
        with self._lock:
            if not self.loaded.is_ours:
                self.loaded = Rscript(self._path, self._root)
            return self.loaded.fork()


def _start_in(root: Path) -> tuple[Path, dict[str, str]]:
    """R starts in the user's own folder, even for a copy of it, so that its .Rprofile finds renv's library."""
    variables = dict(os.environ)
    if not (watch := active_watch()):
        return root, variables
    for name in _PROJECT_FILES:
        if (served := _served(watch, root / name)).is_file() and name == ".Rprofile":
            variables.setdefault("R_PROFILE_USER", str(served))
    origin = watch.workspace.origin
    return origin if origin and origin.is_dir() else root, variables


def _served(watch: Watch | None, path: Path) -> Path:
    if watch:
        watch.read(path := watch.served(absolute(path)))
    return path


def _open_to_read(pipe: str) -> IO[bytes]:
    """Without waiting for a writer."""
    descriptor = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    os.set_blocking(descriptor, True)
    return os.fdopen(descriptor, "rb")


def _close(*files: Any) -> None:
    for file in files:
        with suppress(BrokenPipeError):
            file.close()


def _end(process: subprocess.Popen, log: IO[bytes]) -> None:
    _close(process.stdin, log)
    try:
        process.wait(5)
    except subprocess.TimeoutExpired:
        process.kill()
