"""How kernels are compiled, and where the machine code is kept."""

import functools
import hashlib
import importlib
import os
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite.binding
import numba
import platformdirs
from numba import types

from simstudy.kernels.memory import keep_freed_blocks
from simstudy.messages import say

_njit: Any = numba.njit  # whose stubs lack these options
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract", "nsz"}, "_nrt": False, "no_cfunc_wrapper": True}
_SOURCES = sorted(Path(__file__).parent.glob("[!_]*.py"))
_KERNELS: list[Callable[[], Any]] = []
_LOADING = threading.Lock()  # chains on threads may all ask for a kernel at once

GENERATOR = types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")
BOOL, FLOAT, INT = types.boolean, types.float64, types.int64


def reads(ndim: int, dtype: Any = FLOAT) -> Any:
    """The type of a C-contiguous array that a kernel only reads."""
    return types.Array(dtype, ndim, "C", readonly=True)


def writes(ndim: int, dtype: Any = FLOAT) -> Any:
    """The type of a C-contiguous array that a kernel fills."""
    return types.Array(dtype, ndim, "C")


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a routine into the kernels that call it. None can allocate, and so none counts references."""
    return _njit(**_OPTIONS, no_cpython_wrapper=True, forceinline=True)(function)


def called(function: Callable[..., Any]) -> Any:
    """Like `inlined`, for a routine so long that a copy in each caller would only slow the compiler."""
    return _njit(**_OPTIONS, no_cpython_wrapper=True)(function)


def kernel(*argument_types: Any) -> Callable[[Callable[..., Any]], Any]:
    """Mark a routine that Python calls. It is loaded from the disk cache when first called.

    One signature a kernel means that no size or option compiles it again, and that processes
    racing to fill the cache write the same files.
    """

    def declare(function: Callable[..., Any]) -> Any:
        @functools.cache
        def compiled() -> Any:
            config: Any = numba.config
            users_folder, config.CACHE_DIR = config.CACHE_DIR, str(_cache_folder())
            try:
                return _njit(argument_types, cache=True, nogil=True, **_OPTIONS)(function)
            finally:
                config.CACHE_DIR = users_folder

        @functools.wraps(function)
        def call(*arguments: Any) -> Any:
            with _LOADING:
                compile_all()
                ready = compiled()
            return ready(*arguments)

        _KERNELS.append(compiled)
        return call

    return declare


@functools.cache
def compile_all() -> None:
    """Get this process ready for kernels, and fill the disk cache unless that has been done."""
    keep_freed_blocks()
    if (done := _cache_folder() / "complete").exists():
        return
    say("Compiling the kernels, once for this version and CPU (half a minute or so) ...")
    for source in _SOURCES:
        importlib.import_module(f"{__package__}.{source.stem}")
    # Most loops here are a few turns long, and unrolled they are slower. Others' code is compiled as usual.
    llvmlite.binding.set_option("simstudy", "-unroll-runtime=false")
    try:
        for compiled in _KERNELS:
            compiled()
    finally:
        llvmlite.binding.set_option("simstudy", "-unroll-runtime=true")
    done.touch()


@functools.cache
def _cache_folder() -> Path:
    """A folder for these sources on this CPU: numba's own key misses an edit to a callee in another file."""
    key = hashlib.sha256(f"{__file__} {sys.version} {numba.__version__}".encode())
    key.update(llvmlite.binding.get_host_cpu_features().flatten().encode())
    for source in _SOURCES:
        key.update(source.read_bytes() + str(source.stat().st_mtime).encode())
    folder = _writable_cache() / key.hexdigest()[:16]
    folder.mkdir(exist_ok=True)
    return folder


def _writable_cache() -> Path:
    preferred = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir()) / "simstudy"
    for folder in preferred, Path(tempfile.gettempdir()) / f"simstudy-{os.getuid()}":
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError:
            continue
        # The cache holds code, so it must be nobody else's.
        if os.access(folder, os.W_OK) and folder.stat().st_uid == os.getuid():
            return folder
    raise OSError(f"cannot write compiled kernels to {preferred}; set NUMBA_CACHE_DIR to a folder of your own")
