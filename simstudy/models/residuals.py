"""A healthy marker whose standardised residuals have an empirical distribution."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy.core.estimate import Tied
from simstudy.core.samples import Array, Covariates, Indices
from simstudy.kernels import ranks
from simstudy.kernels.curves import ROUNDING

TIE_TOLERANCE = 1e-10  # in sd: residuals this close differ only by the rounding of their fitted values


@dataclass(frozen=True)
class Residuals:
    """y = location(x) + scale(x) e, where draw s of e takes the values `ordered[s, :sizes[s]]`, with sd near 1."""

    ordered: Array
    sizes: Indices
    location: Callable[[Covariates], Array]
    scale: Callable[[Covariates], Array | float]

    def tail(self, x: Covariates, y: Array) -> Tied:
        residuals = np.ascontiguousarray((y - self.location(x)) / self.scale(x))
        return Tied(*ranks.upper_tails(self.ordered, self.sizes, residuals, TIE_TOLERANCE))

    def threshold(self, x: Covariates, fpf: Any) -> Array:
        sizes = self.sizes[:, None]
        above = np.minimum((sizes * (fpf * ROUNDING)).astype(int), sizes - 1)
        return self.location(x) + self.scale(x) * np.take_along_axis(self.ordered, sizes - 1 - above, axis=1)
