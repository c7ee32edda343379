"""The healthy distribution within each stratum of discrete covariates (Janes and Pepe 2007)."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np

from simstudy.core.estimate import Estimate
from simstudy.core.options import Resamples
from simstudy.core.samples import Array, Cells, Sample
from simstudy.errors import NotApplicable
from simstudy.inference.bootstrap import resampled
from simstudy.models.strata import GroupedStrata, RankedStrata

resamples_clusters = True
resamples_subjects = True


def fit(
    healthy: Sample,
    diseased: Sample,
    rng: np.random.Generator,
    placements: Literal["empirical", "normal"] = "empirical",
    resamples: Resamples = 1000,
) -> Estimate:
    if healthy.continuous:
        raise NotApplicable(f"stratified needs factors, but {healthy.continuous[0]} is continuous and not among them")
    strata = Cells(healthy, healthy.factors)
    model = (RankedStrata if placements == "empirical" else GroupedStrata)(healthy, strata).estimate

    def refit(healthy_counts: Array, diseased_counts: Array) -> Iterator[Estimate]:
        yield replace(model(healthy_counts), weights=diseased_counts)

    draws = resampled(healthy, diseased, rng, resamples, refit, strata)
    return replace(model(np.ones((1, len(healthy)))), draws=draws)
