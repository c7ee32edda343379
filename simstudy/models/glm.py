"""Regression of a share on a design, by Fisher scoring on many draws at once."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, ndtr

from simstudy.core.samples import Array

Link = Callable[[Array], tuple[Array, Array]]  # from the linear predictor to the mean, and its slope
_ITERATIONS = 50


def probit(eta: Array) -> tuple[Array, Array]:
    eta = eta.clip(-7, 7)
    return ndtr(eta), np.exp(-eta * eta / 2) / np.sqrt(2 * np.pi)


def logit(eta: Array) -> tuple[Array, Array]:
    fitted = expit(eta.clip(-30, 30))
    return fitted, fitted * (1 - fitted)


def fisher_scoring(design: Array, response: Array, weights: Array, link: Link, ridge: Array) -> Array:
    """The coefficients (draws, p) that maximise the weighted binomial log-likelihood less ridge beta^2 / 2.

    `design` is (n, p) and `ridge` is (p,). `response` and `weights` are (draws, n), or (1, n) to serve every draw.
    """
    coefficients = np.zeros((max(len(response), len(weights)), design.shape[1]))
    for _ in range(_ITERATIONS):
        fitted, slope = link(coefficients @ design.T)
        gain = weights * slope / (fitted * (1 - fitted))
        information = (design.T * (gain * slope)[:, None]) @ design + np.diag(ridge)
        score = (gain * (response - fitted)) @ design - ridge * coefficients
        step = np.linalg.solve(information, score[..., None])[..., 0]
        coefficients += step / np.maximum(np.abs(step).max(axis=1, keepdims=True), 1)
        if np.abs(step).max() < 1e-7:
            break
    return coefficients
