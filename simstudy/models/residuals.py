"""A healthy marker whose standardised residuals have an empirical distribution."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simstudy.core.estimate import Estimate, Tied
from simstudy.core.samples import Array, Covariates, Indices, Sample
from simstudy.kernels import ranks
from simstudy.kernels.curves import ROUNDING

TIE_TOLERANCE = 1e-10  # in sd: residuals this close differ only by the rounding of their fitted values
_SPACING, _NOISE = 10 * TIE_TOLERANCE, 1e-14  # in sd; and relative to a value, what arithmetic does to equal ones


def keeping_order(fit: Callable[[Sample], Estimate], healthy: Sample, diseased: Sample) -> Estimate:
    """`fit(healthy)`, where values that differ by less than the tolerance, such as tiny probabilities, stay apart.

    The fit sees them moved apart by a few tolerances, and its thresholds are moved back.
    """
    values = np.unique(np.concatenate([healthy.y, diseased.y]))
    gaps, spacing = np.diff(values), _SPACING * healthy.y.std()
    added = np.where(gaps > _NOISE * np.abs(values[1:]), (spacing - gaps).clip(0), 0)
    if not (added > spacing - 2 * TIE_TOLERANCE * healthy.y.std()).any():
        return fit(healthy)
    apart = values + np.append(0, added.cumsum())

    def moved(y: Array, source: Array, target: Array) -> Array:
        within = np.clip(y, source[0], source[-1])
        return np.interp(within, source, target) + (y - within)

    diseased_apart = moved(diseased.y, values, apart)  # once, since every batch of draws asks about them

    def as_fitted(y: Array) -> Array:
        return diseased_apart if np.array_equal(y, diseased.y) else moved(y, values, apart)

    def on_own_scale(part: Any) -> Estimate:
        return replace(
            part,
            tail=lambda x, y: part.tail(x, as_fitted(y)),
            threshold=lambda x, fpf: moved(part.threshold(x, fpf), apart, values),
        )

    estimate = fit(replace(healthy, y=moved(healthy.y, values, apart)))
    return replace(on_own_scale(estimate), draws=lambda: map(on_own_scale, estimate.batches()))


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
