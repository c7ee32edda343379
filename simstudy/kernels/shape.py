"""The law of the adaptive model's errors: g(e) is standard normal, for an increasing g.

The slope of g is piecewise linear in e, with corners where |e| is one of the RINGS, and constant beyond the last.
Its logarithm at the corners is a sum of PROFILES, each times one shape predictor. With those at 0, e is normal.
The corners move with the odd profiles so as to keep the mean of e near 0, and so the location apart from the skewness.

A tile's predictors are the rows of a (PREDICTORS, TILE) array: the location, the log scale, and then the shapes.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import erfc

from simstudy.kernels.jit import called, inlined
from simstudy.kernels.lanes import (
    TILE,
    aligned_zeros,
    in_every_lane,
    magnitude,
    maximum,
    minimum,
    store,
    tile_at,
    tile_of,
    where,
)
from simstudy.kernels.special import exp

Array = NDArray[np.float64]

RINGS = np.array([0, 0.4, 0.9, 1.6, 2.8, 5])
# For e > 0. The odd profiles change sign for e < 0.
PROFILES = np.array(
    [
        [0, 0.4, 0.85, 1.35, 1.9, 2.5],  # odd: skewness
        [0, 0.04, 0.17, 0.43, 0.9, 1.57],  # even: light tails; -1 is near a t with 3 degrees of freedom
        [0, 0.7, 0.8, 0.1, -0.6, -0.9],  # odd: skewness of the body against that of the tails
        [-1, -0.55, -0.14, 0, 0.05, 0.07],  # even: a dip between two modes
        [0, 0, 0, 0, 0.8, -0.4],  # odd and even: a shoulder on one side or both
        [0, 0, 0, 0, 0.8, -0.4],
    ]
)
LOCATION, LOG_SCALE, SKEWNESS, TAILS, LEAN, DIP, SHOULDERS = 0, 1, 2, 3, 4, 5, (6, 7)
FIRST_SHAPE, PREDICTORS = 2, 2 + len(PROFILES)

_PINNED = np.array([0.2, 0.45, 0.6, 0.35]) / 1.6  # the mean slope up to |e| = 1.6, from the slopes at its corners


def _mean_shift(profile: Array) -> float:
    """How far a small amount of an odd profile moves the mean of e: by minus the normal mean of its integral."""
    distance = np.linspace(0, 8, 801)
    return -float(np.trapezoid(np.interp(distance, RINGS, profile) * erfc(distance / np.sqrt(2)), distance))


MEAN_SHIFTS = np.array([_mean_shift(profile) for profile in PROFILES[::2]])
_CORNERS, _SHAPES = len(RINGS), len(PROFILES)
_STEEPEST = 10.0  # of a log slope; this bound and the next only keep absurd proposals finite
_FARTHEST = 1e6
WILD_SPREAD = 4.0
PARTS = 2, _CORNERS + 1, TILE  # the shape of the room that `to_normal` needs
# A tile's slopes without the odd profiles, above 0 and below 0, and the shape predictors that they were made from.
_EVEN, _ABOVE, _BELOW, _MADE_FROM = range(4)


def empty_slopes(tiles: int) -> Array:
    slopes = aligned_zeros(tiles, 4, max(_CORNERS, _SHAPES), TILE)
    slopes[:, _MADE_FROM] = np.nan
    return slopes


@inlined
def inverse_scale(predictors: Array) -> Any:
    return exp(0.0 - minimum(maximum(tile_at(predictors, (LOG_SCALE, 0)), -60.0), 60.0))


@inlined
def standardised(predictors: Array, t: Any, inverse: Any) -> Any:
    """e = (t - location) / scale."""
    return minimum(maximum((t - tile_at(predictors, (LOCATION, 0))) * inverse, -_FARTHEST), _FARTHEST)


@inlined
def _log_slope(predictors: Array, corner: int, parity: int) -> Any:
    """The odd profiles' part of it, with parity 0, or the even ones'."""
    result = tile_of(0.0)
    for p in range(parity, _SHAPES, 2):
        result += PROFILES[p, corner] * tile_at(predictors, (FIRST_SHAPE + p, 0))
    return minimum(maximum(result, -_STEEPEST), _STEEPEST)


@inlined
def _mean(predictors: Array) -> Any:
    result = tile_of(0.0)
    for k in range(len(MEAN_SHIFTS)):
        result += MEAN_SHIFTS[k] * tile_at(predictors, (FIRST_SHAPE + 2 * k, 0))
    return result


@inlined
def update_slopes(slopes: Array, predictors: Array) -> None:
    """The slopes of g at its corners. They take a third of a tile's time, and so stay until its shape changes."""
    unchanged = True
    for p in range(_SHAPES):
        change = tile_at(predictors, (FIRST_SHAPE + p, 0)) - tile_at(slopes, (_MADE_FROM, p, 0))
        unchanged &= in_every_lane(magnitude(change) <= 0.0)
    if not unchanged:
        _set_slopes(slopes, predictors)


