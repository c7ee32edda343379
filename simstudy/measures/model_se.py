"""The root mean square of the fits' own standard errors."""

import numpy as np

from simstudy.core.matrices import Matrix, each_replicate

title = "Model SE"


def measure(se: Matrix) -> tuple[float, float]:
    variances = each_replicate(lambda se: np.square(se).mean(axis=1), se)
    root = np.sqrt(variances.mean())
    return root, variances.std(ddof=1) / np.sqrt(len(se)) / (2 * root) if root else 0.0
