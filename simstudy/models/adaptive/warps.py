"""Increasing maps from a marker to the latent scale on which it is modelled. All keep infinities as they are."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import ndtri

from simstudy.core.samples import Array, Indices

WILDEST = 1e30  # latent values are held within this
_LARGEST_EXPONENT = 300


class Stage(Protocol):
    def forward(self, y: Array) -> Array: ...
    def inverse(self, t: Array) -> Array: ...
    def log_slope(self, y: Array) -> Array: ...


@dataclass(frozen=True)
class Logarithm:
    """asinh(y / smallest): log |y| but for a constant and the sign, and defined for a stray 0 or negative value too."""

    smallest: float

    def forward(self, y: Array) -> Array:
        return np.arcsinh(y / self.smallest)

    def inverse(self, t: Array) -> Array:
        return np.exp((np.abs(t) + np.log(self.smallest / 2)).clip(max=_LARGEST_EXPONENT)) * (
            -np.expm1(-2 * np.abs(t)) * np.sign(t)
        )

    def log_slope(self, y: Array) -> Array:
        return -np.log(np.hypot(y, self.smallest))


@dataclass(frozen=True)
class Odds:
    """y / (1 - |y|), for probabilities and their negatives. From `largest` on, the denominator is held."""

    largest: float

    def forward(self, y: Array) -> Array:
        return y / (1 - np.abs(y).clip(max=self.largest))

    def inverse(self, t: Array) -> Array:
        return t * np.maximum(1 / (1 + np.abs(t)), 1 - self.largest)

    def log_slope(self, y: Array) -> Array:
        return -np.log1p(-np.abs(y).clip(max=self.largest)) * np.where(np.abs(y) < self.largest, 2, 1)


@dataclass(frozen=True)
class Bend:
    """(exp(power u) - 1) / power, which after a logarithm is a Box-Cox power.

    It goes on in a straight line below `start` if the power is positive, or else above it, and so has no bound.
    """

    power: float
    start: float

    def _exponent(self, u: Array) -> Array:
        return (self.power * u).clip(self.power * self.start, _LARGEST_EXPONENT)

    def forward(self, y: Array) -> Array:
        exponent = self._exponent(y)
        return np.expm1(exponent) / self.power + np.exp(exponent) * (y - exponent / self.power)

    def inverse(self, t: Array) -> Array:
        slope = np.maximum(1 + self.power * t, np.exp(self.power * self.start))
        return np.log(slope) / self.power + (t - (slope - 1) / self.power) / slope

    def log_slope(self, y: Array) -> Array:
        return self._exponent(y)


@dataclass(frozen=True)
class Polyline:
    """Straight between increasing points, and beyond them."""

    knots: Array
    values: Array

    def forward(self, y: Array) -> Array:
        return _along(self.knots, self.values, y)[0]

    def inverse(self, t: Array) -> Array:
        return _along(self.values, self.knots, t)[0]

    def log_slope(self, y: Array) -> Array:
        return np.log(_along(self.knots, self.values, y)[1]) + np.zeros_like(y)


def _along(knots: Array, values: Array, at: Array) -> tuple[Array, Array]:
    piece = knots[1:-1].searchsorted(at) if len(knots) > 2 else 0
    slope = (np.diff(values) / np.diff(knots))[piece]
    return values[piece] + slope * (at - knots[piece]), slope


@dataclass(frozen=True)
class Warp:
    """Stages, one after another."""

    name: str
    stages: tuple[Stage, ...] = ()

    def then(self, stage: Stage, name: str | None = None) -> "Warp":
        return Warp(name or self.name, (*self.stages, stage))

    def forward(self, y: Array) -> Array:
        for stage in self.stages:
            y = stage.forward(y)
        return y

    def inverse(self, t: Array) -> Array:
        for stage in reversed(self.stages):
            t = stage.inverse(t)
        return t

    def log_slope(self, y: Array) -> Array:
        result = np.zeros(np.shape(y))
        for stage in self.stages:
            result, y = result + stage.log_slope(y), stage.forward(y)
        return result


class NormalScores:
    """The places where a sample can be cut in two, and the normal quantile of the share below each."""

    def __init__(self, low: Array, high: Array) -> None:
        """From the edges of each value's cell."""
        uppers, first, counts = np.unique(high, return_index=True, return_counts=True)
        lowers, below = low[first], counts.cumsum()
        is_cell = lowers < uppers
        # Between two values, a cell's own edge is the place, or else the middle.
        between = np.where(is_cell[:-1], uppers[:-1], np.where(is_cell[1:], lowers[1:], (uppers[:-1] + lowers[1:]) / 2))
        cuts, below = np.concatenate([lowers[:1], between, uppers[-1:]]), np.append(0, below)
        usable = np.isfinite(cuts) & np.append(True, cuts[1:] > cuts[:-1])
        self.cuts, self.scores = cuts[usable], ndtri((below[usable] + 0.5) / (len(low) + 1))

    def _nearest(self, scores: Array) -> Indices:
        return np.unique(np.abs(np.subtract.outer(scores, self.scores)).argmin(axis=1))

    def _through(self, warp: Warp, chosen: Indices, name: str | None) -> Warp:
        knots, first = np.unique(warp.forward(self.cuts[chosen]), return_index=True)
        scores = self.scores[chosen][first]
        if len(knots) < 2:  # a marker with one cut has no scale of its own
            knot, score = (knots[0], scores[0]) if len(knots) else (0.0, 0.0)
            knots, scores = np.array([knot, knot + (abs(knot) or 1)]), np.array([score, score + 1])
        return warp.then(Polyline(knots, scores), name)

    def standardised(self, warp: Warp) -> Warp:
        """Shifted and scaled to be near standard normal in the middle, whatever lies in the tails."""
        chosen = self._nearest(np.array([-1.0, 1.0])) if len(self.cuts) else np.arange(0)
        if len(chosen) == 1:
            chosen = np.unique(np.clip(chosen + np.array([-1, 1]), 0, len(self.cuts) - 1))
        elif len(chosen) and chosen[1] - chosen[0] < 3 < len(self.cuts) - 1:  # most are tied; look further out
            chosen = self._nearest(np.array([-2.0, 2.0]))
        return self._through(warp, chosen, None)

    def by_ranks(self, warp: Warp, knots: int) -> Warp:
        """Made standard normal at about this many places, among them both edges of every large cell."""
        if len(self.cuts) <= knots:
            return self._through(warp, np.arange(len(self.cuts)), "ranks")
        even = self._nearest(ndtri((np.arange(knots) + 0.5) / knots))
        jumps = np.flatnonzero(np.diff(self.scores) > 0.5)
        jumps = jumps[(self.scores[jumps] < 1.5) & (self.scores[jumps + 1] > -1.5)]
        return self._through(warp, np.unique(np.concatenate([even, jumps, jumps + 1])), "ranks")
