"""Threads: running chains side by side, whose kernels release the interpreter, and keeping libraries to one."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

# The environment of a process whose numerical libraries start no threads.
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "BLIS")}
ONE_THREAD["VECLIB_MAXIMUM_THREADS"] = "1"


def on_threads(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`map` over the cores, unless OMP_NUM_THREADS is 1, as it is in a study's workers."""
    if len(items) == 1 or os.environ.get("OMP_NUM_THREADS") == "1":
        return list(map(function, items))
    with ThreadPoolExecutor(min(len(items), os.cpu_count() or 1)) as pool:
        return list(pool.map(function, items))
