"""Worker processes, each with an executor of its own, so that the death of one costs the others nothing.

Each has one thread, since the number of BLAS threads changes the last bits of results.
"""

import multiprocessing
import os
import re
import signal
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import joblib
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from simstudy.core.threads import ONE_THREAD
from simstudy.engine import lifeline, worker
from simstudy.errors import InputError
from simstudy.study.fitting import Row
from simstudy.study.keys import Task
from simstudy.study.spec import Study

_MOST_HELPERS = 8


def worker_count(jobs: int | None) -> int:
    """`jobs`, or else the CPUs that affinity, the container and the scheduler all grant."""
    if jobs is not None:
        if not 1 <= jobs <= 1024:
            raise InputError(f"--jobs cannot be {jobs}: give a number of workers from 1 to 1024")
        return jobs
    granted = (os.environ.get(name, "") for name in ("SLURM_CPUS_PER_TASK", "NSLOTS", "NCPUS", "LSB_DJOB_NUMPROC"))
    return min([joblib.cpu_count(), *(int(count) for count in granted if count.isdigit() and int(count))])


def parallel_map(function: Callable[[Any], Any], items: Sequence[Any], jobs: int | None) -> Iterator[Any]:
    """`map` over worker processes, for plain tasks such as drawing figures."""
    if (count := min(worker_count(jobs), _MOST_HELPERS, len(items))) <= 1:
        yield from map(function, items)
        return
    their_end, ours = multiprocessing.Pipe(duplex=False)
    executor = ProcessPoolExecutor(count, initializer=lifeline.hold, initargs=(their_end,), env=ONE_THREAD)
    with their_end, ours:
        try:
            yield from executor.map(function, items)
        finally:
            executor.shutdown(wait=True, kill_workers=True)


def in_another_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, env=ONE_THREAD) as executor:
        return executor.submit(function, *arguments).result()


@dataclass(frozen=True)
class Death:
    """Why a worker stopped, and at which fit of its batch, if at any."""

    place: int | None
    timed_out: bool
    killed: bool  # from outside, as for want of memory
    message: str
    traceback: str


class Worker:
    def __init__(self, study: Study) -> None:
        self._time_limit = study.time_limit
        self._notes, self._notes_path = tempfile.mkstemp(prefix="simstudy-")
        self._their_end, self._lifeline = multiprocessing.Pipe(duplex=False)
        self._executor = ProcessPoolExecutor(
            1,
            initializer=worker.start,
            initargs=(study, self._their_end, self._notes_path),
            env=ONE_THREAD,
        )
        self._place: int | None = None
        self._seconds, self._is_overdue, self._timed_out, self._ended = 0.0, False, False, set[int]()

    def submit(self, tasks: list[Task]) -> Future:
        self._place = None
        try:
            return self._executor.submit(worker.fit_batch, tasks)
        except BrokenProcessPool as error:
            future: Future = Future()
            future.set_exception(error)
            return future

    def _noted(self) -> tuple[int | None, int | None, str]:
        """The process's number, the place of the fit under way, and any traceback."""
        notes, field = os.pread(self._notes, 20_000, 0).replace(b"\0", b" ").decode(errors="replace"), worker.FIELD
        pid, place = (int(text) if text.strip() else None for text in (notes[:field], notes[field : 2 * field]))
        return pid, place, notes[2 * field :]

    def supervise(self, seconds: float) -> None:
        """Count these seconds against the fit under way, and end the worker if it is overdue.

        If it has died, end the processes that it started: while they hold its pipes, its death goes unnoticed.
        """
        pid, place, _ = self._noted()
        if place is None or place != self._place:
            self._place, self._seconds, self._is_overdue = place, 0.0, False
        else:
            self._seconds += seconds
        if pid is None or pid in self._ended:
            return
        with suppress(ProcessLookupError):
            if self._is_overdue or _has_exited(pid):
                self._timed_out = self._is_overdue
                self._ended.add(pid)
                os.killpg(pid, signal.SIGKILL)
            elif self._seconds > self._time_limit:
                self._is_overdue = True
                os.kill(pid, worker.WHERE_ARE_YOU)  # it has until the next call to note that

    def outcome(self, future: Future) -> list[Row] | Death:
        try:
            return future.result()
        except BrokenProcessPool as error:
            _, place, trace = self._noted()
            if self._timed_out:
                return Death(place, True, False, f"no result within time_limit ({self._time_limit:g} s)", trace)
            how = code[1] if (code := re.search(r"\{(.*)\}", str(error))) else str(error)
            if how.startswith("SIGKILL"):
                return Death(
                    place, False, True, f"the worker process was killed, perhaps for want of memory: {how}", trace
                )
            return Death(place, False, False, f"the worker process crashed: {how}", trace)

    def close(self) -> None:
        self._executor.shutdown(wait=True, kill_workers=True)
        self._lifeline.close()
        self._their_end.close()
        os.close(self._notes)
        with suppress(FileNotFoundError):  # the lifeline may be quicker
            os.unlink(self._notes_path)


def _has_exited(pid: int) -> bool:
    try:
        return os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None
    except ChildProcessError:
        return True
