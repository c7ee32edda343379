"""The adaptive model's upper tails, densities and quantiles on the latent scale, for S draws and m subjects.

`design` is (C, m in whole tiles), `beta` is (S, P) and `shares` is (S, 3).
"""

from typing import Any

import numba
import numpy as np
from scipy.special import ndtri

from simstudy.kernels import additive, shape
from simstudy.kernels.additive import Array, Indices, InPlay, Terms
from simstudy.kernels.jit import BOOL, INT, inlined, kernel, reads, writes
from simstudy.kernels.lanes import (
    TILE,
    aligned_zeros,
    in_every_lane,
    magnitude,
    maximum,
    minimum,
    store_within,
    tile_at,
    tile_of,
    tile_within,
    where,
)
from simstudy.kernels.likelihood import set_predictors
from simstudy.kernels.shape import LOCATION, PARTS, PREDICTORS
from simstudy.kernels.special import normal

_NEWTON_STEPS, _ALL_STEPS = 40, 200
_SETTLED = 1e-4  # a step under this many scales leaves an error near its square
_ROOM = [reads(1, INT), reads(1, INT), numba.typeof(additive.examples()[3]), writes(2), writes(3), writes(3)]


def _room(terms: Terms) -> tuple[Any, ...]:
    tiles = aligned_zeros(PREDICTORS, TILE), shape.empty_slopes(1)[0], aligned_zeros(*PARTS)
    return terms.column, terms.predictor, additive.empty_in_play(terms), *tiles


def upper_tails(terms: Terms, beta: Array, shares: Array, design: Array, t: Array, *, density: bool = False) -> Array:
    """Pr(T > t | x) or the density, (S, m). `t` is (1, m), or (S, m) with a row for each draw."""
    out = np.empty((len(beta), t.shape[1]))
    _upper_tails(*_room(terms), beta, shares, design, np.ascontiguousarray(t), density, out)
    return out


def upper_quantiles(terms: Terms, beta: Array, shares: Array, design: Array, m: int, fpf: Any) -> Array:
    """The t at which Pr(T > t | x) is `fpf`, (S, m). `fpf` is anything that broadcasts to that shape."""
    out, fpf = np.empty((len(beta), m)), np.atleast_2d(fpf)
    fpfs = np.full((len(fpf), design.shape[1]), 0.5)
    fpfs[:, :m] = fpf
    _upper_quantiles(*_room(terms), beta, shares, design, fpfs, -ndtri(fpfs), out)
    return out


@inlined
def _list_nonzero(in_play: InPlay, predictor: Indices, beta: Array) -> None:
    count = 0
    for j in range(len(beta)):
        in_play.listed[count] = j
        count += beta[j] != 0
        in_play.start[predictor[j] + 1] = count


@inlined
def _evaluate(
    predictors: Array, slopes: Array, parts: Array, shares: Array, inverse_scale: Any, t: Any
) -> tuple[Any, Any]:
    """The upper tail and the density."""
    g, slope, _ = shape.to_normal(predictors, slopes, shape.standardised(predictors, t, inverse_scale), parts)
    (tail, density), (wild_tail, wild_density) = normal(g), shape.wild_law(t, shares[1], shares[2])
    return shares[0] * tail + wild_tail, shares[0] * density * slope * inverse_scale + wild_density


@kernel(*_ROOM, reads(2), reads(2), reads(2), reads(2), BOOL, writes(2))
def _upper_tails(
    column: Indices,
    predictor: Indices,
    in_play: InPlay,
    predictors: Array,
    slopes: Array,
    parts: Array,
    beta: Array,
    shares: Array,
    design: Array,
    t: Array,
    want_density: bool,
    out: Array,
) -> None:
    for s in range(len(beta)):
        _list_nonzero(in_play, predictor, beta[s])
        for i in range(0, out.shape[1], TILE):
            set_predictors(predictors, design, i, column, beta[s], in_play)
            shape.update_slopes(slopes, predictors)
            at = tile_within(t, (min(s, len(t) - 1), i))
            tail, density = _evaluate(predictors, slopes, parts, shares[s], shape.inverse_scale(predictors), at)
            store_within(out, (s, i), density if want_density else minimum(tail, 1.0))


@inlined
def _solve_tail(predictors: Array, slopes: Array, parts: Array, shares: Array, fpf: Any, z: Any) -> Any:
    """Newton's method on e. A step at most doubles |e|, and one that leaves the bracket gives way to bisection."""
    location, inverse_scale = tile_at(predictors, (LOCATION, 0)), shape.inverse_scale(predictors)
    scale, e, low, high = 1.0 / inverse_scale, z, tile_of(-1e300), tile_of(1e300)
    for attempt in range(_ALL_STEPS):
        tail, density = _evaluate(predictors, slopes, parts, shares, inverse_scale, location + scale * e)
        low, high = where(tail > fpf, e, low), where(tail > fpf, high, e)
        reach = 1.0 + magnitude(e)
        newton = minimum(maximum((tail - fpf) / (density * scale + 1e-300), 0.0 - reach), reach)
        settled = magnitude(newton) < _SETTLED
        open_ended = high - low > 1e299
        inside = (e + newton > low) & (e + newton < high) & (tile_of(attempt) < _NEWTON_STEPS)
        e = where(inside | settled | open_ended, e + newton, 0.5 * (low + high))
        if in_every_lane(settled | (high - low < 1e-9 * reach)):
            break
    return location + scale * e


@kernel(*_ROOM, reads(2), reads(2), reads(2), reads(2), reads(2), writes(2))
def _upper_quantiles(
    column: Indices,
    predictor: Indices,
    in_play: InPlay,
    predictors: Array,
    slopes: Array,
    parts: Array,
    beta: Array,
    shares: Array,
    design: Array,
    fpf: Array,
    z: Array,
    out: Array,
) -> None:
    for s in range(len(beta)):
        _list_nonzero(in_play, predictor, beta[s])
        k = min(s, len(fpf) - 1)
        for i in range(0, out.shape[1], TILE):
            set_predictors(predictors, design, i, column, beta[s], in_play)
            shape.update_slopes(slopes, predictors)
            t = _solve_tail(predictors, slopes, parts, shares[s], tile_at(fpf, (k, i)), tile_at(z, (k, i)))
            store_within(out, (s, i), t)
