"""The adaptive model of the healthy marker: warp(y) = location(x) + scale(x) e, with some values wild."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy.core.estimate import Estimate, Tied
from simstudy.core.samples import Array, Covariates, cached_by_covariates
from simstudy.kernels import predictions
from simstudy.kernels.lanes import as_columns
from simstudy.models.adaptive.prior import Model
from simstudy.models.adaptive.support import Support
from simstudy.models.adaptive.warps import WILDEST, Warp


class Form:
    """What all the draws of a fit share."""

    def __init__(self, support: Support, warp: Warp, model: Model) -> None:
        self.support, self.warp, self.terms = support, warp, model.terms
        self.design = cached_by_covariates(lambda x: as_columns(model.design(x)))

    def recorded(self, latent: Array) -> Array:
        return self.support.recorded(self.warp.inverse(latent))


@dataclass(frozen=True)
class Adaptive:
    """Some draws of the model. Results are (draws, m)."""

    form: Form
    beta: Array  # (draws, P)
    shares: Array  # (draws, 3): of ordinary, wildly low and wildly high values

    def take(self, draws: Any) -> "Adaptive":
        return Adaptive(self.form, *(np.ascontiguousarray(each[draws]) for each in (self.beta, self.shares)))

    def _above(self, x: Covariates, underlying: Array, *, density: bool = False) -> Array:
        form, t = self.form, np.atleast_2d(self.form.warp.forward(underlying)).clip(-WILDEST, WILDEST)
        return predictions.upper_tails(form.terms, self.beta, self.shares, form.design(x), t, density=density)

    def tail(self, x: Covariates, y: Array) -> Tied:
        low, high = self.form.support.cells(y)
        above = self._above(x, high)
        return Tied(above, above if np.array_equal(low, high) else np.maximum(self._above(x, low), above))

    def density(self, x: Covariates, y: Array) -> Array:
        """At a value that has a cell, its probability over the cell's width."""
        smooth = self._above(x, y, density=True) * np.exp(self.form.warp.log_slope(y))
        if not (widths := self.form.support.widths(y)).any():
            return smooth
        above, from_tie = self.tail(x, y)
        return np.where(widths > 0, np.subtract(from_tie, above) / (widths + (widths == 0)), smooth)

    def latent_threshold(self, x: Covariates, fpf: Any) -> Array:
        """`fpf` is one number, a column with one for each draw, or a row with one for each subject."""
        form = self.form
        return predictions.upper_quantiles(form.terms, self.beta, self.shares, form.design(x), x.size, fpf)

    def threshold(self, x: Covariates, fpf: Any) -> Array:
        return self.form.recorded(self.latent_threshold(x, fpf))

    def median_threshold(self, x: Covariates, fpf: float) -> Array:
        """(m,). Unlike the mean it is the same on every scale, and a value that the marker can take."""
        return self.form.recorded(np.median(self.latent_threshold(x, fpf), axis=0))

    def as_estimate(self) -> Estimate:
        return Estimate.of(self)
