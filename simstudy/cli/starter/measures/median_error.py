"""The median absolute error, which a few wild fits do not move."""

import numpy as np


def measure(estimate: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return np.median(np.abs(estimate - truth), axis=0)
