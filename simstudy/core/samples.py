"""The data that an estimator sees."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.errors import InputError

Array = NDArray[np.float64]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]


class Covariates(dict[str, NDArray[Any]]):
    """Columns by name, of `size` rows each."""

    def __init__(self, columns: Mapping[str, Any], size: int | None = None) -> None:
        super().__init__({name: np.asarray(column) for name, column in columns.items()})
        self.size = len(next(iter(self.values()), [0])) if size is None else size

    __hash__ = object.__hash__  # type: ignore[assignment]

    def take(self, rows: Indices) -> "Covariates":
        return Covariates({name: column[rows] for name, column in self.items()}, len(rows))


# For a function of Covariates, since each batch of draws asks about the same ones again.
cached_by_covariates = functools.lru_cache(maxsize=8)


def is_missing(column: NDArray[Any]) -> Mask:
    """NaN among numbers, and None among the levels of a factor."""
    return (column != column) | (np.equal(column, np.array(None)) if column.dtype == object else False)


def with_missing(column: NDArray[Any], rows: Mask, is_factor: bool) -> NDArray[Any]:
    return np.where(rows, np.array(None if is_factor else np.nan), column) if rows.any() else column


@dataclass(frozen=True)
class Sample:
    """One group. A higher marker means diseased."""

    y: Array
    x: Covariates
    factors: tuple[str, ...] = ()  # the columns that hold levels, `by` among them
    by: str | None = None  # the factor that interacts with the other covariates
    cluster: Indices | None = None  # codes that the two groups share

    def __post_init__(self) -> None:
        object.__setattr__(self, "y", np.ascontiguousarray(self.y, dtype=float))
        object.__setattr__(self, "x", Covariates(self.x, len(self.y)))

    def __len__(self) -> int:
        return len(self.y)

    @property
    def continuous(self) -> tuple[str, ...]:
        return tuple(name for name in self.x if name not in self.factors)

    @property
    def complete(self) -> Mask:
        """The rows in which neither the marker nor a covariate is missing."""
        return ~np.any([is_missing(column) for column in (self.y, *self.x.values())], axis=0)

    def take(self, rows: Indices) -> "Sample":
        cluster = None if self.cluster is None else self.cluster[rows]
        return replace(self, y=self.y[rows], x=self.x.take(rows), cluster=cluster)

    def copy(self) -> "Sample":
        return self.take(np.arange(len(self)))


class Levels:
    """The levels that a factor has among the healthy, sorted without regard to case. The first is the reference."""

    def __init__(self, healthy: Sample, name: str) -> None:
        self.name, self._searchable = name, np.unique(healthy.x[name][~is_missing(healthy.x[name])])
        keys = [level.casefold() if isinstance(level, str) else level for level in self._searchable.tolist()]
        order = np.argsort(keys, kind="stable")
        self.values, self._codes = self._searchable[order], np.argsort(order)

    def __len__(self) -> int:
        return len(self.values)

    def codes(self, x: Covariates) -> Indices:
        column = x[self.name]
        codes = self._codes[np.searchsorted(self._searchable, column).clip(max=len(self) - 1)]
        if (absent := self.values[codes] != column).any():
            raise InputError(f"no healthy subject has {self.name} = {column[absent].tolist()[0]!r}")
        return codes


class Cells:
    """The combinations of some columns' values that occur among the healthy."""

    def __init__(self, healthy: Sample, names: tuple[str, ...]) -> None:
        self._levels = [Levels(healthy, name) for name in names]
        if math.prod(map(len, self._levels)) > 2**62:
            raise InputError(f"{', '.join(names)} have too many combinations of levels")
        self._keys = np.unique(self._key(healthy.x))
        self.codes = cached_by_covariates(self._codes)

    def __len__(self) -> int:
        return len(self._keys)

    def _key(self, x: Covariates) -> Indices:
        key = np.zeros(x.size, np.int64)
        for levels in self._levels:
            key = key * len(levels) + levels.codes(x)
        return key

    def _codes(self, x: Covariates) -> Indices:
        key = self._key(x)
        codes = np.searchsorted(self._keys, key).clip(max=len(self) - 1)
        if len(absent := np.flatnonzero(self._keys[codes] != key)):
            cell = (f"{levels.name} = {x[levels.name][absent].tolist()[0]!r}" for levels in self._levels)
            raise InputError(f"no healthy subject has {' and '.join(cell)}")
        return codes


def grouped(codes: Indices, within: Array | None = None) -> tuple[Indices, Indices]:
    """An order that puts equal codes together, sorted by `within`, and where each group starts and ends."""
    order = np.argsort(codes, kind="stable") if within is None else np.lexsort([within, codes])
    return order, np.concatenate([[0], np.flatnonzero(np.diff(codes[order])) + 1, [len(codes)]])
