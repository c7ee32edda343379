"""The standard deviation of the estimates; for a curve, its root mean square over the points."""

import numpy as np

from simstudy.core.matrices import Matrix
from simstudy.measures._formulas import empirical_sd, log_sd_covariance

title = "Empirical SE"
best = "lowest"


def measure(estimate: Matrix) -> tuple[float, float]:
    sd = empirical_sd(estimate)
    return sd, sd * np.sqrt(log_sd_covariance(estimate, estimate)) if sd else 0.0
