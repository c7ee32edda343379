"""Random streams keyed by names, so that no order, worker or shard changes a bit of any."""

import hashlib
import json

import numpy as np


def generator(*names: str | int) -> np.random.Generator:
    """The stream that belongs to these names and to no others."""
    key = hashlib.sha256(json.dumps(names).encode()).digest()
    return np.random.Generator(np.random.SFC64(int.from_bytes(key)))


def fork(rng: np.random.Generator) -> int:
    """A name for a new stream, which can then be started again for each pass over a fit's draws."""
    return int(rng.integers(2**63))
