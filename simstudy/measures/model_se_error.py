"""By how many per cent the model SE exceeds the empirical SE."""

import numpy as np

from simstudy.core.matrices import Matrix
from simstudy.measures import empirical_se, model_se

title = "Error of the model SE, %"
best = 0


def measure(estimate: Matrix, se: Matrix) -> tuple[float, float]:
    (model, model_mcse), (empirical, empirical_mcse) = model_se.measure(se), empirical_se.measure(estimate)
    if not empirical:
        return np.nan, np.nan
    ratio = model / empirical
    return 100 * (ratio - 1), 100 * np.hypot(model_mcse, ratio * empirical_mcse) / empirical
