"""Smoothing the placement values' distribution: it is shrunk towards a binormal curve, as far as the data allow."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import erfcx, gammaincinv, ndtr, ndtri

from simstudy.core.batch import Batch
from simstudy.core.estimate import Estimate
from simstudy.core.grids import FPF
from simstudy.core.quadrature import fpf_rule
from simstudy.core.samples import Array, Mask, Sample
from simstudy.kernels import curves
from simstudy.models.binormal import binormal_curve

_CUTS = ndtri(FPF[1:-1])
# The mean of 1, z and z^2 between each two cuts, for z = Phi^-1(U) and an even U.
_MOMENTS = np.stack([ndtri(FPF[1:-2, None] + np.linspace(0.001, 0.009, 5)) ** k for k in range(3)]).mean(axis=2)
_PADDING = 1e-4  # of a standard normal, which keeps a perfect marker's fit finite
_NEWTON_STEPS = 30
_EXPLAINED, _MOST_BINORMAL = 0.7, 0.85
_WIDE_TIES = 0.1  # in FPF, on average; they make the true curve a polygon
_UNSEEN = 0.3  # diseased subjects with an even placement value, so that no part of the curve is certain
# The prior of the log slope: the diseased are usually somewhat more spread out than the healthy, but not always.
_USUAL_SLOPE, _SLOPE_SDS, _SLOPE_SHARES = 0.75, np.array([0.3, 1.2]), np.array([0.6, 0.4])
_STRIDES = np.array([[5**0.5 / 2 - 0.5], [2**0.5 - 1]])  # their multiples spread evenly over (0, 1)


def binormal_fit(tpf: Array) -> tuple[Array, Array]:
    """For each curve on the 101 FPFs, the probit of the area and the log slope of Phi(a + b Phi^-1(t)).

    Then b z + a is standard normal. It is fitted by maximum likelihood, with U censored at 0.01 and 0.99, beyond which
    the healthy say little. In a and b the log-likelihood is concave (Olsen 1978), which suits Newton's method.
    """
    inside, first, second = _MOMENTS @ np.diff(tpf[:, 1:-1]).T + _PADDING * np.array([[1], [0], [1]])
    side, cut, outside = np.array([[1], [-1]]), _CUTS[[0, -1], None], np.stack([tpf[:, 1], 1 - tpf[:, -2]])
    a, b = ndtri(tpf[:, 1:-1].mean(axis=1).clip(1e-4, 1 - 1e-4)), inside**0.5 / 2
    for _ in range(_NEWTON_STEPS):
        eta = side * (a + b * cut)
        hazard = np.sqrt(2 / np.pi) / erfcx(-eta / np.sqrt(2))
        pull, weight = outside * side * hazard, outside * hazard * (eta + hazard)
        by_a = pull.sum(axis=0) - a * inside - b * first
        by_b = (pull * cut).sum(axis=0) - a * first - b * second + inside / b
        aa, ab = weight.sum(axis=0) + inside, (weight * cut).sum(axis=0) + first
        bb = (weight * cut * cut).sum(axis=0) + second + inside / b**2
        step_a, step_b = np.array([bb * by_a - ab * by_b, aa * by_b - ab * by_a]) / (aa * bb - ab * ab)
        damping = np.maximum(-2 * step_b / b, 1)
        a, b = a + step_a / damping, b + step_b / damping
        if max(np.abs(step_a).max(), np.abs(step_b / b).max()) < 1e-3:
            break
    return a / np.hypot(1, b), np.log(b)


def _placements(draws: Estimate, diseased: Sample) -> tuple[Array, Array, Array]:
    placements = Batch(draws, diseased).placements
    assert placements is not None
    return placements


def _binormal(probit_area: Array, log_slope: Array, fpf: Array) -> Array:
    slope = np.exp(log_slope)[:, None]
    return binormal_curve(probit_area[:, None] * np.hypot(1, slope), slope, fpf)


@dataclass(frozen=True)
class Smoothing:
    """The share of the draws that get a binormal curve, and what the prior adds to its log slope."""

    share: float
    shift: float

    @classmethod
    def judged_from(cls, draws: Iterable[Estimate], diseased: Sample) -> "Smoothing":
        """The share is like James and Stein's: it falls once the two curves differ by more than their uncertainty."""
        parts, ties = [], []
        for low, high, weights in (_placements(each, diseased) for each in draws):
            parts.append(curves.distribution(low, high, weights, FPF))
            ties.append(np.mean(high - low))
        tpf = np.concatenate(parts)
        probit_area, log_slope = binormal_fit(tpf)
        gaps = (tpf - _binormal(probit_area, log_slope, FPF))[:, 1:-1]
        explained = gaps.var(axis=0).sum() / ((gaps.mean(axis=0) ** 2).sum() + 1e-300)
        distance, variances = np.log(_USUAL_SLOPE) - log_slope.mean(), _SLOPE_SDS**2 + log_slope.var()
        chances = _SLOPE_SHARES * np.exp(-(distance**2) / variances / 2) / np.sqrt(variances) + 1e-300
        shift = distance * log_slope.var() * np.average(1 / variances, weights=chances)
        share = min(float(min(_EXPLAINED * explained, 1)) ** 1.5, _MOST_BINORMAL)
        return cls(share * float(np.exp(-((np.mean(ties) / _WIDE_TIES) ** 2))), float(shift))

    def applied_to(self, draws: Iterable[Estimate], diseased: Sample) -> Iterator[Estimate]:
        done = 0
        for each in draws:
            tpf = curves.distribution(*(placements := _placements(each, diseased)), FPF)
            first, second = (done + 1 + np.arange(len(tpf))) * _STRIDES % 1
            chosen, unseen = first < self.share, gammaincinv(_UNSEEN, second)
            probit_area, log_slope = binormal_fit(tpf[chosen]) if chosen.any() else np.empty((2, 0))
            mixed = _Mixed(placements, chosen, probit_area, log_slope + self.shift, unseen / (unseen + len(diseased)))
            yield replace(each, curve=mixed.curve, area=mixed.area)
            done += len(tpf)


@dataclass(frozen=True)
class _Mixed:
    """Draws of which the chosen have a binormal curve, and the others their placement values' distribution."""

    placements: tuple[Array, Array, Array]
    chosen: Mask
    probit_area: Array
    log_slope: Array
    diagonal: Array  # the weight of the diagonal in each draw

    def curve(self, fpf: Array) -> Array:
        tpf = curves.distribution(*self.placements, fpf)
        tpf[self.chosen] = _binormal(self.probit_area, self.log_slope, fpf)
        return tpf + self.diagonal[:, None] * (fpf - tpf)

    def area(self, limit: float) -> Array:
        areas, (nodes, weights) = curves.area(*self.placements, limit), fpf_rule(49)
        if limit == 1:
            areas[self.chosen] = ndtr(self.probit_area)
        else:
            areas[self.chosen] = limit * _binormal(self.probit_area, self.log_slope, limit * nodes) @ weights
        return areas + self.diagonal * (limit**2 / 2 - areas)
