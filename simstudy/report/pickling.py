"""Pickling a result whole, with its draws, although an Estimate is made of functions."""

import copyreg
import functools
import importlib.metadata
import io
import pickle
import sys
from typing import Any

import cloudpickle

from simstudy.errors import InputError
from simstudy.plugins.finding import CODE_FOLDERS

_CACHED = type(functools.cache(len))


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, results: type) -> None:
        super().__init__(file)
        self._results = results

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, self._results):  # or it would start another pickle
            return copyreg.__newobj__, (type(value),), vars(value)  # type: ignore[attr-defined]
        if isinstance(value, _CACHED):
            return _cached, (value.__wrapped__, value.cache_parameters()["maxsize"])
        return super().reducer_override(value)


def reduced(result: Any, results: type) -> tuple:
    """For `__reduce__` of any subclass of `results`. The files of estimators and estimands go into the pickle."""
    files = [module for name, module in sys.modules.items() if name.partition(".")[0] in CODE_FOLDERS]
    try:
        for module in files:
            cloudpickle.register_pickle_by_value(module)
        _Pickler(stream := io.BytesIO(), results).dump(result)
    except (TypeError, pickle.PicklingError) as error:
        raise pickle.PicklingError(
            f"the fit holds something, such as a running R, that has no pickle: {error}"
        ) from None
    finally:
        for module in files:
            cloudpickle.unregister_pickle_by_value(module)
    return restored, (stream.getvalue(), _versions())


def restored(content: bytes, versions: str) -> Any:
    if versions != _versions():  # its functions are bytecode, which another Python would misread
        raise InputError(f"this result was pickled under {versions}, and this is {_versions()}; fit it again")
    return pickle.loads(content)


def _versions() -> str:
    return "simstudy {} and Python {}.{}".format(importlib.metadata.version("simstudy"), *sys.version_info)


def _cached(function: Any, size: int | None) -> Any:
    return functools.lru_cache(size)(function)
