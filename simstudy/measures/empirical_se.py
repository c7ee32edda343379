"""The standard deviation of the estimates; for a curve, its root mean square over the points."""

import numpy as np

from simstudy.core.samples import Array
from simstudy.measures._formulas import log_sd_covariance

title = "Empirical SE"


def measure(estimate: Array) -> tuple[float, float]:
    if not np.ptp(estimate, axis=0).any():
        return 0.0, 0.0
    sd = np.sqrt(estimate.var(axis=0, ddof=1).mean())
    return sd, sd * np.sqrt(log_sd_covariance(estimate, estimate))
