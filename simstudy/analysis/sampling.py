"""A fit whose chains, if it has any, have been run until they agree or can go no further."""

from functools import cached_property, partial

import pandas as pd

from simstudy.analysis import diagnostics
from simstudy.analysis.method import Method
from simstudy.core.batch import Batch
from simstudy.core.estimate import Estimate
from simstudy.core.measure import evaluate
from simstudy.core.samples import Array, Sample

_SHORTEST_CHAIN = 8  # that R-hat is defined for


class Sampled:
    """An Estimate, with the traces and the convergence of its chains."""

    def __init__(self, estimate: Estimate, diseased: Sample, paauc_fpf: float) -> None:
        self.estimate, self._diseased, self._paauc_fpf = estimate, diseased, paauc_fpf

    @cached_property
    def traces(self) -> dict[str, Array]:
        """Quantities that no relabelling of components changes, (chains, draws a chain)."""
        if (posterior := self.estimate.posterior) is None:
            return {}
        areas = {"AAUC": partial(Batch.area, limit=1.0), "pAAUC": partial(Batch.area, limit=self._paauc_fpf)}
        found = evaluate(self.estimate, self._diseased, areas)
        return {**posterior.traces(), **{name: v.draws().reshape(posterior.chains, -1) for name, v in found.items()}}

    @cached_property
    def convergence(self) -> pd.DataFrame | None:
        several = self.estimate.posterior is not None and self.estimate.posterior.chains > 1
        if not several or self.traces["AAUC"].shape[1] < _SHORTEST_CHAIN:
            return None
        return diagnostics.convergence(self.traces)

    @property
    def diagnostics(self) -> dict:
        """The estimator's own, with the worst R-hat and effective sample size."""
        if (table := self.convergence) is None:
            return dict(self.estimate.diagnostics)
        return {**self.estimate.diagnostics, "rhat": float(table["rhat"].max()), "ess": float(table["ess"].min())}


def sample(method: Method, healthy: Sample, diseased: Sample, stream: str = "healthy") -> Sampled:
    sampled = Sampled(method.fit(healthy, diseased, stream), diseased, method.paauc_fpf)
    while (table := sampled.convergence) is not None and not diagnostics.has_converged(
        table, sampled.traces["AAUC"].size
    ):
        if (posterior := sampled.estimate.posterior) is None or (longer := posterior.longer()) is None:
            break
        sampled = Sampled(longer, diseased, method.paauc_fpf)
    return sampled
