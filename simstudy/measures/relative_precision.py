"""By how many per cent the estimator's precision, 1 / variance, exceeds that of `versus` on the same datasets."""

import numpy as np

from simstudy.core.samples import Array
from simstudy.measures import empirical_se
from simstudy.measures._formulas import log_sd_covariance

title = "Gain in precision, %"


def measure(estimate: Array, reference: Array) -> tuple[float, float]:
    (own, _), (theirs, _) = empirical_se.measure(estimate), empirical_se.measure(reference)
    if not own:
        return np.nan, np.nan
    ratio = (theirs / own) ** 2
    variance = log_sd_covariance(estimate, estimate) + log_sd_covariance(reference, reference)
    variance -= 2 * log_sd_covariance(estimate, reference)
    return 100 * (ratio - 1), 200 * ratio * np.sqrt(max(variance, 0))
