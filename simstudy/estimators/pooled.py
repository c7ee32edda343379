"""The ROC curve that ignores covariates, by the Bayesian bootstrap (Gu, Ghosal and Roy 2008)."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from simstudy.core import seeds
from simstudy.core.estimate import Estimate, batch_size
from simstudy.core.options import Draws
from simstudy.core.samples import Cells, Sample
from simstudy.kernels.resample import dirichlet_weights
from simstudy.models.empirical import strata_model


def fit(healthy: Sample, diseased: Sample, rng: np.random.Generator, draws: Draws = 5000) -> Estimate:
    model, stream = strata_model(healthy, Cells(healthy, ())), seeds.fork(rng)
    step = batch_size(max(len(healthy), len(diseased)))

    def batches() -> Iterator[Estimate]:
        weights_rng = seeds.generator(stream)
        for start in range(0, draws, step):
            size = min(step, draws - start)
            batch = model(dirichlet_weights(weights_rng, size, len(healthy)))
            yield replace(batch, weights=dirichlet_weights(weights_rng, size, len(diseased)))

    return Estimate(draws=batches)
