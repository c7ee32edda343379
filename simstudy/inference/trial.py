"""Trying an estimand on made-up draws, which costs no integral, so that a bad one is refused before any work."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from simstudy.core.batch import Batch
from simstudy.core.estimate import Estimate
from simstudy.core.model import Model
from simstudy.core.quantity import Quantity
from simstudy.core.samples import Array, Covariates, Sample
from simstudy.core.view import View
from simstudy.errors import InputError

_SHIFTS = np.linspace(-0.3, 0.3, 7)[:, None]


@dataclass(frozen=True)
class _Normal:
    """Draws of a normal marker and a binormal curve, each shifted by its own amount."""

    mean: float
    shifts: Array  # (draws, 1)

    def tail(self, x: Covariates, y: Array) -> Array:
        return ndtr(self._means(x) - y)

    def density(self, x: Covariates, y: Array) -> Array:
        return np.exp(-((y - self._means(x)) ** 2) / 2) / np.sqrt(2 * np.pi)

    def threshold(self, x: Covariates, fpf: Any) -> Array:
        return self._means(x) - ndtri(fpf)

    def curve(self, fpf: Array) -> Array:
        return ndtr(1 + self.shifts + ndtri(fpf))

    def _means(self, x: Covariates) -> Array:
        return self.mean + self.shifts + np.linspace(0, 0.1, x.size)


@dataclass(frozen=True)
class MadeUp:
    subjects: Sample  # any that have the right covariates
    levels: Mapping[str, Any]  # of the factors

    def truth(self) -> Model:
        return self._model(np.zeros((1, 1)))

    def size_of(self, quantity: Quantity) -> int:
        """How many values it gives. Among several draws, one must get the values that it gets alone."""
        with np.errstate(all="ignore"):
            (alone,) = quantity.of(self._model(_SHIFTS[:1], point=True))
            among = quantity.of(self._model(_SHIFTS))
        if among.shape != (len(_SHIFTS), len(alone)):
            raise InputError(
                f"{quantity.where}: for {len(_SHIFTS)} draws it returned shape {among.shape}, and not"
                f" {(len(_SHIFTS), len(alone))}; keep the leading axis of draws"
            )
        if not np.allclose(among[0], alone, equal_nan=True):
            raise InputError(f"{quantity.where}: it mixes the draws; take sums, means and maxima along axis=1")
        return len(alone)

    def asks_of_diseased(self, quantity: Quantity) -> bool:
        """Whether it needs the model of the diseased."""
        with np.errstate(all="ignore"):
            quantity.of(model := self._model(_SHIFTS[:1], point=True))
        return "diseased" in vars(model)

    def _model(self, shifts: Array, *, point: bool = False) -> Model:
        def batch(mean: float) -> Batch:
            draws = _Normal(mean, shifts)
            return Batch(replace(Estimate.of(draws), curve=draws.curve), self.subjects, point=point)

        return Model(batch(5.0), View(), lambda _: batch(6.0), self.levels)
