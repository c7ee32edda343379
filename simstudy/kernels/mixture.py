"""Mixtures of normal regressions, one a draw: their upper tails and quantiles.

With S draws, L components, Q columns and m subjects: `weights` and `sd` are (S, L), `coefficients`
is (S, L, Q), and `tiles` is an (m, Q) design passed through `as_tiles`. With `single`, the normal
tails come from `special.single_normal`; all else is in double precision.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from simstudy.kernels.jit import BOOL, inlined, kernel, reads, writes
from simstudy.kernels.lanes import (
    TILE,
    aligned_zeros,
    bits,
    magnitude,
    maximum,
    minimum,
    store,
    store_within,
    tile_at,
    tile_of,
    tile_within,
    where,
)
from simstudy.kernels.linalg import weighted_sums
from simstudy.kernels.special import normal, single_normal

Array = NDArray[np.float64]
_HALLEY_STEPS, _ALL_STEPS = 20, 300
_SETTLED = 2e-3  # a step under this many component sd leaves an error near its cube


def upper_tails(
    weights: Array, coefficients: Array, sd: Array, tiles: Array, y: Array, density: bool = False, single: bool = False
) -> Array:
    """Pr(Y > y | x) or the density, (S, m). `y` is (1, m), or (S, m) with a row for each draw."""
    out = np.empty((len(weights), y.shape[1]))
    _upper_tails(weights, coefficients, 1 / sd, tiles, y, density, single, aligned_zeros(weights.shape[1], TILE), out)
    return out


def upper_quantiles(
    weights: Array, coefficients: Array, sd: Array, tiles: Array, m: int, fpf: Array, single: bool = False
) -> Array:
    """The y at which Pr(Y > y | x) is `fpf`, (S, m). `fpf` is (1,), or (S,) with one for each draw."""
    out = np.empty((len(weights), m))
    means = aligned_zeros(weights.shape[1], TILE)
    _upper_quantiles(weights, coefficients, sd, 1 / sd, tiles, fpf, -ndtri(fpf), single, means, out)
    return out


@inlined
def component_means(means: Array, coefficients: Array, tile: Array) -> None:
    """means[l] = z' beta_l for a tile of subjects, two components at a time."""
    for l in range(0, len(means), 2):
        k = min(l + 1, len(means) - 1)
        first, second = weighted_sums(coefficients[l], coefficients[k], tile)
        store(means, (l, 0), first)
        store(means, (k, 0), second)


@inlined
def _evaluate(weights: Array, means: Array, inverse_sd: Array, y: Any, single: bool) -> tuple[Any, Any, Any]:
    """The mixture's upper tail, its density, and minus the density's slope."""
    tail, density, fall = tile_of(0.0), tile_of(0.0), tile_of(0.0)
    for l in range(len(weights)):
        z = (y - tile_at(means, (l, 0))) * inverse_sd[l]
        above, height = single_normal(z) if single else normal(z)
        height *= weights[l] * inverse_sd[l]
        tail += weights[l] * above
        density += height
        fall += height * (z * inverse_sd[l])
    return tail, density, fall


@kernel(reads(2), reads(3), reads(2), reads(3), reads(2), BOOL, BOOL, writes(2), writes(2))
def _upper_tails(
    weights: Array,
    coefficients: Array,
    inverse_sd: Array,
    tiles: Array,
    y: Array,
    want_density: bool,
    single: bool,
    means: Array,
    out: Array,
) -> None:
    for s in range(len(weights)):
        for t in range(len(tiles)):
            component_means(means, coefficients[s], tiles[t])
            marker = tile_within(y, (min(s, len(y) - 1), t * TILE))
            if want_density:
                value = _evaluate(weights[s], means, inverse_sd[s], marker, single)[1]
            else:  # a call of its own, from which the compiler drops the density
                value = minimum(_evaluate(weights[s], means, inverse_sd[s], marker, single)[0], 1.0)
            store_within(out, (s, t * TILE), value)


@inlined
def _solve_tail(weights: Array, means: Array, sd: Array, inverse_sd: Array, fpf: float, z: float, single: bool) -> Any:
    """Halley's method inside the bracket that the components' own quantiles give, else bisection."""
    low, high, y = tile_of(math.inf), tile_of(-math.inf), tile_of(0.0)
    narrowest, mass = math.inf, 0.0
    for l in range(len(weights)):
        own = tile_at(means, (l, 0)) + z * sd[l]
        low, high = minimum(low, own), maximum(high, own)
        # Squared weights keep stray light components from pulling the start away.
        y += weights[l] ** 2 * own
        mass += weights[l] ** 2
        narrowest = min(narrowest, sd[l])
    y *= 1 / mass
    settled = high < low
    for attempt in range(_ALL_STEPS):
        if bits(settled | (high - low < 1e-9 * narrowest + 1e-15 * magnitude(y))) == 2**TILE - 1:
            break
        tail, density, fall = _evaluate(weights, means, inverse_sd, y, single)
        excess = tail - fpf
        low, high = where(excess > 0.0, y, low), where(excess > 0.0, high, y)
        inverse = 1.0 / density
        newton = excess * inverse
        proposal = y + newton / maximum(1.0 - 0.5 * newton * fall * inverse, 0.5)
        settled = magnitude(newton) < _SETTLED * narrowest / (1 + 0.1 * z * z)
        inside = (proposal > low) & (proposal < high) & (tile_of(attempt) < _HALLEY_STEPS)
        y = where(inside | settled, proposal, 0.5 * (low + high))
    return y


@kernel(reads(2), reads(3), reads(2), reads(2), reads(3), reads(1), reads(1), BOOL, writes(2), writes(2))
def _upper_quantiles(
    weights: Array,
    coefficients: Array,
    sd: Array,
    inverse_sd: Array,
    tiles: Array,
    fpf: Array,
    z: Array,
    single: bool,
    means: Array,
    out: Array,
) -> None:
    for s in range(len(weights)):
        k = min(s, len(fpf) - 1)
        for t in range(len(tiles)):
            component_means(means, coefficients[s], tiles[t])
            store_within(out, (s, t * TILE), _solve_tail(weights[s], means, sd[s], inverse_sd[s], fpf[k], z[k], single))
