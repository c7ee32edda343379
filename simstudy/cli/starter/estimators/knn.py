"""Places each diseased subject among the k healthy subjects with the nearest covariates."""

import numpy as np

from simstudy import NotApplicable, Sample


def fit(healthy: Sample, diseased: Sample, rng: np.random.Generator, k: int = 30) -> np.ndarray:
    if healthy.factors or not healthy.continuous:
        raise NotApplicable("knn takes continuous covariates only")
    gaps = [np.subtract.outer(diseased.x[name], healthy.x[name]) / healthy.x[name].std() for name in healthy.x]
    nearest = np.square(gaps).sum(axis=0).argsort(axis=1)[:, :k]
    return (healthy.y[nearest] > diseased.y[:, None]).mean(axis=1)
