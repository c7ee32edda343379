"""Bandwidths by leave-one-out least squares: a global search, then refinement."""

import numpy as np
from scipy.interpolate import CubicSpline

from simstudy.core.samples import Array
from simstudy.models.bins import Bins

_SUBDIVISIONS = 32


def best_sharpness(bins: Bins, values: Array, step: float, is_linear: bool = False) -> Array:
    """1 / bandwidth for each row of `values` (draws, n).

    Candidates are `step` apart in asinh(range / bandwidth). That is the log scale for small bandwidths,
    and reaches an infinite one, which is often the best. The smallest is a quarter of the median gap in x.
    A cubic spline through their scores then locates the minimum between candidates.
    """
    extent, gap = np.ptp(bins.x), np.median(np.diff(np.unique(bins.x)))
    top = np.arcsinh(4 * extent / gap)
    candidates = np.linspace(0, top, int(top / step) + 2)
    scores = bins.cross_validation(values, np.sinh(candidates) / extent, is_linear)
    # Scores that differ only by rounding tie, and the wider bandwidth wins.
    scores = np.log(scores + 1e-20 * values.shape[1]) + 1e-11 * candidates[:, None]
    fine = np.linspace(0, top, _SUBDIVISIONS * (len(candidates) - 1) + 1)
    flat_at_infinity = (1, np.zeros(len(candidates)))
    interpolate = CubicSpline(candidates, np.eye(len(candidates)), bc_type=(flat_at_infinity, "not-a-knot"))(fine)
    return np.sinh(fine[(scores.T @ interpolate.T).argmin(axis=1)]) / extent
