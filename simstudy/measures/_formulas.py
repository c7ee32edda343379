"""What several measures share. Arrays are (replicates, points); with one point each formula is Morris et al.'s."""

import numpy as np

from simstudy.core.samples import Array, Mask


def rate(events: Mask) -> tuple[float, float]:
    """How often something happens, averaged over the points, and the MCSE: for one point, sqrt(p (1 - p) / n)."""
    shares = events.mean(axis=1)
    return shares.mean(), shares.std() / np.sqrt(len(shares))


def log_sd_covariance(first: Array, second: Array) -> float:
    """The Monte Carlo covariance of the logarithms of two empirical SEs, were the estimates normal.

    For one point it is their squared correlation over 2 (n - 1).
    """
    a, b = first - first.mean(axis=0), second - second.mean(axis=0)
    products = (a @ a.T) * (b @ b.T) if len(a) < a.shape[1] else np.square(a.T @ b)  # the same sum, from the smaller
    return products.sum() / (np.square(a).sum() * np.square(b).sum()) / (2 * (len(a) - 1))
