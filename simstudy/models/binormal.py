"""The probit ROC-GLM on placement values: ROC(t | x) = Phi(a + b Phi^-1(t) + z' gamma)."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr, ndtri

from simstudy.core.batch import Batch
from simstudy.core.estimate import Estimate
from simstudy.core.samples import Array, Mask, Sample
from simstudy.errors import InvalidEstimate
from simstudy.models.glm import fisher_scoring, probit

CUTS = np.arange(1, 20) / 20  # the FPFs at which U <= t is regressed
_RIDGE, _FLAT = 1e-9, 1e-6


def roc_glm(z: Array, detected: Array, weights: Array) -> Array:
    """(a, b, gamma) for each draw.

    `z` is (n, p), `detected` is Pr(U <= t) at the CUTS, (draws, n, cuts), and `weights` is (draws, n).
    The ridge is far too small to show, but keeps a perfect marker's coefficients finite.
    """
    design, shares = _at_each_cut(z, weights)
    return fisher_scoring(design, detected.reshape(len(detected), -1), shares, probit, np.full(design.shape[1], _RIDGE))


def is_separated(z: Array, weights: Array, coefficients: Array) -> Mask:
    """For each draw, whether the likelihood is flat in some direction, so that only the ridge held the coefficients."""
    design, shares = _at_each_cut(z, weights)
    fitted, slope = probit(coefficients @ design.T)
    information = (design.T * (shares * slope**2 / (fitted * (1 - fitted)))[:, None]) @ design
    return np.linalg.eigvalsh(information)[:, 0] < _FLAT


def _at_each_cut(z: Array, weights: Array) -> tuple[Array, Array]:
    """The design and the weights, with a row for each subject and cut."""
    design = np.column_stack([np.ones(len(z) * len(CUTS)), np.tile(ndtri(CUTS), len(z)), z.repeat(len(CUTS), 0)])
    return design, (weights / weights.sum(axis=1, keepdims=True)).repeat(len(CUTS), axis=1)


def binormal_curve(intercept: Array, slope: Array, fpf: Array) -> Array:
    """Phi(a + b Phi^-1(t)) for columns of a and b."""
    return ndtr(intercept + slope.clip(1e-9) * ndtri(fpf))


def binormal_area(intercept: Array, slope: Array) -> Array:
    return ndtr(intercept / np.hypot(1, slope))


def binormal(estimate: Estimate, diseased: Sample) -> Estimate:
    """The estimate with a binormal curve in place of its placement values' empirical distribution."""

    def smoothed(part: Estimate, point: bool) -> Estimate:
        if (tpf := Batch(part, diseased, point=point).curve(CUTS)) is None:
            return part
        if not isinstance(tpf, np.ndarray):
            raise InvalidEstimate("binormal needs placement values or draws, not a curve with limits of its own")
        a, b = roc_glm(np.empty((1, 0)), tpf[:, None], np.ones((1, 1))).T[..., None]
        return replace(
            part,
            curve=lambda fpf: binormal_curve(a, b, fpf),
            area=lambda limit: binormal_area(a, b) if limit == 1 else None,
        )

    return replace(smoothed(estimate, True), draws=lambda: (smoothed(part, False) for part in estimate.batches()))
