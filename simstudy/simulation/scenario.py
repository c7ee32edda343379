"""A scenario states distributions. Its data and its truth are both derived from that statement."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from simstudy.core import seeds
from simstudy.core.samples import Sample
from simstudy.errors import require_known
from simstudy.simulation.laws import Factor
from simstudy.simulation.observation import Observation, Step
from simstudy.simulation.population import Population

_TRIED, _FINGERPRINTED, _FOR_LEVELS = 500, 200, 20_000  # subjects


class Scenario:
    """The laws of covariates and marker in the healthy and the diseased.

    covariates:          Name -> a SciPy distribution, a `Factor`, or a function of earlier covariates that
                         returns one. A tuple of names takes a `multivariate_normal` or a DataFrame. Or just a
                         DataFrame, whose rows are drawn whole.
    healthy, diseased:   The marker's distribution, or a function of covariates that returns it. Arguments
                         are matched by name, and are arrays with one value a subject.
    diseased_covariates: The covariates whose law differs among the diseased.
    correlation:         {(name, name): correlation} of a Gaussian copula, in both groups.
    factors:             Numeric covariates that estimators should treat as levels.
    by:                  The factor that interacts with the other covariates.
    observe:             A function from (healthy, diseased, rng) to the two samples as they are observed, or a list
                         of such steps. The truth is that of the laws above, whatever they do.
    title:               What figures call the scenario, if not its name.
    """

    def __init__(
        self,
        *,
        healthy: Any,
        diseased: Any,
        covariates: Mapping[Any, Any] | pd.DataFrame | None = None,
        diseased_covariates: Mapping[Any, Any] | pd.DataFrame | None = None,
        correlation: Mapping[tuple[str, str], float] | None = None,
        factors: Sequence[str] = (),
        by: str | None = None,
        observe: Step | Sequence[Step] | None = None,
        title: str | None = None,
    ) -> None:
        covariates = _by_name(covariates, {})
        differing = _by_name(diseased_covariates, covariates)
        require_known("covariate in diseased_covariates,", differing, covariates)
        self.healthy = Population(covariates, correlation or {}, healthy)
        self.diseased = Population({**covariates, **differing}, correlation or {}, diseased)
        declared = {*([factors] if isinstance(factors, str) else factors), *([by] if by else [])}
        require_known("covariate in by or factors,", declared, self.healthy.covariates)
        _, x = self.healthy.draw(seeds.generator("trial"), 3)
        named = {name for name, law in self.healthy.covariates.items() if isinstance(law.given(x), Factor)}
        named |= set(self.healthy.table.factors if self.healthy.table else ())
        self.factors = tuple(name for name in x if name in declared | named)
        self.by, self.title, self._observation = by, title, Observation(observe)
        rng = seeds.generator("trial")
        healthy_subjects, self.example = self.draw_unobserved(rng, *[_TRIED if observe else 3] * 2)
        self._observation.try_out(healthy_subjects, self.example, rng, self)

    def draw(self, rng: np.random.Generator, n_healthy: int, n_diseased: int) -> tuple[Sample, Sample]:
        """A healthy and a diseased sample, as they are observed."""
        return self._observation.of(*self.draw_unobserved(rng, n_healthy, n_diseased), rng, self)

    def draw_unobserved(self, rng: np.random.Generator, n_healthy: int, n_diseased: int) -> tuple[Sample, Sample]:
        """The same, straight from the laws."""
        return (
            Sample(*self.healthy.draw(rng, n_healthy), self.factors, self.by),
            Sample(*self.diseased.draw(rng, n_diseased), self.factors, self.by),
        )

    @cached_property
    def levels(self) -> dict[str, Any]:
        """Each factor's levels among the healthy, in order."""
        laws = {name: self.healthy.covariates[name].fixed for name in self.factors}
        drawn = {} if all(laws.values()) else self.healthy.draw(seeds.generator("levels"), _FOR_LEVELS)[1]
        return {name: np.unique(law.atoms()[0] if law else drawn[name]) for name, law in laws.items()}

    @cached_property
    def fingerprint(self) -> str:
        """Of what it draws, observed and not, and of both laws' tails there.

        They are weighted sums to eight digits, which another CPU's last bits do not reach.
        """
        with seeds.global_streams_from("fingerprint"):
            plain = self.draw_unobserved(rng := seeds.generator("fingerprint"), _FINGERPRINTED, _FINGERPRINTED)
            samples = [*plain, *self._observation.of(*plain, rng, self)]
        columns = [group.marker.given(each.x).tail(each.y) for group in (self.healthy, self.diseased) for each in plain]
        for sample in samples:
            columns += [sample.y, *sample.x.values(), *([] if sample.cluster is None else [sample.cluster])]
        for table in filter(None, [self.healthy.table, self.diseased.table]):  # all its rows, and not just those drawn
            columns += table.columns.values()
        parts = [list(self.healthy.covariates), self.factors, self.by, *map(_summed, columns)]
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]

    @property
    def has_one_continuous_covariate(self) -> bool:
        return len(self.healthy.covariates) == 1 and not self.factors


def _summed(column: Any) -> Any:
    if column.dtype.kind != "f":
        return column.tolist()
    values, weights = np.nan_to_num(column, nan=0.5), np.linspace(1, 2, len(column))
    return f"{np.abs(values) @ weights:.7e} {np.abs(values - values[:1]) @ weights:.7e} {np.sign(values) @ weights:.7e}"


def _by_name(given: Mapping[Any, Any] | pd.DataFrame | None, healthy: Mapping[Any, Any]) -> Mapping[Any, Any]:
    """A table alone stands for all its columns, or among the diseased for those of the healthy's table."""
    if not isinstance(given, pd.DataFrame):
        return given or {}
    keys = [key for key, statement in healthy.items() if isinstance(statement, pd.DataFrame)]
    return {keys[0] if keys else tuple(given.columns): given}
