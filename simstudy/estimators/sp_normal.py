"""Linear model with normal errors (Janes and Pepe 2009)."""

import numpy as np

from simstudy.core.estimate import Estimate
from simstudy.core.options import Resamples
from simstudy.core.samples import Sample
from simstudy.models.semiparametric import linear_model

resamples_clusters = True
resamples_subjects = True


def fit(healthy: Sample, diseased: Sample, rng: np.random.Generator, resamples: Resamples = 1000) -> Estimate:
    return linear_model(healthy, diseased, rng, resamples, normal=True)
