"""Nadaraya-Watson smoothing with a Gaussian kernel, for increasing x.

Weights are relative to the nearest point's, so they cannot all underflow. `sharpness` is 1 / bandwidth,
which makes an infinite bandwidth an ordinary value.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.kernels.jit import FLOAT, INT, inlined, kernel, reads, writes
from simstudy.kernels.lanes import (
    TILE,
    magnitude,
    positions,
    store_within,
    tile_of,
    tile_within,
    total,
    where,
)
from simstudy.kernels.special import exp

Array = NDArray[np.float64]
_REACH = 8.6  # bandwidths beyond the nearest point at which a weight is under 1e-16
_ROWS = 64


@inlined
def _weight(gap: Any, nearest: Any, sharpness: float) -> Any:
    return exp((gap * gap - nearest * nearest) * (-0.5 * sharpness * sharpness))


def _reach(nearest: Array, sharpness: Array | float) -> Array:
    return np.hypot(nearest, _REACH / np.maximum(sharpness, 1e-300)) * (1 + 1e-12)


def smooth(x: Array, values: Array, sharpness: Array, at: Array) -> Array:
    """The smooth of each row of `values` (draws, n), with its own sharpness, at m points: (draws, m)."""
    order = np.argsort(at)
    points = at[order]
    after = np.searchsorted(x, points).clip(1, len(x) - 1)
    nearest = np.minimum(np.abs(points - x[after - 1]), np.abs(points - x[after]))
    tiles = np.arange(0, len(at), TILE)
    reach = _reach(np.maximum.reduceat(nearest, tiles), sharpness[:, None])
    starts = np.searchsorted(x, points[tiles] - reach)
    stops = np.searchsorted(x, np.maximum.reduceat(points, tiles) + reach, "right")
    out = np.empty((len(values), len(at)))
    _smooth(x, values, sharpness, points, nearest, starts, stops, out)
    return out.take(np.argsort(order), axis=1)


@kernel(reads(1), reads(2), reads(1), reads(1), reads(1), reads(2, INT), reads(2, INT), writes(2))
def _smooth(
    x: Array, values: Array, sharpness: Array, at: Array, nearest: Array, starts: Any, stops: Any, out: Array
) -> None:
    for s in range(len(values)):
        for t in range(starts.shape[1]):
            points, closest = tile_within(at, (t * TILE,)), tile_within(nearest, (t * TILE,))
            weighted, mass = tile_of(0.0), tile_of(0.0)
            for i in range(np.uint64(starts[s, t]), np.uint64(stops[s, t])):
                weight = _weight(points - x[i], closest, sharpness[s])
                weighted += weight * values[s, i]
                mass += weight
            store_within(out, (s, t * TILE), weighted / mass)


def cross_validation(x: Array, values: Array, sharpness: Array) -> Array:
    """Leave-one-out sums of squares, (candidates, draws), of each row of `values` at each sharpness.

    x is the same in every draw, so one matrix product serves them all.
    """
    gaps = np.concatenate([[np.inf], np.diff(x), [np.inf]])
    nearest, columns = np.minimum(gaps[:-1], gaps[1:]), np.ascontiguousarray(values.T)
    out, blocks = np.zeros((len(sharpness), len(values))), np.arange(0, len(x), _ROWS)
    reach = _reach(nearest, sharpness[:, None])
    starts = np.searchsorted(x, np.minimum.reduceat(x - reach, blocks, axis=1))
    stops = np.searchsorted(x, np.maximum.reduceat(x + reach, blocks, axis=1), "right")
    for k, candidate in enumerate(sharpness):
        for first, start, stop in zip(blocks, starts[k], stops[k], strict=True):
            operator = np.empty((min(_ROWS, len(x) - first), stop - start))
            _leave_one_out(x[start:stop], nearest[start:stop], first - start, candidate, operator)
            residuals = operator @ columns[start:stop]
            out[k] += np.einsum("is,is->s", residuals, residuals)
    return out


@kernel(reads(1), reads(1), INT, FLOAT, writes(2))
def _leave_one_out(x: Array, nearest: Array, first: int, sharpness: float, out: Array) -> None:
    """Rows of the matrix that takes values to their leave-one-out fits less themselves."""
    for row in range(len(out)):
        i, mass = first + row, tile_of(0.0)
        for j in range(0, len(x), TILE):
            index = positions(mass) + j
            weight = _weight(tile_within(x, (j,)) - x[i], nearest[i], sharpness)
            weight = where((magnitude(index - i) > 0.0) & (index < len(x)), weight, 0.0)
            store_within(out, (row, j), weight)
            mass += weight
        scale = 1 / total(mass)
        for j in range(len(x)):
            out[row, j] *= scale
        out[row, i] = -1.0
