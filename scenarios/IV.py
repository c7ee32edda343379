"""A nonlinear healthy mean, as printed: the AROC is 0 almost everywhere."""

import numpy as np
from scipy.stats import norm, skewnorm

from simstudy import Scenario


def healthy_mean(x1: np.ndarray) -> np.ndarray:
    u = (x1 + 8) / 23
    return 5 + 3 * u**2 - 25 * np.maximum(u - 0.2, 0) ** 3 + 250 * np.maximum(u - 0.65, 0) ** 3


scenario = Scenario(
    covariates={"x1": skewnorm(2, 0, 5)},
    diseased_covariates={"x1": skewnorm(1, 3, 4)},
    healthy=lambda x1: norm(healthy_mean(x1), 0.5),
    diseased=lambda x1: norm(-3 - 0.6 * (x1 + 8) / 23, 1),
)
