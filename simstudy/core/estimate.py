"""The contract between an estimator and everything that uses it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simstudy.core.samples import Array, Covariates


class Tied(NamedTuple):
    """Placement values from an empirical distribution: each subject is spread evenly from `low` to `high`."""

    low: ArrayLike  # Pr(Y > y | x)
    high: ArrayLike  # Pr(Y >= y | x)


class Interval(NamedTuple):
    """An estimate with its limits, which are NaN if it has none."""

    estimate: Any
    low: Any
    high: Any


@dataclass(frozen=True)
class Posterior:
    """What the checks of a Bayesian model need."""

    chains: int
    traces: Callable[[], Mapping[str, Array]]  # quantities that no relabelling changes, (chains, draws a chain)
    simulate: Callable[[np.random.Generator], Array]  # a new healthy marker sample, from a random draw
    longer: Callable[[], "Estimate | None"] = lambda: None  # the fit with its chains run on, if they can be


@dataclass(frozen=True)
class Estimate:
    """What an estimator found. The framework evaluates it on the grids that it needs.

    The curve comes from one of `placements`, `tail` or `curve`. A part that is given only in `draws` is
    estimated by its mean over them. `curve`, `area` and `threshold` may return an `Interval` of their own.

    placements: Pr(healthy marker > y | x) of each diseased subject, (n,).
    weights:    Of the diseased subjects, (n,). Equal by default; they need not sum to 1.
    tail:       (x, y) -> Pr(healthy marker > y | x), (m,). It also yields covariate-specific curves.
    threshold:  (x, fpf) -> the marker value that this share of the healthy exceed at each row of x, (m,).
    density:    (x, y) -> the healthy marker's density at y given x, (m,).
    curve:      (fpf) -> the TPF at each, for a method without placement values.
    area:       (limit) -> the area under `curve` from FPF 0 to `limit`. By default it is integrated.
    draws:      Posterior or bootstrap draws, for intervals: an Estimate whose arrays, given and returned,
                have a leading axis of draws. Or a function that yields such Estimates batch by batch,
                the same ones whenever it is called, so that draws x subjects are never in memory.
                Or just placement values, (draws, n).
    """

    placements: ArrayLike | Tied | None = None
    weights: ArrayLike | None = field(default=None, kw_only=True)
    tail: Callable[[Covariates, Array], Any] | None = field(default=None, kw_only=True)
    threshold: Callable[[Covariates, Any], Any] | None = field(default=None, kw_only=True)
    density: Callable[[Covariates, Array], Any] | None = field(default=None, kw_only=True)
    curve: Callable[[Array], Any] | None = field(default=None, kw_only=True)
    area: Callable[[float], Any] | None = field(default=None, kw_only=True)
    draws: "Estimate | Callable[[], Iterable[Estimate]] | ArrayLike | None" = field(default=None, kw_only=True)
    diagnostics: Mapping[str, Any] = field(default_factory=dict, kw_only=True)
    posterior: Posterior | None = field(default=None, kw_only=True)

    @classmethod
    def of(cls, model: Any) -> "Estimate":
        """From a model of the healthy marker: an object with `tail` and `threshold`, and perhaps `density`."""
        return cls(tail=model.tail, threshold=model.threshold, density=getattr(model, "density", None))

    @property
    def is_empty(self) -> bool:
        return all(
            part is None for part in (self.placements, self.tail, self.threshold, self.curve, self.area, self.draws)
        )

    def batches(self) -> Iterable["Estimate"]:
        """The draws, in whichever form they were given."""
        if self.draws is None:
            return ()
        return map(as_estimate, self.draws() if callable(self.draws) else [self.draws])


def as_estimate(returned: Any) -> Estimate:
    """An Estimate as it is; anything else as placement values."""
    return returned if isinstance(returned, Estimate) else Estimate(returned)
