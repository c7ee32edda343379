"""Worker processes, each with an executor of its own, so that the death of one costs the others nothing."""

import multiprocessing
import os
import re
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import joblib
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from simstudy.engine import lifeline, worker
from simstudy.errors import InputError
from simstudy.study.fitting import Row
from simstudy.study.keys import Task
from simstudy.study.spec import Study

# The number of BLAS threads changes the last bits of results.
_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "BLIS")}
_ONE_THREAD["VECLIB_MAXIMUM_THREADS"] = "1"
_MOST_HELPERS = 8


def worker_count(jobs: int | None) -> int:
    """`jobs`, or else the CPUs that affinity, the container and the scheduler all grant."""
    if jobs is not None:
        if not 1 <= jobs <= 1024:
            raise InputError(f"--jobs cannot be {jobs}: give a number of workers from 1 to 1024")
        return jobs
    granted = (os.environ.get(name, "") for name in ("SLURM_CPUS_PER_TASK", "NSLOTS", "NCPUS", "LSB_DJOB_NUMPROC"))
    return min([joblib.cpu_count(), *(int(count) for count in granted if count.isdigit() and int(count))])


def parallel_map(function: Callable[[Any], Any], items: Sequence[Any], jobs: int | None) -> list[Any]:
    """`map` over worker processes, for plain tasks such as drawing figures."""
    if (count := min(worker_count(jobs), _MOST_HELPERS, len(items))) <= 1:
        return list(map(function, items))
    their_end, ours = multiprocessing.Pipe(duplex=False)
    executor = ProcessPoolExecutor(count, initializer=lifeline.hold, initargs=(their_end,), env=_ONE_THREAD)
    with their_end, ours:
        try:
            return list(executor.map(function, items))
        finally:
            executor.shutdown(wait=True, kill_workers=True)


@dataclass(frozen=True)
class Death:
    """Why a worker stopped, and at which fit of its batch, if at any."""

    place: int | None
    timed_out: bool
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
            env=_ONE_THREAD,
        )

    def submit(self, tasks: list[Task]) -> Future:
        try:
            return self._executor.submit(worker.fit_batch, tasks)
        except BrokenProcessPool as error:
            future: Future = Future()
            future.set_exception(error)
            return future

    def outcome(self, future: Future) -> list[Row] | Death:
        try:
            return future.result()
        except BrokenProcessPool as error:
            notes = os.pread(self._notes, 20_000, 0).replace(b"\0", b" ").decode(errors="replace")
            place, trace = notes[: worker.MARK].strip(), notes[worker.MARK :]
            timed_out = trace.startswith("Timeout")
            code = re.search(r"\{(.*)\}", str(error))
            message = (
                f"no result within time_limit ({self._time_limit:g} s)"
                if timed_out
                else f"the worker process crashed: {code[1] if code else error}"
            )
            return Death(int(place) if place else None, timed_out, message, trace)

    def close(self) -> None:
        self._executor.shutdown(wait=True, kill_workers=True)
        self._lifeline.close()
        self._their_end.close()
        os.close(self._notes)
        with suppress(FileNotFoundError):  # the worker removes it, if it gets that far
            os.unlink(self._notes_path)
