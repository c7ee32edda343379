"""Mixtures of normal regressions, one a draw: their upper tails and quantiles.

With S draws, L components, Q columns and m subjects: `weights` and `sd` are (S, L), `coefficients`
is (S, L, Q), and `tiles` is an (m, Q) design passed through `as_tiles`. With `single`, the normal
tails come from `special.single_normal`.
"""

import math
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from simstudy.kernels.jit import BOOL, inlined, kernel, reads, writes
from simstudy.kernels.lanes import (
    TILE,
    aligned_zeros,
    in_every_lane,
    magnitude,
    maximum,
    minimum,
    store,
    store_within,
    tile_at,
    tile_of,
    tile_within,
    to_double,
    to_single,
    where,
)
from simstudy.kernels.linalg import weighted_sums
from simstudy.kernels.special import normal, single_normal

Array = NDArray[np.float64]
_HALLEY_STEPS, _ALL_STEPS = 20, 300
_SETTLED = 2e-3  # a step under this many component sd leaves an error near its cube


class Room(NamedTuple):
    """Each component's means and standardised residuals for a tile of subjects, all (L, TILE)."""

    means: Array
    z: Array
    single_z: NDArray[np.float32]


def _room(components: int) -> Room:
    means, z, spare = aligned_zeros(3, components, TILE)
    return Room(means, z, spare.view(np.float32).reshape(-1, TILE)[:components])


_ROOM = numba.typeof(_room(1))


def upper_tails(
    weights: Array, coefficients: Array, sd: Array, tiles: Array, y: Array, density: bool = False, single: bool = False
) -> Array:
    """Pr(Y > y | x) or the density, (S, m). `y` is (1, m), or (S, m) with a row for each draw."""
    out = np.empty((len(weights), y.shape[1]))
    _upper_tails(weights, coefficients, 1 / sd, tiles, y, density, single, _room(weights.shape[1]), out)
    return out


def upper_quantiles(
    weights: Array, coefficients: Array, sd: Array, tiles: Array, m: int, fpf: Array, single: bool = False
) -> Array:
    """The y at which Pr(Y > y | x) is `fpf`, (S, m). `fpf` is (1,), or (S,) with one for each draw."""
    out = np.empty((len(weights), m))
    _upper_quantiles(weights, coefficients, sd, 1 / sd, tiles, fpf, -ndtri(fpf), single, _room(weights.shape[1]), out)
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
def _sum_up(weights: Array, inverse_sd: Array, y: Any, means: Array, z: Any, to_precision: Any, normal_at: Any) -> Any:
    """The upper tail is the weight of the components above y, give or take each component's nearer tail.

    That weight and the residuals are in double precision, so that no digits are lost near 1 or far from 0.
    They have a loop of their own, since one loop for everything runs out of registers.
    """
    weight_above, unit = tile_of(0.0), 1 / inverse_sd[0]  # which keeps densities within single precision's range
    for l in range(len(weights)):
        own = to_precision((y - tile_at(means, (l, 0))) * inverse_sd[l])
        weight_above += where(own < 0.0, weights[l], 0.0)
        store(z, (l, 0), own)
    tails = density = fall = to_precision(tile_of(0.0))
    for l in range(len(weights)):
        own, sharpness = tile_at(z, (l, 0)), unit * inverse_sd[l]
        nearer_tail, height = normal_at(magnitude(own))
        tails += weights[l] * where(own < 0.0, 0.0 - nearer_tail, nearer_tail)
        height *= weights[l] * sharpness
        density += height
        fall += height * (own * sharpness)
    return weight_above + to_double(tails), to_double(density) * inverse_sd[0], to_double(fall) * inverse_sd[0] ** 2


@inlined
def _evaluate(weights: Array, room: Room, inverse_sd: Array, y: Any, single: bool) -> tuple[Any, Any, Any]:
    """The mixture's upper tail, its density, and minus the density's slope."""
    if single:
        return _sum_up(weights, inverse_sd, y, room.means, room.single_z, to_single, single_normal)
    return _sum_up(weights, inverse_sd, y, room.means, room.z, to_double, normal)


@kernel(reads(2), reads(3), reads(2), reads(3), reads(2), BOOL, BOOL, _ROOM, writes(2))
def _upper_tails(
    weights: Array,
    coefficients: Array,
    inverse_sd: Array,
    tiles: Array,
    y: Array,
    want_density: bool,
    single: bool,
    room: Room,
    out: Array,
) -> None:
    for s in range(len(weights)):
        for t in range(len(tiles)):
            component_means(room.means, coefficients[s], tiles[t])
            marker = tile_within(y, (min(s, len(y) - 1), t * TILE))
            if want_density:
                value = _evaluate(weights[s], room, inverse_sd[s], marker, single)[1]
            else:  # a call of its own, from which the compiler drops the density
                value = minimum(_evaluate(weights[s], room, inverse_sd[s], marker, single)[0], 1.0)
            store_within(out, (s, t * TILE), value)


@inlined
def _solve_tail(weights: Array, room: Room, sd: Array, inverse_sd: Array, fpf: float, z: float, single: bool) -> Any:
    """Halley's method inside the bracket that the components' own quantiles give, else bisection."""
    low, high, y = tile_of(math.inf), tile_of(-math.inf), tile_of(0.0)
    narrowest, mass = math.inf, 0.0
    for l in range(len(weights)):
        own = tile_at(room.means, (l, 0)) + z * sd[l]
        low, high = minimum(low, own), maximum(high, own)
        # Squared weights keep stray light components from pulling the start away.
        y += weights[l] ** 2 * own
        mass += weights[l] ** 2
        narrowest = min(narrowest, sd[l])
    y *= 1 / mass
    settled = high < low
    for attempt in range(_ALL_STEPS):
        if in_every_lane(settled | (high - low < 1e-9 * narrowest + 1e-15 * magnitude(y))):
            break
        tail, density, fall = _evaluate(weights, room, inverse_sd, y, single)
        excess = tail - fpf
        low, high = where(excess > 0.0, y, low), where(excess > 0.0, high, y)
        inverse = 1.0 / density
        newton = excess * inverse
        proposal = y + newton / maximum(1.0 - 0.5 * newton * fall * inverse, 0.5)
        settled = magnitude(newton) < _SETTLED * narrowest / (1 + 0.1 * z * z)
        inside = (proposal > low) & (proposal < high) & (tile_of(attempt) < _HALLEY_STEPS)
        y = where(inside | settled, proposal, 0.5 * (low + high))
    return y


@kernel(reads(2), reads(3), reads(2), reads(2), reads(3), reads(1), reads(1), BOOL, _ROOM, writes(2))
def _upper_quantiles(
    weights: Array,
    coefficients: Array,
    sd: Array,
    inverse_sd: Array,
    tiles: Array,
    fpf: Array,
    z: Array,
    single: bool,
    room: Room,
    out: Array,
) -> None:
    for s in range(len(weights)):
        k = min(s, len(fpf) - 1)
        for t in range(len(tiles)):
            component_means(room.means, coefficients[s], tiles[t])
            store_within(out, (s, t * TILE), _solve_tail(weights[s], room, sd[s], inverse_sd[s], fpf[k], z[k], single))
