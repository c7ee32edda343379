"""exp, log and the normal tail on lanes, as polynomials with relative error under 1e-11, or in single precision."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from simstudy.kernels import lanes
from simstudy.kernels.jit import inlined
from simstudy.kernels.lanes import magnitude, maximum, minimum, polynomial, where

FARTHEST = 30.0  # in sd; the tail there is 5e-198, so a smooth placement value is never 0
_PIVOT = 6.0
_ROUNDER = 1.5 * 2**52 + 1023  # adding it leaves the nearest integer, plus the exponent bias, in the low bits
_SINGLE_FARTHEST, _SINGLE_PIVOT, _SINGLE_ROUNDER = 12.0, 3.5, 1.5 * 2**23 + 127
_LOG_2 = math.log(2)
_DENSITY_AT_0 = 1 / math.sqrt(2 * math.pi)


def _interpolate(function: Callable[[float], float], degree: int, low: float, high: float) -> tuple[float, ...]:
    series = Chebyshev.interpolate(np.vectorize(function), degree, domain=[low, high])
    return tuple(map(float, series.convert(kind=Polynomial).coef.real))


def _tail_over_gaussian(t: float, pivot: float = _PIVOT) -> float:
    z = pivot / t - pivot
    return math.erfc(z / math.sqrt(2)) / 2 * math.exp(z * z / 2) / t


_POWER_OF_2 = _interpolate(math.exp2, 9, -0.5, 0.5)
_TAIL = _interpolate(_tail_over_gaussian, 14, _PIVOT / (_PIVOT + FARTHEST), 1)
_SINGLE_POWER_OF_2 = _interpolate(math.exp2, 5, -0.5, 0.5)
_SINGLE_TAIL = _interpolate(
    lambda t: _tail_over_gaussian(t, _SINGLE_PIVOT), 7, _SINGLE_PIVOT / (_SINGLE_PIVOT + _SINGLE_FARTHEST), 1
)
_LOG = _interpolate(lambda square: 2 * math.atanh(square**0.5) / square**0.5, 6, 0, 0.03)


@inlined
def _exp2(x: Any) -> Any:
    rounded = x + _ROUNDER
    return polynomial(x - (rounded - _ROUNDER), _POWER_OF_2) * lanes.low_bits_to_exponent(rounded)


@inlined
def exp(x: Any) -> Any:
    """For x up to 700. Below -500 it stays at exp(-500), clear of slow subnormal numbers."""
    return _exp2(maximum(x, -500.0) * (1 / _LOG_2))


@inlined
def log(x: Any) -> Any:
    """For positive x that is not subnormal."""
    exponent = lanes.with_exponent_52(lanes.exponent_to_low_bits(x)) - (2.0**52 + 1023)
    mantissa = lanes.with_exponent_0(lanes.mantissa_bits(x))
    high = mantissa > math.sqrt(2)
    mantissa, exponent = where(high, mantissa * 0.5, mantissa), where(high, exponent + 1.0, exponent)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    return exponent * _LOG_2 + ratio * polynomial(ratio * ratio, _LOG)


@inlined
def normal(z: Any) -> tuple[Any, Any]:
    """The standard normal's upper tail and density at z."""
    distance = minimum(magnitude(z), FARTHEST)
    gaussian = _exp2(distance * distance * (-0.5 / _LOG_2))
    t = _PIVOT / (_PIVOT + distance)
    tail = gaussian * t * polynomial(t, _TAIL)
    return where(z < 0.0, 1.0 - tail, tail), gaussian * _DENSITY_AT_0


@inlined
def single_normal(z: Any) -> tuple[Any, Any]:
    """`normal` of lanes in single precision, which take half the registers and need half the terms.

    The error is under 2e-7, and the relative error under 2e-5 as far as 12 sd, beyond which the values stay.
    """
    distance = minimum(magnitude(z), _SINGLE_FARTHEST)
    power = distance * distance * (-0.5 / _LOG_2)
    rounded = power + _SINGLE_ROUNDER
    gaussian = polynomial(power - (rounded - _SINGLE_ROUNDER), _SINGLE_POWER_OF_2)
    gaussian *= lanes.low_bits_to_single_exponent(rounded)
    t = _SINGLE_PIVOT / (_SINGLE_PIVOT + distance)
    tail = gaussian * t * polynomial(t, _SINGLE_TAIL)
    return where(z < 0.0, 1.0 - tail, tail), gaussian * _DENSITY_AT_0
