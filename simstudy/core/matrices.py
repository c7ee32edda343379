"""Matrices with a row for each replicate, of which there may be too many for memory."""

import functools
import tempfile
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import IO, Any

import numpy as np

from simstudy.core.samples import Array, Indices, Mask

IN_MEMORY, BLOCK = 2**23, 2**19  # values: 64 MB and 4 MB


class Scratch:
    """Room for matrices: memory at first, and then a temporary file, which goes when they do."""

    def __init__(self) -> None:
        self._room = IN_MEMORY

    @functools.cached_property
    def file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def matrix(self, rows: int, points: int) -> "Matrix":
        """Filled with NaN."""
        if rows * points <= self._room:
            self._room -= rows * points
            return np.full((rows, points), np.nan)
        start = self.file.tell()
        try:
            for done in range(0, rows * points, BLOCK):
                self.file.write(np.full(min(BLOCK, rows * points - done), np.nan).data)
            self.file.flush()
        except OSError as error:
            reason = f"{error.strerror}; set TMPDIR to a folder with room for the fits of one scenario and size"
            raise OSError(error.errno, reason, tempfile.gettempdir()) from None
        return OnDisk(self, start, (rows, points), np.zeros(rows, bool), range(rows))

    def kept(self, values: "Matrix") -> "Matrix":
        matrix = self.matrix(*values.shape)
        matrix[:] = np.asarray(values)
        return matrix


@dataclass(frozen=True, eq=False)
class OnDisk:
    """Indexing chooses rows, or rows and points, and reads nothing. `np.asarray` reads what has been chosen."""

    scratch: Scratch
    start: int  # in bytes
    whole: tuple[int, int]  # the shape of what is stored there
    has_value: Mask  # of each stored row
    rows: range | Indices
    points: tuple[slice, ...] = ()  # applied in turn

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self._at_points(np.empty((0, self.whole[1]))).shape[1]

    def __getitem__(self, chosen: Any) -> "OnDisk":
        if isinstance(chosen, tuple):
            return replace(self[chosen[0]], points=(*self.points, chosen[1]))
        return replace(self, rows=self.rows[chosen] if isinstance(chosen, slice) else _listed(self.rows)[chosen])

    def __setitem__(self, chosen: slice | Indices, values: Array) -> None:
        """Of a matrix as `Scratch` gave it."""
        self._mapped()[chosen], self.has_value[chosen] = values, ~np.isnan(values[:, 0])

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        values, step = np.empty(self.shape), max(BLOCK // self.whole[1], 1)
        for start in range(0, len(self), step):
            values[start : start + step] = self._at_points(self._mapped())[_listed(self.rows[start : start + step])]
        return values

    def __reduce__(self) -> tuple:
        return np.asarray, (np.asarray(self),)

    def _at_points(self, values: Array) -> Array:
        return functools.reduce(lambda each, points: each[:, points], self.points, values)

    def _mapped(self) -> Array:
        """Mapped anew for each block, since what a map has touched counts as memory until it is closed."""
        return np.memmap(self.scratch.file, float, "r+", self.start, self.whole)


Matrix = Array | OnDisk


def _listed(rows: range | Indices) -> Indices:
    return np.arange(rows.start, rows.stop, rows.step) if isinstance(rows, range) else rows


def present(matrix: Matrix) -> Mask:
    """Which replicates have a value."""
    return matrix.has_value[_listed(matrix.rows)] if isinstance(matrix, OnDisk) else ~np.isnan(matrix[:, 0])


def blocks(*matrices: Matrix) -> Iterator[list[Array]]:
    """The same rows of each, a few megabytes at a time."""
    step = max(BLOCK // matrices[0].shape[1], 1)
    for start in range(0, len(matrices[0]), step):
        yield [np.asarray(matrix[start : start + step]) for matrix in matrices]


def each_replicate(function: Callable[..., Any], *matrices: Matrix) -> Array:
    """`function(*matrices)`, where that gives one value, or one short row, for each replicate."""
    return np.concatenate([function(*block) for block in blocks(*matrices)])


def mean_curve(matrix: Matrix) -> Array:
    """The mean over replicates at each point."""
    return sum((block.sum(axis=0) for (block,) in blocks(matrix)), np.zeros(matrix.shape[1])) / len(matrix)


def quantile_curves(matrix: Matrix, levels: list[float]) -> Array:
    """Quantiles over replicates, (levels, points)."""
    step, curves = max(IN_MEMORY // len(matrix), 1), []
    for start in range(0, matrix.shape[1], step):
        curves.append(np.quantile(np.array(matrix[:, start : start + step]), levels, axis=0, overwrite_input=True))
    return np.hstack(curves)
