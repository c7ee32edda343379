"""A scenario states distributions. Its data and its truth are both derived from that statement."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from simstudy.core import seeds
from simstudy.core.grids import THRESHOLD_POINTS, THRESHOLD_QUANTILES
from simstudy.core.samples import Covariates, Sample
from simstudy.errors import unknown
from simstudy.simulation.laws import Factor
from simstudy.simulation.population import Population


class Scenario:
    """The laws of covariates and marker in the healthy and the diseased.

    covariates:          Name -> a SciPy distribution, a `Factor`, or a function of earlier covariates that
                         returns one. A tuple of names takes a `multivariate_normal`.
    healthy, diseased:   The marker's distribution, or a function of covariates that returns it. Arguments
                         are matched by name, and are arrays with one value a subject.
    diseased_covariates: The covariates whose law differs among the diseased.
    correlation:         {(name, name): correlation} of a Gaussian copula, in both groups.
    factors:             Numeric covariates that estimators should treat as levels.
    by:                  The factor that interacts with the other covariates.
    title:               What figures call the scenario, if not its name.
    """

    def __init__(
        self,
        *,
        healthy: Any,
        diseased: Any,
        covariates: Mapping[Any, Any] | None = None,
        diseased_covariates: Mapping[Any, Any] | None = None,
        correlation: Mapping[tuple[str, str], float] | None = None,
        factors: Sequence[str] = (),
        by: str | None = None,
        title: str | None = None,
    ) -> None:
        covariates, differing = covariates or {}, diseased_covariates or {}
        for name in differing.keys() - covariates.keys():
            raise unknown("covariate in diseased_covariates,", name, covariates)
        self.healthy = Population(covariates, correlation or {}, healthy)
        self.diseased = Population({**covariates, **differing}, correlation or {}, diseased)
        declared = {*([factors] if isinstance(factors, str) else factors), *([by] if by else [])}
        for name in declared - self.healthy.covariates.keys():
            raise unknown("covariate in by or factors,", name, self.healthy.covariates)
        _, x = self.healthy.draw(seeds.generator("trial"), 3)
        self.diseased.draw(seeds.generator("trial"), 3)
        named = {name for name, law in self.healthy.covariates.items() if isinstance(law.given(x), Factor)}
        self.factors = tuple(name for name in x if name in declared | named)
        self.by, self.title = by, title

    def draw(self, rng: np.random.Generator, n_healthy: int, n_diseased: int) -> tuple[Sample, Sample]:
        """A healthy and a diseased sample."""
        return (
            Sample(*self.healthy.draw(rng, n_healthy), self.factors, self.by),
            Sample(*self.diseased.draw(rng, n_diseased), self.factors, self.by),
        )

    @cached_property
    def threshold_grid(self) -> Covariates | None:
        """Where thresholds are scored, if there is just one covariate and it is continuous."""
        if len(self.healthy.covariates) != 1 or self.factors:
            return None
        ((name, law),) = self.healthy.covariates.items()
        high, low = law.given({}).upper_quantile(np.array(THRESHOLD_QUANTILES))
        return Covariates({name: np.linspace(low, high, THRESHOLD_POINTS)})
