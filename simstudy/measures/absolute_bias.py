"""The size of the bias at each point, averaged over the points, so that errors of opposite signs do not cancel."""

import numpy as np

from simstudy.core.matrices import Matrix, each_replicate, mean_curve
from simstudy.core.samples import Array

title = "Integrated absolute bias"
best = "lowest"


def measure(estimate: Matrix, truth: Array) -> tuple[float, float]:
    direction = np.sign(mean_curve(estimate) - truth)
    outwards = each_replicate(lambda estimate: ((estimate - truth) * direction).mean(axis=1), estimate)
    return outwards.mean(), outwards.std(ddof=1) / np.sqrt(len(outwards))
