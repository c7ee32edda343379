"""Step 3: the weighted distribution function of placement values, and the area under it.

`low`, `high` and `weights` are (draws, n), or (1, n) to serve every draw. A subject is spread evenly
from `low` to `high`, which differ only where it ties with healthy subjects. Weights need not sum to 1.
"""

import numpy as np
from numpy.typing import NDArray

from simstudy.kernels.jit import FLOAT, inlined, kernel, reads, writes
from simstudy.kernels.lanes import TILE, maximum, tile_of, tile_within, total, where

Array = NDArray[np.float64]
ROUNDING = 1 + 1e-12  # k / n counts as equal to an FPF however either was rounded


def distribution(low: Array, high: Array, weights: Array, fpf: Array) -> Array:
    """Pr(U <= fpf), (draws, T), for increasing FPFs. Fastest when they are even from 0 to 1."""
    out = np.empty((len(fpf), max(len(low), len(weights))))
    edges = np.concatenate([[-1.0], fpf * ROUNDING, [2.0]])
    _distribution(low, high, weights, fpf, edges, np.zeros((2, len(fpf) + 1)), out)
    return out.T


def area(low: Array, high: Array, weights: Array, limit: float) -> Array:
    """The area from FPF 0 to `limit`: the mean of max(limit - U, 0), (draws,)."""
    out = np.empty(max(len(low), len(weights)))
    _area(low, high, weights, limit, out)
    return out


@inlined
def _first_reaching(edges: Array, u: float) -> np.uint64:
    one = np.uint64(1)
    k = np.uint64(np.int64(u * (len(edges) - 3) + (1 - 1e-9)))
    while edges[k + one] < u:
        k += one
    while edges[k] >= u:
        k -= one
    return k


@kernel(reads(2), reads(2), reads(2), reads(1), reads(1), writes(2), writes(2))
def _distribution(
    low: Array, high: Array, weights: Array, fpf: Array, edges: Array, changes: Array, out: Array
) -> None:
    jumps, slopes = changes[0], changes[1]
    for s in range(out.shape[1]):
        row = min(s, len(low) - 1)
        starts, ends, shares = low[row], high[row], weights[min(s, len(weights) - 1)]
        mass = 0.0
        for j in range(len(starts)):
            k = _first_reaching(edges, ends[j])
            jumps[k] += shares[j]
            mass += shares[j]
            if starts[j] < ends[j] and edges[k] >= starts[j]:
                first, slope = _first_reaching(edges, starts[j]), shares[j] / (ends[j] - starts[j])
                slopes[first] += slope
                slopes[k] -= slope
                jumps[first] -= slope * starts[j]
                jumps[k] += slope * starts[j]
        level = rate = tpf = 0.0
        scale = 1 / mass
        for t in range(len(fpf)):
            level += jumps[t]
            rate += slopes[t]
            jumps[t] = slopes[t] = 0.0
            rising = (level + rate * fpf[t]) * scale
            tpf = rising if rising > tpf else tpf
            out[t, s] = tpf if tpf < 1 - 1e-13 and fpf[t] < 1 else 1.0
        jumps[-1] = slopes[-1] = 0.0


@kernel(reads(2), reads(2), reads(2), FLOAT, writes(1))
def _area(low: Array, high: Array, weights: Array, limit: float, out: Array) -> None:
    for s in range(len(out)):
        row, weighted, mass = min(s, len(low) - 1), tile_of(0.0), tile_of(0.0)
        for j in range(0, low.shape[1], TILE):
            start, end = tile_within(low, (row, j)), tile_within(high, (row, j))
            share = tile_within(weights, (min(s, len(weights) - 1), j))
            most, least = maximum(limit - start, 0.0), maximum(limit - end, 0.0)
            part_below = where((start < limit) & (end > limit), most / (end - start), 1.0)
            weighted += share * 0.5 * (most + least) * part_below
            mass += share
        out[s] = total(weighted) / total(mass)
