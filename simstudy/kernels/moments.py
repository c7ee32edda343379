"""The mean and standard deviation of draws, in one pass. NumPy's several passes would add a tenth to a quick fit."""

import math

import numpy as np
from numpy.typing import NDArray

from simstudy.kernels.jit import kernel, reads, writes
from simstudy.kernels.lanes import TILE, positions, tile_of, tile_within, total, where

Array = NDArray[np.float64]


def mean_and_sd(draws: Array) -> Array:
    """Of each row, (2, rows). The sd divides by n - 1, and is NaN for a single draw."""
    out = np.empty((2, len(draws)))
    _mean_and_sd(draws, out)
    return out


@kernel(reads(2), writes(2))
def _mean_and_sd(draws: Array, out: Array) -> None:
    count = draws.shape[1]
    for k in range(len(draws)):
        first, sums, squares = draws[k, 0], tile_of(0.0), tile_of(0.0)  # about the first draw, so that little cancels
        for j in range(0, count, TILE):
            gap = tile_within(draws, (k, j)) - first
            gap = where(positions(gap) < count - j, gap, 0.0)
            sums += gap
            squares += gap * gap
        out[0, k] = first + total(sums) / count
        out[1, k] = math.sqrt(max(total(squares) - total(sums) ** 2 / count, 0.0) / (count - 1))
