"""Random streams keyed by names, so that no order, worker or shard changes a bit of any."""

import hashlib
import json
import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


def generator(*names: str | int) -> np.random.Generator:
    """The stream that belongs to these names and to no others."""
    key = hashlib.sha256(json.dumps(names).encode()).digest()
    return np.random.Generator(np.random.SFC64(int.from_bytes(key)))


def fork(rng: np.random.Generator) -> int:
    """A name for a new stream, which can then be started again for each pass over a fit's draws."""
    return int(rng.integers(2**63))


def generators(rng: np.random.Generator, count: int) -> list[np.random.Generator]:
    """A new stream for each chain."""
    stream = fork(rng)
    return [generator(stream, k) for k in range(count)]


def seed_global_streams(*names: str | int) -> None:
    """For libraries, estimators and steps of `observe` that use a global stream and not `rng`."""
    random.seed(seed := int(generator("global", *names).integers(2**32)))
    np.random.seed(seed)


@contextmanager
def global_streams_from(*names: str | int) -> Iterator[None]:
    """The same for a while, in a process whose streams are the user's."""
    pythons, numpys = random.getstate(), np.random.get_state()
    seed_global_streams(*names)
    try:
        yield
    finally:
        random.setstate(pythons)
        np.random.set_state(numpys)
