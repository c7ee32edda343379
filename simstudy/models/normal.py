"""A healthy marker that is normal given covariates, or a mixture of normals."""

from collections.abc import Callable
from typing import Any

import numpy as np

from simstudy.core.estimate import Estimate
from simstudy.core.samples import Array, Covariates, remembered
from simstudy.kernels import mixture
from simstudy.kernels.lanes import as_tiles
from simstudy.models.design import Design


def normal_model(design: Design, centre: float = 0.0, scale: float = 1.0) -> Callable[..., Estimate]:
    """A function from draws of (y - centre) / scale ~ sum of w_l N(z' beta_l, sd_l^2) to their Estimate.

    It takes `coefficients` (draws, L, Q), `sd` (draws, L) and `weights` (draws, L), or for a single
    normal just (draws, Q) and (draws,).
    """

    @remembered
    def tiles(x: Covariates) -> Array:
        return as_tiles(design(x))

    def estimate(coefficients: Array, sd: Array, weights: Array | None = None) -> Estimate:
        if weights is None:
            coefficients, sd, weights = coefficients[:, None], sd[:, None], np.ones((len(sd), 1))
        w, beta, sigma = (np.ascontiguousarray(array, dtype=float) for array in (weights, coefficients, sd))

        def checked_tiles(x: Covariates) -> Array:
            z = tiles(x)
            if beta.shape != (*w.shape, z.shape[1]) or sigma.shape != w.shape:
                raise ValueError(f"coefficients {beta.shape} and sd {sigma.shape} do not fit {z.shape[1]} columns")
            return z

        def tail(x: Covariates, y: Array, density: bool = False) -> Array:
            standard = np.ascontiguousarray(np.atleast_2d(y - centre) / scale)
            return mixture.upper_tails(w, beta, sigma, checked_tiles(x), standard, density)

        def threshold(x: Covariates, fpf: Any) -> Array:
            shares = np.array(fpf, dtype=float).reshape(-1)
            return centre + scale * mixture.upper_quantiles(w, beta, sigma, checked_tiles(x), x.size, shares)

        return Estimate(tail=tail, threshold=threshold, density=lambda x, y: tail(x, y, True) / scale)

    return estimate
