"""Areas under curves that can be steep at both ends."""

import numpy as np
from scipy.special import ndtr

from simstudy.core.samples import Array


def fpf_rule(nodes: int) -> tuple[Array, Array]:
    """Nodes in (0, 1) and weights: the trapezoid rule on the probit scale. An odd rule holds the next coarser."""
    z = np.linspace(-6, 6, nodes)
    weights = np.exp(-z * z / 2)
    return ndtr(z), weights / weights.sum()
