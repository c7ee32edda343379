"""Checks of a Bayesian fit: whether its chains agree, and whether it reproduces the healthy data."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from simstudy.core.estimate import Posterior
from simstudy.core.samples import Array

WORST_RHAT = 1.05
_GOOD_RHAT, _GOOD_ESS = 1.01, 400
_REPLICATES, _BINS = 500, 30


def convergence(traces: Mapping[str, Array]) -> pd.DataFrame:
    """Rank-normalised split R-hat and bulk effective sample size (Vehtari et al. 2021) of each (chains, draws)."""
    from arviz_stats.base import array_stats  # takes a second to load, which a single chain is spared

    with np.errstate(all="ignore"):
        rows = [(name, float(array_stats.rhat(each)), float(array_stats.ess(each))) for name, each in traces.items()]
    return pd.DataFrame(rows, columns=["quantity", "rhat", "ess"])


def has_converged(table: pd.DataFrame, draws: int) -> bool:
    """Few draws cannot be worth 400 independent ones, and need then be worth only a quarter of their number."""
    return not (table["rhat"].max() > _GOOD_RHAT or table["ess"].min() < min(_GOOD_ESS, draws / 4))


@dataclass(frozen=True)
class PredictiveChecks:
    """The healthy marker, on the modelled scale, beside replicates drawn from the posterior."""

    edges: Array
    densities: Array  # a histogram a row: the observed one, then the replicates'
    statistics: Mapping[str, tuple[float, Array]]  # observed, and replicated

    @property
    def table(self) -> pd.DataFrame:
        """`above` is the share of replicates above the observed value; near 0 or 1 the model misfits."""
        rows = [
            (name, observed, *np.quantile(replicated, [0.5, 0.025, 0.975]), np.mean(replicated > observed))
            for name, (observed, replicated) in self.statistics.items()
        ]
        return pd.DataFrame(rows, columns=["statistic", "observed", "median", "low", "high", "above"])


def predictive_checks(posterior: Posterior, y: Array, rng: np.random.Generator) -> PredictiveChecks:
    edges, densities, moments = np.histogram_bin_edges(y, _BINS), [], []
    for k in range(_REPLICATES + 1):
        values = posterior.simulate(rng) if k else y
        z = (values - values.mean()) / (values.std() or 1)
        densities.append(np.histogram(values, edges)[0] / len(y) / np.diff(edges))
        moments.append((np.mean(z * z * z), np.mean((z * z) ** 2)))
    statistics = zip(["Skewness", "Kurtosis"], np.transpose(moments), strict=True)
    return PredictiveChecks(edges, np.array(densities), {name: (each[0], each[1:]) for name, each in statistics})
