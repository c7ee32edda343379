"""Handing fits to workers in short batches, and carrying on when one of them dies."""

import itertools
import signal
import threading
import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing, contextmanager

from simstudy.engine.pool import Death, Worker
from simstudy.errors import InputError
from simstudy.study.fitting import Row
from simstudy.study.keys import Task
from simstudy.study.spec import Study

_LONGEST_BATCH, _TICK, _LONGEST_TICK = 256, 0.2, 0.5
Finished = list[tuple[Task, Row]]


class _Crew:
    """The workers, and the fits that are still to be handed out."""

    def __init__(self, study: Study, tasks: Iterable[Task], jobs: int) -> None:
        self._study, self._jobs, self._fresh = study, jobs, iter(tasks)
        self._returned: deque[Task] = deque()
        self._idle: list[Worker] = []
        self._died_once: set[Task | None] = set()
        self._batch_size, self._supervised_at = 1, time.monotonic()
        self.running: dict[Future, tuple[Worker, list[Task]]] = {}

    def employ(self) -> None:
        while len(self.running) < self._jobs:
            batch = [self._returned.popleft() for _ in range(min(self._batch_size, len(self._returned)))]
            batch += itertools.islice(self._fresh, self._batch_size - len(batch))
            if not batch:
                return
            worker = self._idle.pop() if self._idle else Worker(self._study)
            self.running[worker.submit(batch)] = worker, batch

    def supervise(self) -> None:
        """Time in which this process did not run either, as in a suspended job, is not counted against a fit."""
        if (seconds := time.monotonic() - self._supervised_at) > _TICK / 2:
            self._supervised_at += seconds
            for worker, _ in self.running.values():
                worker.supervise(min(seconds, _LONGEST_TICK))

    def collect(self, future: Future) -> Finished:
        worker, batch = self.running[future]
        outcome = worker.outcome(future)
        del self.running[future]
        if isinstance(outcome, Death):
            worker.close()
            return self._after(outcome, batch)
        self._idle.append(worker)
        self._died_once.discard(None)
        self._returned.extendleft(reversed(batch[len(outcome) :]))
        self._batch_size = min(2 * len(outcome), _LONGEST_BATCH)
        return list(zip(batch, outcome, strict=False))

    def _after(self, death: Death, batch: list[Task]) -> Finished:
        """A fit gets a second try, since the cause may lie outside it, unless it ran out of time."""
        culprit = None if death.place is None else batch[death.place]
        failed = death.timed_out or culprit in self._died_once
        self._died_once.add(culprit)
        if failed and culprit is None:
            raise InputError(f"workers cannot start: {death.message}")
        self._returned.extendleft(task for task in reversed(batch) if not failed or task != culprit)
        row = {"status": "failed", "message": death.message, "traceback": death.traceback, "interrupted": death.killed}
        return [(culprit, row)] if failed and culprit else []

    def close(self) -> None:
        for worker in [*self._idle, *(worker for worker, _ in self.running.values())]:
            worker.close()


@contextmanager
def _stop_signals() -> Iterator[threading.Event]:
    stop = threading.Event()
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def outcomes(study: Study, tasks: Iterable[Task], jobs: int) -> Generator[Finished]:
    """Yield the fits that have finished, several times a second, until all have or SIGINT or SIGTERM comes."""
    with _stop_signals() as stop, closing(_Crew(study, tasks, jobs)) as crew:
        crew.employ()
        while crew.running and not stop.is_set():
            done = wait(crew.running, _TICK, FIRST_COMPLETED).done
            finished = [each for future in done for each in crew.collect(future)]
            if stop.is_set():  # what fails while the job is being stopped may be the signal's doing
                finished = [(task, row) for task, row in finished if row["status"] != "failed"]
            else:
                crew.supervise()
                crew.employ()
            yield finished
