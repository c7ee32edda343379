"""By how many per cent the estimator's precision, 1 / variance, exceeds that of `versus` on the same datasets."""

import numpy as np

from simstudy.core.matrices import Matrix
from simstudy.measures._formulas import empirical_sd, log_sd_covariance

title = "Gain in precision, %"
best = "highest"


def measure(estimate: Matrix, reference: Matrix) -> tuple[float, float]:
    own, theirs = empirical_sd(estimate), empirical_sd(reference)
    if not own:
        return np.nan, np.nan
    ratio = (theirs / own) ** 2
    variance = log_sd_covariance(estimate, estimate) + log_sd_covariance(reference, reference)
    variance -= 2 * log_sd_covariance(estimate, reference)
    return 100 * (ratio - 1), 200 * ratio * np.sqrt(max(variance, 0))
