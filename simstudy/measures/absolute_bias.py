"""The size of the bias at each point, averaged over the points, so that errors of opposite signs do not cancel."""

import numpy as np

from simstudy.core.samples import Array

title = "Integrated absolute bias"


def measure(estimate: Array, truth: Array) -> tuple[float, float]:
    errors = estimate - truth
    outwards = (errors * np.sign(errors.mean(axis=0))).mean(axis=1)
    return outwards.mean(), outwards.std(ddof=1) / np.sqrt(len(outwards))
