"""Areas under curves that can be steep at both ends."""

import numpy as np

from simstudy.core.samples import Array


def fpf_rule(nodes: int) -> tuple[Array, Array]:
    """Nodes in (0, 1) and weights: the trapezoid rule on the probit scale. An odd rule holds the next coarser."""
    from scipy.special import ndtr  # an estimand's file can be read without loading SciPy

    z = np.linspace(-6, 6, nodes)
    weights = np.exp(-z * z / 2)
    return ndtr(z), weights / weights.sum()


def crowded_rule(nodes: int) -> tuple[Array, Array]:
    """Fewer nodes that do nearly as well: midpoints in the angle of t = (1 - cos) / 2, which crowd towards the ends."""
    angles = (np.arange(nodes) + 0.5) * np.pi / nodes
    return (1 - np.cos(angles)) / 2, np.sin(angles) / np.sin(angles).sum()
