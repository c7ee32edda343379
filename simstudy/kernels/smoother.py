"""Local-constant (Nadaraya-Watson) and local-linear smoothing with a Gaussian kernel, for increasing x.

Weights are relative to the nearest point's, so they cannot all underflow. `sharpness` is 1 / bandwidth,
which makes an infinite bandwidth an ordinary value. With `counts`, a value is the mean of so many subjects.
"""

import math
from typing import Any

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander
from numpy.typing import NDArray

from simstudy.kernels.jit import FLOAT, INT, inlined, kernel, reads, writes
from simstudy.kernels.lanes import (
    TILE,
    aligned_zeros,
    magnitude,
    positions,
    store,
    store_within,
    tile_of,
    tile_within,
    total,
    where,
)
from simstudy.kernels.linalg import weighted_sums
from simstudy.kernels.special import exp

Array = NDArray[np.float64]
Indices = NDArray[np.int64]
_REACH = 7.5  # bandwidths beyond the nearest point at which a weight is under 1e-12
_ROWS, _NODES = 64, 12
_FLAT = 1e-6  # of the range of x: neighbours with less spread than this give no slope


@inlined
def _weight(gap: Any, nearest: Any, sharpness: float) -> Any:
    return exp((gap * gap - nearest * nearest) * (-0.5 * sharpness * sharpness))


def _reach(nearest: Array, sharpness: Array | float) -> Array:
    return np.hypot(nearest, _REACH / np.maximum(sharpness, 1e-300)) * (1 + 1e-12)


def smooth(x: Array, values: Array, sharpness: Array, at: Array, counts: Array | None = None) -> Array:
    """The smooth of each row of `values` (draws, n), with its own sharpness, at m points: (draws, m).

    Rows with the same sharpness share their weights.
    """
    order = np.argsort(at)
    points, tiles = at[order], np.arange(0, len(at), TILE)
    after = np.searchsorted(x, points).clip(1, len(x) - 1)
    nearest = np.minimum(np.abs(points - x[after - 1]), np.abs(points - x[after]))
    distinct, sharing = np.unique(sharpness, return_counts=True)
    reach = _reach(np.maximum.reduceat(nearest, tiles), distinct[:, None])
    starts = np.searchsorted(x, points[tiles] - reach)
    stops = np.searchsorted(x, np.maximum.reduceat(points, tiles) + reach, "right")
    rows, bounds, out = np.argsort(sharpness), np.append(0, sharing.cumsum()), np.empty((len(values), len(at)))
    counts, sums = (np.ones(len(x)), values) if counts is None else (counts, values * counts)
    _smooth(x, counts, sums, distinct, rows, bounds, points, nearest, starts, stops, aligned_zeros(len(x), TILE), out)
    return out.take(np.argsort(order), axis=1)


def smooth_linearly(x: Array, values: Array, sharpness: Array, at: Array, counts: Array | None = None) -> Array:
    """Like `smooth`, but each point gets the value of a weighted straight line, and not of a weighted mean."""
    distinct, own = np.unique(sharpness, return_inverse=True)
    rows = np.vstack([values, values * x, np.tile(x, (len(distinct), 1)), np.tile(x * x, (len(distinct), 1))])
    means = smooth(x, rows, np.concatenate([sharpness, sharpness, distinct, distinct]), at, counts)
    y, xy, mean_x, mean_xx = np.split(means, np.cumsum([len(values), len(values), len(distinct)]))
    variance = (mean_xx - mean_x**2).clip(0) + (_FLAT * (x[-1] - x[0])) ** 2
    return y + (xy - mean_x[own] * y) * ((at - mean_x) / variance)[own]


@kernel(
    *(reads(1), reads(1), reads(2), reads(1), reads(1, INT), reads(1, INT)),
    *(reads(1), reads(1), reads(2, INT), reads(2, INT), writes(2), writes(2)),
)
def _smooth(
    x: Array,
    counts: Array,
    sums: Array,
    sharpness: Array,
    rows: Indices,
    bounds: Indices,
    at: Array,
    nearest: Array,
    starts: Indices,
    stops: Indices,
    weights: Array,
    out: Array,
) -> None:
    for k in range(len(sharpness)):
        for t in range(starts.shape[1]):
            points, closest = tile_within(at, (t * TILE,)), tile_within(nearest, (t * TILE,))
            near, subjects, mass = x[starts[k, t] : stops[k, t]], counts[starts[k, t] :], tile_of(0.0)
            for i in range(len(near)):
                weight = _weight(points - near[i], closest, sharpness[k])
                store(weights, (i, 0), weight)
                mass += subjects[i] * weight
            for member in range(bounds[k], bounds[k + 1], 2):
                s, other = rows[member], rows[min(member + 1, bounds[k + 1] - 1)]
                first, second = weighted_sums(
                    sums[s, starts[k, t] :], sums[other, starts[k, t] :], weights[: len(near)]
                )
                store_within(out, (s, t * TILE), first / mass)
                store_within(out, (other, t * TILE), second / mass)


