"""Linear model with the residuals' empirical distribution (Janes and Pepe 2009)."""

import numpy as np

from simstudy.core.estimate import Estimate
from simstudy.core.options import Resamples
from simstudy.core.samples import Sample
from simstudy.estimators import stratified
from simstudy.models.residuals import keeping_order
from simstudy.models.semiparametric import linear_model

version = 2
resamples_clusters = True
resamples_subjects = True


def fit(healthy: Sample, diseased: Sample, rng: np.random.Generator, resamples: Resamples = 1000) -> Estimate:
    if not healthy.x:  # the residuals then rank as the marker does, however small its differences
        return stratified.fit(healthy, diseased, rng, resamples=resamples)
    return keeping_order(lambda seen: linear_model(seen, diseased, rng, resamples, normal=False), healthy, diseased)
