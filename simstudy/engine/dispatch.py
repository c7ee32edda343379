"""Handing fits to workers in short batches, and carrying on when one of them dies."""

import signal
import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager

from simstudy.engine.pool import Death, Worker
from simstudy.errors import InputError
from simstudy.study.fitting import Row
from simstudy.study.spec import Key, Study

_BATCH_SECONDS, _LONGEST_BATCH, _TICK = 0.5, 500, 0.2


class _Queue:
    """Fits to do. A batch is as many as past fits say will take a moment; an untried kind goes alone."""

    def __init__(self, keys: Iterable[Key]) -> None:
        self._fresh = iter(keys)
        self.returned: deque[Key] = deque()
        self._seconds: dict[tuple[object, ...], float] = {}

    def learn(self, key: Key, row: Row) -> None:
        self._seconds[key._replace(replicate=0)] = row["seconds"] or _BATCH_SECONDS

    def batch(self) -> list[Key]:
        keys: list[Key] = []
        seconds = 0.0
        while key := self.returned.popleft() if self.returned else next(self._fresh, None):
            seconds += self._seconds.get(key._replace(replicate=0), _BATCH_SECONDS)
            if keys and (seconds > _BATCH_SECONDS or len(keys) == _LONGEST_BATCH):
                self.returned.appendleft(key)
                break
            keys.append(key)
        return keys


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


def outcomes(study: Study, keys: Iterable[Key], jobs: int) -> Generator[list[tuple[Key, Row]]]:
    """Yield the fits that have finished, several times a second, until all have or SIGINT or SIGTERM comes."""
    queue, died_once = _Queue(keys), set[Key | None]()
    running: dict[Future, tuple[Worker, list[Key]]] = {}
    workers: list[Worker] = []

    def employ(worker: Worker | None) -> None:
        if batch := queue.batch():
            if worker is None:
                workers.append(worker := Worker(study))
            running[worker.submit(batch)] = worker, batch

    def after(death: Death, batch: list[Key]) -> list[tuple[Key, Row]]:
        """A fit gets a second try, since the cause may lie outside it, unless it ran out of time."""
        culprit = None if death.place is None else batch[death.place]
        failed = death.timed_out or culprit in died_once
        died_once.add(culprit)
        if failed and culprit is None:
            raise InputError(f"workers cannot start: {death.message}")
        queue.returned.extend(key for key in batch if not failed or key != culprit)
        row = {"status": "failed", "message": death.message, "traceback": death.traceback, "seconds": None}
        return [(culprit, row)] if failed and culprit else []

    with _stop_signals() as stop:
        try:
            for _ in range(jobs):
                employ(None)
            while running and not stop.is_set():
                finished = []
                for future in wait(running, _TICK, FIRST_COMPLETED).done:
                    worker, batch = running.pop(future)
                    if isinstance(outcome := worker.outcome(future), Death):
                        workers.remove(worker)
                        worker.close()
                        finished += after(outcome, batch)
                        employ(None)
                        continue
                    died_once.discard(None)
                    for key, row in zip(batch, outcome, strict=True):
                        queue.learn(key, row)
                        finished.append((key, row))
                    employ(worker)
                # What fails while the job is being stopped may be the signal's doing.
                yield [(key, row) for key, row in finished if row["status"] != "failed" or not stop.is_set()]
        finally:
            for worker in workers:
                worker.close()