def cross_validation(
    x: Array,
    values: Array,
    sharpness: Array,
    is_linear: bool = False,
    counts: Array | None = None,
    within: Array | None = None,
) -> Array:
    """Leave-one-out sums of squares, (candidates, draws), of each row of `values` at each sharpness.

    x is the same in every draw, so one matrix product serves them all. `within` is the variance among the subjects
    behind each value. One who is left out draws the mean of the others away, which enlarges that by `inflation`.
    """
    counts, gaps = np.ones(len(x)) if counts is None else counts, np.concatenate([[np.inf], np.diff(x), [np.inf]])
    nearest, columns = np.minimum(gaps[:-1], gaps[1:]) * (counts == 1), np.ascontiguousarray(values.T)
    out, blocks = np.zeros((len(sharpness), len(values))), np.arange(0, len(x), _ROWS)
    inflation, reach = np.empty((len(sharpness), len(x))), _reach(nearest, sharpness[:, None])
    starts = np.searchsorted(x, np.minimum.reduceat(x - reach, blocks, axis=1))
    stops = np.searchsorted(x, np.maximum.reduceat(x + reach, blocks, axis=1), "right")
    for block, first in enumerate(blocks):
        own = slice(first, first + _ROWS)
        size, width, (nodes, from_nodes) = len(x[own]), np.ptp(x[own]), _interpolation(x[own])
        root = np.sqrt(counts[own, None])
        for k, candidate in enumerate(sharpness):
            near = slice(starts[k, block], stops[k, block])
            if candidate * width <= 1 and size >= 2 * _NODES and not is_linear:
                # Across less than a bandwidth, kernel sums are a polynomial to 1e-11, so a few nodes give them all.
                weights = counts[near] * np.exp(-0.5 * (candidate * np.subtract.outer(nodes, x[near])) ** 2)
                others = from_nodes @ weights.sum(axis=1) - 1
                inflation[k, own] = 1 + 1 / others
                residuals = (root * from_nodes / others[:, None]) @ (weights @ columns[near])
                residuals -= columns[own] * (root * inflation[k, own, None])
            else:
                operator = np.empty((size, near.stop - near.start))
                _leave_one_out(x[near], counts[near], nearest[near], first - near.start, candidate, operator)
                if is_linear:
                    _add_slopes(operator, x[near], x[own], _FLAT * (x[-1] - x[0]))
                _to_residuals(operator, counts[own], first - near.start, inflation[k, own])
                residuals = operator @ columns[near]
            out[k] += np.einsum("is,is->s", residuals, residuals)
    return out if within is None else out + (counts * inflation**2) @ within.T


@kernel(writes(2), reads(1), INT, writes(1))
def _to_residuals(operator: Array, counts: Array, first: int, inflation: Array) -> None:
    """Turn the weights of fits into those of residuals, whose squares count once for each subject."""
    for row in range(len(operator)):
        inflation[row] = 1 + operator[row, first + row] / max(counts[row] - 1, 1)
        operator[row, first + row] -= 1
        for j in range(operator.shape[1] if counts[row] > 1 else 0):
            operator[row, j] *= math.sqrt(counts[row])


def _add_slopes(operator: Array, x: Array, at: Array, flat: float) -> None:
    """Turn the weights of local means at these points into those of local lines."""
    mean = operator @ x
    centred = x - mean[:, None]
    variance = (operator * centred**2).sum(axis=1) + flat**2
    operator *= 1 + centred * ((at - mean) / variance)[:, None]


def _interpolation(x: Array) -> tuple[Array, Any]:
    """Chebyshev nodes across increasing x, and the matrix that takes values at them to values at x."""
    middle, half, nodes = (x[0] + x[-1]) / 2, (x[-1] - x[0]) / 2, chebpts1(_NODES)
    at_x, at_nodes = chebvander((x - middle) / (half or 1), _NODES - 1), chebvander(nodes, _NODES - 1)
    return middle + half * nodes, np.linalg.solve(at_nodes.T, at_x.T).T


@kernel(reads(1), reads(1), reads(1), INT, FLOAT, writes(2))
def _leave_one_out(x: Array, counts: Array, nearest: Array, first: int, sharpness: float, out: Array) -> None:
    """Rows of the matrix that takes values to their leave-one-out fits."""
    for row in range(len(out)):
        i, mass = first + row, tile_of(0.0)
        for j in range(0, len(x), TILE):
            others = tile_within(counts, (j,)) - where(magnitude(positions(mass) + (j - i)) > 0.0, 0.0, 1.0)
            weight = where(others > 0.0, others * _weight(tile_within(x, (j,)) - x[i], nearest[i], sharpness), 0.0)
            store_within(out, (row, j), weight)
            mass += weight
        scale = 1 / total(mass)
        for j in range(len(x)):
            out[row, j] *= scale
