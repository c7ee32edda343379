"""The ROC curve that ignores covariates, by the Bayesian bootstrap (Gu, Ghosal and Roy 2008)."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from simstudy.core.estimate import Estimate
from simstudy.core.options import Draws
from simstudy.core.samples import Cells, Sample
from simstudy.inference.draws import batch_size, in_batches
from simstudy.kernels.resample import dirichlet_weights
from simstudy.models.strata import RankedStrata


def fit(healthy: Sample, diseased: Sample, rng: np.random.Generator, draws: Draws = 5000) -> Estimate:
    everyone = RankedStrata(healthy, Cells(healthy, ()))

    def batch(weights_rng: np.random.Generator, numbers: range) -> Iterator[Estimate]:
        model = everyone.estimate(dirichlet_weights(weights_rng, len(numbers), len(healthy)))
        yield replace(model, weights=dirichlet_weights(weights_rng, len(numbers), len(diseased)))

    return Estimate(draws=in_batches(draws, batch_size(len(healthy), len(diseased)), rng, batch))
