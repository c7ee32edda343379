"""What names a fit."""

import shlex
from pathlib import Path
from typing import NamedTuple

CELL = ["scenario", "n_healthy", "n_diseased"]
KEY = [*CELL, "replicate", "estimator"]
FAILURES_SHOWN = 3  # of each estimator, on a terminal


class Cell(NamedTuple):
    """One scenario at one size."""

    scenario: str
    n_healthy: int
    n_diseased: int

    @property
    def size(self) -> str:
        return f"{self.n_healthy}x{self.n_diseased}"


class Key(NamedTuple):
    """One fit. Replicates count from 0."""

    scenario: str
    n_healthy: int
    n_diseased: int
    replicate: int
    estimator: str

    def __str__(self) -> str:
        return f"{self.scenario} {self.n_healthy}x{self.n_diseased} replicate {self.replicate} {self.estimator}"


class Task(NamedTuple):
    """A fit to make, and the labels of the estimands to take from it."""

    key: Key
    estimands: tuple[str, ...]


def replay_command(folder: Path, key: Key) -> str:
    """The command that does one fit again."""
    size = f"{key.n_healthy}x{key.n_diseased}"
    return shlex.join(["simstudy", "replay", str(folder), key.scenario, size, str(key.replicate), key.estimator])


def failure_notice(folder: Path, key: Key, message: str) -> str:
    return f"Failed: {key}: {message}\n  {replay_command(folder, key)}"
