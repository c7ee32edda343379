"""A fit whose chains, if it has any, have been run until they agree or can go no further."""

from functools import cached_property

import pandas as pd

from simstudy.analysis import diagnostics
from simstudy.analysis.estimands import areas
from simstudy.analysis.method import Method, one_thread
from simstudy.analysis.misfit import Misfit, plain_misfit
from simstudy.core.estimate import Estimate, Posterior
from simstudy.core.samples import Array, Sample
from simstudy.data.dataset import check_covariates
from simstudy.errors import InputError, NotApplicable
from simstudy.inference.fitted import Fitted

_SHORTEST_CHAIN = 8  # that R-hat is defined for


class Sampled:
    """An Estimate, with the traces and the convergence of its chains."""

    def __init__(self, estimate: Estimate, diseased: Sample, method: Method) -> None:
        self.estimate, self._diseased, self._method = estimate, diseased, method

    @property
    def is_bayesian(self) -> bool:
        return self.estimate.posterior is not None

    @property
    def posterior(self) -> Posterior:
        if self.estimate.posterior is None:
            raise NotApplicable(f"{self._method.estimator.name} has no posterior to check")
        return self.estimate.posterior

    @cached_property
    def traces(self) -> dict[str, Array]:
        """Quantities that no relabelling of components changes, (chains, draws a chain)."""
        own, shape = dict(self.posterior.traces()), (self.posterior.chains, -1)
        quantities = (each.quantity() for each in areas(self._method.paauc_fpf))
        found = Fitted(self.estimate, self._diseased).values(dict(zip(["AAUC", "pAAUC"], quantities, strict=True)))
        return own | {name: values.draws().reshape(shape) for name, values in found.items()}

    @cached_property
    def convergence(self) -> pd.DataFrame | None:
        if self.is_bayesian and self.posterior.chains > 1 and self.traces["AAUC"].shape[1] >= _SHORTEST_CHAIN:
            return diagnostics.convergence(self.traces)
        return None

    @property
    def needs_longer_chains(self) -> bool:
        table = self.convergence
        return table is not None and not diagnostics.has_converged(table, self.traces["AAUC"].size)

    @cached_property
    def diagnostics(self) -> dict:
        """The estimator's own, with the worst R-hat and effective sample size."""
        if (table := self.convergence) is None:
            return dict(self.estimate.diagnostics)
        return {**self.estimate.diagnostics, "rhat": float(table["rhat"].max()), "ess": float(table["ess"].min())}


def sample(method: Method, healthy: Sample, diseased: Sample, stream: str = "healthy") -> Sampled:
    sampled = Sampled(method.fit(healthy, diseased, stream), diseased, method)
    while sampled.needs_longer_chains and (longer := sampled.posterior.longer()) is not None:
        sampled = Sampled(longer, diseased, method)
    return sampled


class ModelOfDiseased:
    """The same estimator fitted to the diseased, when it is first called for."""

    def __init__(self, method: Method, diseased: Sample) -> None:
        self._method, self._diseased = method, diseased
        self.fitted: Sampled | None = None

    def __call__(self) -> Sampled:
        if self.fitted is None:
            check_covariates(self._diseased, "diseased")
            try:
                self.fitted = sample(self._method, self._diseased, self._diseased, "diseased")
            except InputError as error:
                raise InputError(f"in the model of the diseased: {str(error).replace('healthy', 'diseased')}") from None
        return self.fitted

    @cached_property
    def misfit(self) -> Misfit | None:
        with one_thread():
            return plain_misfit(self().estimate, self._diseased, "diseased")
