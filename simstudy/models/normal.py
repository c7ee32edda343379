"""A healthy marker that is normal given covariates, or a mixture of normals."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy.core.estimate import Estimate
from simstudy.core.samples import Array, Covariates, cached_by_covariates
from simstudy.kernels import mixture
from simstudy.kernels.lanes import as_tiles
from simstudy.models.design import Design


@dataclass(frozen=True)
class NormalMixture:
    """Some draws of (y - centre) / scale ~ sum of w_l N(z' beta_l, sd_l^2). Results are (draws, m)."""

    tiles: Callable[[Covariates], Array]  # the design, as the kernels take it
    centre: float
    scale: float
    weights: Array  # (draws, L)
    coefficients: Array  # (draws, L, Q)
    sd: Array  # (draws, L)
    single_precision: bool  # of tails and thresholds

    def tail(self, x: Covariates, y: Array) -> Array:
        return mixture.upper_tails(*self._at(x), self._standardised(y), single=self.single_precision)

    def density(self, x: Covariates, y: Array) -> Array:
        return mixture.upper_tails(*self._at(x), self._standardised(y), density=True) / self.scale

    def threshold(self, x: Covariates, fpf: Any) -> Array:
        shares = np.array(fpf, dtype=float).reshape(-1)
        return self.centre + self.scale * mixture.upper_quantiles(*self._at(x), x.size, shares, self.single_precision)

    def _standardised(self, y: Array) -> Array:
        return np.ascontiguousarray(np.atleast_2d(y - self.centre) / self.scale)

    def _at(self, x: Covariates) -> tuple[Array, Array, Array, Array]:
        z, beta, sd = self.tiles(x), self.coefficients, self.sd
        if beta.shape != (*self.weights.shape, z.shape[1]) or sd.shape != self.weights.shape:
            raise ValueError(f"coefficients {beta.shape} and sd {sd.shape} do not fit {z.shape[1]} columns")
        return self.weights, beta, sd, z


def normal_model(
    design: Design, centre: float = 0.0, scale: float = 1.0, *, single_precision: bool = False
) -> Callable[..., Estimate]:
    """A function from draws of (y - centre) / scale ~ sum of w_l N(z' beta_l, sd_l^2) to their Estimate.

    It takes `coefficients` (draws, L, Q), `sd` (draws, L) and `weights` (draws, L), or for a single
    normal just (draws, Q) and (draws,). With `single_precision`, tails and thresholds are twice as quick, and good to
    about seven digits.
    """
    tiles = cached_by_covariates(lambda x: as_tiles(design(x)))

    def estimate(coefficients: Array, sd: Array, weights: Array | None = None) -> Estimate:
        if weights is None:
            coefficients, sd, weights = coefficients[:, None], sd[:, None], np.ones((len(sd), 1))
        weights, coefficients, sd = (np.ascontiguousarray(each, dtype=float) for each in (weights, coefficients, sd))
        return Estimate.of(NormalMixture(tiles, centre, scale, weights, coefficients, sd, single_precision))

    return estimate
