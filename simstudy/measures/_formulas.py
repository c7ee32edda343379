"""What several measures share. Matrices are (replicates, points); with one point each formula is Morris et al.'s.

The built-in measures go through them a block at a time, so that any number of replicates fits in memory.
"""

from collections.abc import Callable

import numpy as np

from simstudy.core.matrices import Matrix, blocks, each_replicate, mean_curve
from simstudy.core.samples import Array, Mask


def rate(happens: Callable[..., Mask], *matrices: Matrix) -> tuple[float, float]:
    """How often something happens, averaged over the points, and the MCSE: for one point, sqrt(p (1 - p) / n)."""
    shares = each_replicate(lambda *block: happens(*block).mean(axis=1), *matrices)
    return shares.mean(), shares.std() / np.sqrt(len(shares))


def empirical_sd(estimate: Matrix) -> float:
    """Its root mean square over the points. Exactly 0 if the estimates are all the same."""
    first, mean = np.asarray(estimate[:1]), mean_curve(estimate)
    if all((block == first).all() for (block,) in blocks(estimate)):
        return 0.0
    squares = sum(np.square(block - mean).sum() for (block,) in blocks(estimate))
    return np.sqrt(squares / len(mean) / (len(estimate) - 1))


def log_sd_covariance(first: Matrix, second: Matrix) -> float:
    """The Monte Carlo covariance of the logarithms of two empirical SEs, were the estimates normal.

    For one point it is their squared correlation over 2 (n - 1).
    """
    n, points = first.shape
    if n < points:  # the same sum, from smaller matrices
        a = _replicates_products(first)
        b = a if second is first else _replicates_products(second)
        return np.vdot(a, b) / (a.trace() * b.trace()) / (2 * (n - 1))
    first_mean, second_mean = mean_curve(first), mean_curve(second)
    products, squares = np.zeros((points, points)), np.zeros(2)
    for a, b in blocks(first, second):
        a = a - first_mean
        b = a if second is first else b - second_mean
        products += a.T @ b
        squares += np.vdot(a, a), np.vdot(b, b)
    return np.vdot(products, products) / squares.prod() / (2 * (n - 1))


def _replicates_products(matrix: Matrix) -> Array:
    centred = np.asarray(matrix) - mean_curve(matrix)
    return centred @ centred.T