@called
def _set_slopes(slopes: Array, predictors: Array) -> None:
    """Without the odd profiles they give g(1.6) = 1.6. Otherwise a sharp peak could pass for a smaller scale."""
    for p in range(_SHAPES):
        store(slopes, (_MADE_FROM, p, 0), tile_at(predictors, (FIRST_SHAPE + p, 0)))
    for j in range(_CORNERS):
        store(slopes, (_EVEN, j, 0), exp(_log_slope(predictors, j, 1)))
    mean = tile_of(0.0)
    for j in range(len(_PINNED)):
        mean += _PINNED[j] * tile_at(slopes, (_EVEN, j, 0))
    inverse = 1.0 / mean
    for j in range(_CORNERS):
        even = tile_at(slopes, (_EVEN, j, 0)) * inverse
        odd = exp(_log_slope(predictors, j, 0)) if j > 0 else tile_of(1.0)
        store(slopes, (_EVEN, j, 0), even)
        store(slopes, (_ABOVE, j, 0), even * odd)
        store(slopes, (_BELOW, j, 0), even / odd)


@inlined
def to_normal(predictors: Array, slopes: Array, e: Any, parts: Array) -> tuple[Any, Any, Any]:
    """g(e) and its first two derivatives. `parts` gets each corner's part in g and in g', and last the side of 0."""
    e = e + _mean(predictors)
    sign, distance = where(e < 0.0, -1.0, 1.0), magnitude(e)
    g, slope, curvature = tile_of(0.0), tile_of(0.0), tile_of(0.0)
    # A corner's weight in g' is a tent: the ramp up to it less the ramp up to the next.
    ramp, area, rise = tile_of(1.0), distance, tile_of(0.0)
    for j in range(_CORNERS):
        height = where(e < 0.0, tile_at(slopes, (_BELOW, j, 0)), tile_at(slopes, (_ABOVE, j, 0)))
        next_ramp, next_area, next_rise = tile_of(0.0), tile_of(0.0), tile_of(0.0)
        if j < _CORNERS - 1:
            width = RINGS[j + 1] - RINGS[j]
            next_ramp = minimum(maximum((distance - RINGS[j]) * (1 / width), 0.0), 1.0)
            next_area = 0.5 * width * next_ramp * next_ramp + maximum(distance - RINGS[j + 1], 0.0)
            next_rise = where((distance > RINGS[j]) & (distance < RINGS[j + 1]), 1 / width, 0.0)
        in_g, in_slope = sign * height * (area - next_area), height * (ramp - next_ramp)
        store(parts, (0, j, 0), in_g)
        store(parts, (1, j, 0), in_slope)
        g += in_g
        slope += in_slope
        curvature += height * (rise - next_rise)
        ramp, area, rise = next_ramp, next_area, next_rise
    store(parts, (1, _CORNERS, 0), sign)
    return g, slope, sign * curvature


@inlined
def add_shape_scores(scores: Array, slopes: Array, parts: Array, by_e: Any, by_g: Any, by_slope: Any) -> None:
    """The chain rule, from a log-likelihood's derivatives by g(e) and g'(e) to those by the shape predictors."""
    by_all = tile_of(0.0)
    for j in range(_CORNERS):
        store(parts, (0, j, 0), by_g * tile_at(parts, (0, j, 0)) + by_slope * tile_at(parts, (1, j, 0)))
        by_all += tile_at(parts, (0, j, 0))
    for p in range(_SHAPES):
        score = tile_of(0.0)
        for j in range(_CORNERS):
            score += PROFILES[p, j] * tile_at(parts, (0, j, 0))
        if p % 2 == 0:
            score = score * tile_at(parts, (1, _CORNERS, 0)) + MEAN_SHIFTS[p // 2] * by_e
        else:
            for j in range(len(_PINNED)):
                score -= PROFILES[p, j] * _PINNED[j] * by_all * tile_at(slopes, (_EVEN, j, 0))
        store(scores, (FIRST_SHAPE + p, 0), tile_at(scores, (FIRST_SHAPE + p, 0)) + score)


@inlined
def wild_law(t: Any, low_share: float, high_share: float) -> tuple[Any, Any]:
    """What wild values add to the upper tail and the density: on each side of 0, Pr(|T| > t) = 1 / (1 + t / 4)."""
    beyond = WILD_SPREAD / (WILD_SPREAD + magnitude(t))
    tail = where(t < 0.0, high_share + low_share * (1.0 - beyond), high_share * beyond)
    return tail, where(t < 0.0, low_share, high_share) * beyond * beyond * (1 / WILD_SPREAD)
