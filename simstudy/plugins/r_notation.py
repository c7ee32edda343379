"""Calls in R's notation. Text is sent as code points, so that none of it can be taken for code."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from simstudy.core.samples import Array


class Message:
    """R code and the arrays that it names. Those go in binary, which R reads far faster than it parses."""

    def __init__(self) -> None:
        self._arrays: list[Array] = []

    @property
    def _count(self) -> int:
        return sum(array.size for array in self._arrays)

    def encoded(self, code: str) -> bytes:
        """A line of code, a line with the count of numbers, and the numbers."""
        return f"{code}\n{self._count}\n".encode() + b"".join(array.tobytes("F") for array in self._arrays)

    def literal(self, value: Any) -> str:
        if isinstance(value, np.ndarray | np.generic):
            return self._array(value) if value.ndim else self.literal(value.item())
        if isinstance(value, Mapping):
            return f"structure(list({self.listed(value.values())}),names=as.character({self.literal(list(value))}))"
        if isinstance(value, list | tuple):
            return f"{'list' if _is_mixed(value) else 'c'}({self.listed(value)})"
        if isinstance(value, str):
            return f"intToUtf8(as.integer(c({self.listed(map(ord, value))})))"
        if value is None or isinstance(value, bool):
            return {None: "NULL", True: "TRUE", False: "FALSE"}[value]
        return str(value) if isinstance(value, int) else float(value).hex().replace("inf", "Inf").replace("nan", "NaN")

    def listed(self, values: Any) -> str:
        return ",".join(map(self.literal, values))

    def _array(self, values: Any) -> str:
        if values.dtype.kind in "iuf":
            vector = f"numbers[{self._count}+seq_len({values.size})]"
            self._arrays.append(values.astype(float))
            return f"matrix({vector},{len(values)})" if values.ndim == 2 else vector
        # Levels, of which some may be missing: each is written once.
        places: dict[Any, int] = {}
        codes = np.array([places.setdefault(level, len(places) + 1) for level in values.tolist()])
        levels = ",".join("NA" if level is None else self.literal(level) for level in places)
        return f"c({levels})[{self._array(codes)}]"


def _is_mixed(values: list | tuple) -> bool:
    """Whether c() would flatten them, or turn numbers into text."""
    is_nested = any(each is None or isinstance(each, Mapping | list) for each in values)
    return is_nested or len({isinstance(each, str) for each in values}) > 1
