"""A healthy marker with a distribution of its own in each stratum: empirical, or normal."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy.core.estimate import Estimate, Tied
from simstudy.core.samples import Array, Cells, Covariates, Indices, Sample, grouped
from simstudy.errors import InputError
from simstudy.kernels import ranks
from simstudy.kernels.curves import ROUNDING
from simstudy.models.normal import normal_model
from simstudy.models.residuals import TIE_TOLERANCE

_STANDARD_NORMAL = normal_model(lambda x: np.ones((x.size, 1)))


class RankedStrata:
    """The healthy subjects, in order of stratum and then of marker."""

    def __init__(self, healthy: Sample, strata: Cells) -> None:
        self.strata, codes = strata, strata.codes(healthy.x)
        self._order, self.bounds = grouped(codes, healthy.y)
        self.y, self._distinct = healthy.y[self._order], np.unique(healthy.y)
        self._keys = self._key(codes[self._order], self.y, "left")
        # Every batch of draws asks about the same diseased subjects, so their positions are kept.
        self._last_x: Covariates | None = None
        self._last_y: Array | None = None
        self._last_positions: list[Indices] = []

    def estimate(self, weights: Array) -> Estimate:
        """From draws of the healthy subjects' weights, (draws, n)."""
        return Estimate.of(EmpiricalStrata(self, ranks.shares_from(weights, self._order, self.bounds)))

    def positions(self, x: Covariates, y: Array) -> list[Indices]:
        """The first healthy subject above each y and, if any y is tied, the first at or above it."""
        if x is not self._last_x or y is not self._last_y:
            above, from_tie = (self._first_at(self.strata.codes(x), y, side) for side in ("right", "left"))
            self._last_x, self._last_y = x, y
            self._last_positions = [above] if (above == from_tie).all() else [above, from_tie]
        return self._last_positions

    def _key(self, stratum: Indices, y: Array, side: Any) -> Indices:
        """One increasing number for stratum and marker, so that one search places a subject in its own stratum."""
        return stratum * (len(self._distinct) + 1) + np.searchsorted(self._distinct, y, side)

    def _first_at(self, stratum: Indices, y: Array, side: Any) -> Indices:
        position = np.searchsorted(self._keys, self._key(stratum, y, side))
        return np.where(position < self.bounds[stratum + 1], position, len(self._keys))


@dataclass(frozen=True)
class EmpiricalStrata:
    """Some draws of the empirical distribution in each stratum."""

    ranked: RankedStrata
    shares: Array  # of its stratum's weight at or after each subject, (draws, n + 1); the last is 0

    def tail(self, x: Covariates, y: Array) -> Tied:
        ends = [
            self.shares.take(each, axis=1) if each.ndim == 1 else np.take_along_axis(self.shares, each, axis=1)
            for each in self.ranked.positions(x, y)
        ]
        return Tied(ends[0], ends[-1])

    def threshold(self, x: Covariates, fpf: Any) -> Array:
        starts, strata = self.ranked.bounds[:-1], self.ranked.strata
        exceeding = np.add.reduceat(self.shares[:, :-1] > fpf * ROUNDING, starts, axis=1, dtype=np.int32)
        by_stratum = self.ranked.y[starts + np.maximum(exceeding - 1, 0)]
        return by_stratum.take(strata.codes(x), axis=1) if len(strata) > 1 else by_stratum


class GroupedStrata:
    """The healthy subjects, in order of stratum."""

    def __init__(self, healthy: Sample, strata: Cells) -> None:
        codes = strata.codes(healthy.x)
        self._order, bounds = grouped(codes)
        self._strata, self._starts = strata, bounds[:-1]
        self._y, self._codes = healthy.y[self._order], codes[self._order]
        self._extent = np.maximum.reduceat(self._y, self._starts) - np.minimum.reduceat(self._y, self._starts)
        if not self._extent.all():
            raise InputError("a stratum's healthy marker is constant or has one subject, so it cannot be normal")

    def estimate(self, counts: Array) -> Estimate:
        """A normal with each stratum's mean and sd, from how often each healthy subject was drawn, (draws, n)."""
        counts = counts[:, self._order]
        sizes = np.add.reduceat(counts, self._starts, axis=1)
        mean = np.add.reduceat(counts * self._y, self._starts, axis=1) / sizes
        squares = np.add.reduceat(counts * (self._y - mean[:, self._codes]) ** 2, self._starts, axis=1)
        sd = np.sqrt(squares / np.maximum(sizes - 1, 1)).clip(TIE_TOLERANCE * self._extent)
        errors = _STANDARD_NORMAL(np.zeros((len(counts), 1)), np.ones(len(counts)))
        return Estimate.of(NormalStrata(self._strata, mean, sd, errors))


@dataclass(frozen=True)
class NormalStrata:
    """Some draws of a normal distribution in each stratum."""

    strata: Cells
    mean: Array  # (draws, strata)
    sd: Array
    errors: Any  # the standard normal's Estimate

    def tail(self, x: Covariates, y: Array) -> Array:
        mean, sd = self._at(x)
        return self.errors.tail(x, (y - mean) / sd)

    def density(self, x: Covariates, y: Array) -> Array:
        mean, sd = self._at(x)
        return self.errors.density(x, (y - mean) / sd) / sd

    def threshold(self, x: Covariates, fpf: Any) -> Array:
        mean, sd = self._at(x)
        return mean + sd * self.errors.threshold(x, fpf)

    def _at(self, x: Covariates) -> tuple[Array, Array]:
        codes = self.strata.codes(x)
        return self.mean.take(codes, axis=1), self.sd.take(codes, axis=1)
