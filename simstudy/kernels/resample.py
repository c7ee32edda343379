"""Random weights for the two bootstraps, and least squares on each resample."""

import numpy as np
from numba import typeof, types
from numpy.typing import NDArray

from simstudy.kernels import linalg
from simstudy.kernels.jit import INT, kernel, reads, writes
from simstudy.kernels.lanes import TILE, aligned_zeros, as_rows, store_within, tile_within
from simstudy.kernels.special import log

Array = NDArray[np.float64]
Indices = NDArray[np.int64]
_AHEAD = 4  # copies of a row written before its count is looked at, which spares a mispredicted branch


def _words(rng: np.random.Generator, count: int) -> NDArray[np.uint32]:
    """Uniform 32-bit integers, the resolution of R's own generator, from a 64-bit stream such as `seeds` makes."""
    return rng.bit_generator.random_raw((count + 1) // 2).view(np.uint32)


def dirichlet_weights(rng: np.random.Generator, draws: int, n: int) -> Array:
    """Dirichlet(1, ..., 1) weights less their normalisation: standard exponentials, (draws, n)."""
    out = np.empty((draws, n))
    _exponentials(_words(rng, out.size), out.reshape(-1))
    return out


@kernel(reads(1, types.uint32), writes(1))
def _exponentials(words: NDArray[np.uint32], out: Array) -> None:
    for i in range(len(out)):
        out[i] = (words[i] + 0.5) * 2.0**-32
    for i in range(0, len(out), TILE):
        store_within(out, (i,), 0.0 - log(tile_within(out, (i,))))


def bootstrap_counts(rng: np.random.Generator, draws: int, order: Indices, bounds: Indices) -> Array:
    """How often each unit is drawn, (draws, n). Stratum k is `order[bounds[k]:bounds[k + 1]]`."""
    out = np.zeros((draws, len(order)))
    _bootstrap_counts(_words(rng, out.size), order, bounds, out)
    return out


@kernel(reads(1, types.uint32), reads(1, INT), reads(1, INT), writes(2))
def _bootstrap_counts(words: NDArray[np.uint32], order: Indices, bounds: Indices, out: Array) -> None:
    for s in range(len(out)):
        for k in range(len(bounds) - 1):
            stratum, own = order[bounds[k] : bounds[k + 1]], words[s * len(order) + bounds[k] :]
            for i in range(len(stratum)):
                out[s, np.uint64(stratum[np.uint64(own[i]) * np.uint64(len(stratum)) >> np.uint64(32)])] += 1


def listed(counts: Array) -> tuple[Indices, Indices]:
    """Counts as lists of rows, (draws, longest or more), and each list's length."""
    sizes = counts.sum(axis=1).astype(np.int64)
    rows = np.zeros((len(counts), sizes.max() + _AHEAD), np.int64)
    _listed(counts, rows)
    return rows, sizes


@kernel(reads(2), writes(2, INT))
def _listed(counts: Array, rows: Indices) -> None:
    for s in range(len(counts)):
        end = 0
        for i in range(counts.shape[1]):
            count = int(counts[s, i])
            for copy in range(_AHEAD):
                rows[s, np.uint64(end + copy)] = i
            for copy in range(_AHEAD, count):
                rows[s, end + copy] = i
            end += count


class LeastSquares:
    """Least squares of y on an (n, Q) design, for many lists of its rows."""

    def __init__(self, design: Array, y: Array) -> None:
        self._rows, self._y, self._size = as_rows(design), np.array(y), design.shape[1]

    def __call__(self, chosen: Indices, sizes: Indices) -> tuple[Array, Array]:
        """Coefficients (draws, Q) and residual sums of squares (draws,), NaN where the design is singular."""
        coefficients, rss = aligned_zeros(len(chosen), self._rows.shape[1]), np.empty(len(chosen))
        systems, diagonal = linalg.systems(1, self._size), np.empty(self._size)
        _least_squares(self._rows, self._y, chosen, sizes, systems, diagonal, coefficients, rss)
        return np.ascontiguousarray(coefficients[:, : self._size]), rss


@kernel(reads(2), reads(1), reads(2, INT), reads(1, INT), typeof(linalg.systems(1, 1)), writes(1), writes(2), writes(1))
def _least_squares(
    rows: Array,
    y: Array,
    chosen: Indices,
    sizes: Indices,
    systems: linalg.Systems,
    diagonal: Array,
    coefficients: Array,
    rss: Array,
) -> None:
    size, gram = len(diagonal), systems.matrices[0]
    for s in range(len(chosen)):
        beta = coefficients[s : s + 1]
        squares = linalg.normal_equations(gram, beta[0], rows, y, chosen[s, : sizes[s]], size)
        for j in range(size):
            diagonal[j] = gram[j, j]
        linalg.factorise(systems, np.int64(1), size)
        linalg.solve_transposed(systems, beta, size)
        rss[s] = max(squares - linalg.dot(beta[0], beta[0]), 0.0)
        linalg.solve(systems, beta, size)
        for j in range(size):
            if not diagonal[j] * systems.reciprocals[0, j] ** 2 < 1e11:
                rss[s] = np.nan
