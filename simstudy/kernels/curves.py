"""Step 3: the weighted distribution function of placement values, and the area under it.

`low`, `high` and `weights` are (draws, n), or (1, n) to serve every draw. A subject is spread evenly
from `low` to `high`, which differ only where it ties with healthy subjects. Weights need not sum to 1.
"""

import math

import numpy as np
from numpy.typing import NDArray

from simstudy.kernels.jit import BOOL, FLOAT, inlined, kernel, reads, writes
from simstudy.kernels.lanes import TILE, lane, maximum, minimum, positions, tile_of, tile_within, total, where

Array = NDArray[np.float64]
ROUNDING = 1 + 1e-12  # k / n counts as equal to an FPF however either was rounded


def distribution(low: Array, high: Array, weights: Array, fpf: Array) -> Array:
    """Pr(U <= fpf), (draws, T), for increasing FPFs. Fastest when they are even from 0 to 1."""
    out = np.empty((len(fpf), max(len(low), len(weights))))
    _distribution(low, high, low is not high, weights, fpf, np.zeros((2, len(fpf) + 1)), out)
    return out.T


def area(low: Array, high: Array, weights: Array, limit: float) -> Array:
    """The area from FPF 0 to `limit`: the mean of max(limit - U, 0), (draws,)."""
    out = np.empty(max(len(low), len(weights)))
    _area(low, high, low is not high, weights, limit, out)
    return out


@kernel(reads(2))
def extent(values: Array) -> tuple[float, float, float]:
    """The least and the greatest value, and the smallest sum of a row, which is NaN if any value is."""
    lows, highs, smallest_sum = tile_of(math.inf), tile_of(-math.inf), math.inf
    for s in range(len(values)):
        sums = tile_of(0.0)
        for j in range(0, values.shape[1], TILE):
            part = tile_within(values, (s, j))
            sums += part
            part = where(positions(part) < values.shape[1] - j, part, values[s, 0])
            lows, highs = minimum(part, lows), maximum(part, highs)
        if total(sums) < smallest_sum or math.isnan(total(sums)):
            smallest_sum = total(sums)
    least, most = math.inf, -math.inf
    for k in range(TILE):
        least, most = min(least, lane(lows, k)), max(most, lane(highs, k))
    return least, most, smallest_sum


@inlined
def _first_reaching(fpf: Array, even: bool, u: float) -> np.uint64:
    """The position of the first FPF that u does not exceed."""
    if even:
        return np.uint64(np.int64(np.ceil(u * ((len(fpf) - 1) / ROUNDING))))
    k, length = 0, len(fpf)
    while length:
        half = max(length >> 1, 1)
        k += half * (fpf[np.uint64(k + half - 1)] * ROUNDING < u)
        length -= half
    return np.uint64(k)


@kernel(reads(2), reads(2), BOOL, reads(2), reads(1), writes(2), writes(2))
def _distribution(low: Array, high: Array, ties: bool, weights: Array, fpf: Array, changes: Array, out: Array) -> None:
    """A histogram and its running sum. A tie is a ramp: a slope that starts at one FPF and stops at another."""
    jumps, slopes, even = changes[0], changes[1], len(fpf) > 1
    for t in range(len(fpf)):
        even &= abs(fpf[t] * (len(fpf) - 1) - t) < 1e-11
    for s in range(out.shape[1]):
        row = min(s, len(low) - 1)
        starts, ends, shares = low[row], high[row], weights[min(s, len(weights) - 1)]
        mass = tile_of(0.0)
        for j in range(0, len(shares), TILE):
            mass += tile_within(shares, (j,))
        for j in range(len(ends)):
            jumps[_first_reaching(fpf, even, ends[j])] += shares[j]
        for j in range(len(ends) if ties else 0):
            first, last = _first_reaching(fpf, even, starts[j]), _first_reaching(fpf, even, ends[j])
            if first < last:
                slope = shares[j] / (ends[j] - starts[j])
                slopes[first] += slope
                slopes[last] -= slope
                jumps[first] -= slope * starts[j]
                jumps[last] += slope * starts[j]
        level = rate = tpf = 0.0
        scale = 1 / total(mass)
        for t in range(len(fpf)):
            level += jumps[t]
            if ties:
                rate += slopes[t]
                tpf = max(tpf, level + rate * fpf[t])
            jumps[t] = slopes[t] = 0.0
            out[t, s] = min((tpf if ties else level) * scale, 1.0)
        if fpf[-1] >= 1:
            out[-1, s] = 1.0


@kernel(reads(2), reads(2), BOOL, reads(2), FLOAT, writes(1))
def _area(low: Array, high: Array, ties: bool, weights: Array, limit: float, out: Array) -> None:
    for s in range(len(out)):
        row, weighted, mass = min(s, len(low) - 1), tile_of(0.0), tile_of(0.0)
        for j in range(0, low.shape[1], TILE):
            start, share = tile_within(low, (row, j)), tile_within(weights, (min(s, len(weights) - 1), j))
            gain = maximum(limit - start, 0.0)
            if ties:
                end = tile_within(high, (row, j))
                part_below = where((start < limit) & (end > limit), gain / (end - start), 1.0)
                gain = 0.5 * (gain + maximum(limit - end, 0.0)) * part_below
            weighted += share * gain
            mass += share
        out[s] = total(weighted) / total(mass)
