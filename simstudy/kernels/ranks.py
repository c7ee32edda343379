"""Empirical distributions, one a draw: their upper tails and quantiles."""

import numpy as np
from numpy.typing import NDArray

from simstudy.kernels.jit import FLOAT, INT, inlined, kernel, reads, writes

Array = NDArray[np.float64]
Indices = NDArray[np.int64]


@inlined
def _count_up_to(sample: Array, values: Array, shift: float, counts: Indices) -> None:
    """How much of the ordered sample is <= each value + shift.

    The bisections advance together and without branches, so that none waits for another or is mispredicted.
    """
    for j in range(len(values)):
        counts[j] = 0
    length = len(sample)
    while length:
        half = max(length >> 1, 1)
        for j in range(len(values)):
            counts[j] += half * (sample[np.uint64(counts[j] + half - 1)] <= values[j] + shift)
        length -= half


def upper_tails(ordered: Array, sizes: Indices, values: Array, tolerance: float) -> tuple[Array, Array]:
    """Pr(Y > value) and Pr(Y >= value), where draw s of Y is `ordered[s, :sizes[s]]`. All are (draws, m).

    Values within `tolerance` tie. Without ties the two results are one array.
    """
    low, high = np.empty(values.shape), np.empty(values.shape)
    tied = _upper_tails(ordered, sizes, values, tolerance, np.empty(values.shape[1], np.int64), low, high)
    return low, high if tied else low


@kernel(reads(2), reads(1, INT), reads(2), FLOAT, writes(1, INT), writes(2), writes(2))
def _upper_tails(
    ordered: Array, sizes: Indices, values: Array, tolerance: float, counts: Indices, low: Array, high: Array
) -> bool:
    any_tied = False
    for s in range(len(values)):
        sample, n, tied = ordered[s, : sizes[s]], sizes[s], False
        _count_up_to(sample, values[s], tolerance, counts)
        for j in range(len(counts)):
            low[s, j] = high[s, j] = (n - counts[j]) / n
            tied |= abs(sample[np.uint64(max(counts[j] - 1, 0))] - values[s, j]) <= tolerance
        if tied:
            any_tied = True
            _count_up_to(sample, values[s], -tolerance, counts)
            for j in range(len(counts)):
                high[s, j] = (n - counts[j]) / n
    return any_tied


def shares_from(weights: Array, order: Indices, bounds: Indices) -> Array:
    """The share of its stratum's weight at or after each position of `order`, (draws, n + 1); the last is 0."""
    out = np.empty((len(weights), len(order) + 1))
    _shares_from(weights, order, bounds, out)
    return out


@kernel(reads(2), reads(1, INT), reads(1, INT), writes(2))
def _shares_from(weights: Array, order: Indices, bounds: Indices, out: Array) -> None:
    for s in range(len(weights)):
        out[s, -1] = 0.0
        for k in range(len(bounds) - 1):
            running, part = 0.0, out[s, bounds[k] : bounds[k + 1]]
            for position in range(bounds[k + 1] - 1, bounds[k] - 1, -1):
                running += weights[s, np.uint64(order[np.uint64(position)])]
                out[s, np.uint64(position)] = running
            scale = 1 / running
            for i in range(len(part)):
                part[i] = min(part[i] * scale, 1.0)


def sorted_residuals(y: Array, fitted: Array, chosen: Indices, sizes: Indices) -> Array:
    """y - fitted[s] at the rows `chosen[s, :sizes[s]]`, in order and padded with infinity."""
    out = np.empty((len(chosen), sizes.max()))
    _residuals(y, fitted, chosen, sizes, out)
    out.sort(axis=1)
    return out


@kernel(reads(1), reads(2), reads(2, INT), reads(1, INT), writes(2))
def _residuals(y: Array, fitted: Array, chosen: Indices, sizes: Indices, out: Array) -> None:
    for s in range(len(out)):
        for k in range(out.shape[1]):
            i = np.uint64(chosen[s, k])
            out[s, k] = y[i] - fitted[s, i] if k < sizes[s] else np.inf
