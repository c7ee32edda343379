"""The root mean square of the fits' own standard errors."""

import numpy as np

from simstudy.core.samples import Array

title = "Model SE"


def measure(se: Array) -> tuple[float, float]:
    variances = np.square(se).mean(axis=1)
    root = np.sqrt(variances.mean())
    return root, variances.std(ddof=1) / np.sqrt(len(se)) / (2 * root) if root else 0.0
