"""A scenario's true model, on which an estimand is called as it is on a fit."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import ndtri

from simstudy.core import seeds
from simstudy.core.batch import Batch
from simstudy.core.estimate import Estimate, Tied
from simstudy.core.grids import FINE_FPF
from simstudy.core.model import Columns, Model
from simstudy.core.quadrature import crowded_rule, fpf_rule
from simstudy.core.samples import Array, Covariates
from simstudy.core.view import View
from simstudy.errors import InputError
from simstudy.simulation.expectation import expectation
from simstudy.simulation.laws import Law
from simstudy.simulation.population import Conditional
from simstudy.simulation.scenario import Scenario

_TOLERANCE, _AREA_TOLERANCE = 2e-6, 1e-5
_STEP_TOLERANCE = 1e-4  # where a threshold jumps as the covariates change
_RULES = 97, 1537  # nodes for the areas; the second is for curves with corners, as ties give
_SPLINE_NODES, _FINEST = (193, 769), 200_000
_MOST_CORNERS = 2000


class TrueMarker:
    """One group's law given covariates, as an Estimate's functions."""

    def __init__(self, marker: Conditional) -> None:
        self._marker = marker

    def threshold(self, x: Covariates, fpf: Any) -> Array:
        shares = np.broadcast_to(fpf, (np.size(fpf), x.size))
        return np.broadcast_to(self._marker.given(x).upper_quantile(shares), shares.shape)

    def tail(self, x: Covariates, y: Array) -> Tied:
        law = self._marker.given(x)
        if law.discrete:  # a threshold that has been through arithmetic may lie just beside the value that it means
            y = np.where(law.mass(y.round(9)) > 0, y.round(9), y)
        above = law.tail(y)
        return Tied(above, above + tied if (tied := law.mass(y)).any() else above)

    def density(self, x: Covariates, y: Array) -> Array:
        return self._marker.given(x).density(y)


def conditional_roc(healthy: Law, diseased: Law, fpf: Array) -> Array:
    """ROC(t | x) with ties spread evenly, (FPFs, subjects)."""
    column = fpf[:, None]
    with np.errstate(invalid="ignore", divide="ignore"):
        cut = healthy.upper_quantile(column)
        if not (tied := healthy.mass(cut)).any():
            return diseased.tail(cut)
        share_of_ties = np.where(tied > 0, (column - healthy.tail(cut)) / tied, 1).clip(0, 1)
        return diseased.tail(cut) + diseased.mass(cut) * share_of_ties


class TrueCurve:
    """The mean of ROC(t | x) over the diseased covariates (the paper's equation 6). Each integral is done once."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario, self._known = scenario, dict[Any, tuple[Any, float]]()
        self.errors: dict[Any, float] = {}  # of what has been asked since this was cleared

    def curve(self, fpf: Array) -> Array:
        return self._once(fpf.tobytes(), lambda: self._integrated(fpf)).copy()

    def area(self, limit: float) -> float:
        return self._once(limit, lambda: self._area(limit))

    def fine_curve(self) -> tuple[Array, Array]:
        fpf, tpf = self._once("fine", self._fine_curve)
        return fpf.copy(), tpf[None].copy()

    def attained(self, fpf: Array) -> Array | None:
        healthy, diseased = self._scenario.healthy.marker, self._scenario.diseased.marker
        if not healthy.given(self._scenario.example.x).discrete:
            return None

        def rates(x: dict[str, Any]) -> Array:
            cut = healthy.given(x).upper_quantile(fpf[:, None])
            return np.concatenate(np.broadcast_arrays(healthy.given(x).tail(cut), diseased.given(x).tail(cut)))

        integral = partial(expectation, self._scenario.diseased, healthy.arguments + diseased.arguments, rates)
        return self._once(("attained", fpf.tobytes()), lambda: integral(_STEP_TOLERANCE)).reshape(2, 1, -1)

    def _once(self, question: Any, answer: Callable[[], tuple[Any, float]]) -> Any:
        if question not in self._known:
            self._known[question] = answer()
        value, self.errors[question] = self._known[question]
        return value

    def _integrated(self, fpf: Array) -> tuple[Array, float]:
        healthy, diseased = self._scenario.healthy.marker, self._scenario.diseased.marker
        tpf, error = np.ones(len(fpf)), 0.0
        if len(inner := fpf[fpf < 1]):
            tpf[fpf < 1], error = expectation(
                self._scenario.diseased,
                healthy.arguments + diseased.arguments,
                lambda x: conditional_roc(healthy.given(x), diseased.given(x), inner),
                _TOLERANCE,
            )
        if not np.isfinite(tpf).all():
            raise InputError("the true curve holds NaN: a distribution's parameters are invalid for some covariates")
        return np.maximum.accumulate(tpf.clip(0, 1)), error

    def _area(self, limit: float) -> tuple[float, float]:
        for nodes in _RULES:
            (shares, fine), (_, coarse) = fpf_rule(nodes), fpf_rule(nodes // 2 + 1)
            tpf, error = self._integrated(limit * shares)
            area = limit * float(tpf @ fine)
            if (rule_error := abs(area - limit * float(tpf[::2] @ coarse))) < max(_AREA_TOLERANCE, error):
                break
        return area, error + rule_error

    def _fine_curve(self) -> tuple[tuple[Array, Array], float]:
        """A spline on the probit scale; or, where every other node shows that none will do, straight lines."""
        finest, corners = np.arange(_FINEST + 1) / _FINEST, self._corners()
        for count in () if len(corners) else _SPLINE_NODES:
            nodes, _ = fpf_rule(count)
            (tpf, error), z = self._integrated(nodes), ndtri(nodes)
            if (gap := np.abs(CubicSpline(z[::2], tpf[::2])(z) - tpf).max()) < max(_AREA_TOLERANCE, error):
                smooth = CubicSpline(z, tpf)(ndtri(finest).clip(z[0], z[-1]))
                return (finest, np.append(np.maximum.accumulate(smooth[:-1].clip(0, 1)), 1)), error + float(gap)
        nodes = np.unique(np.concatenate([FINE_FPF, fpf_rule(_SPLINE_NODES[0])[0], corners]))
        tpf, error = self._integrated(nodes)
        kept = ~np.isin(nodes, FINE_FPF[1::2])
        gap = np.abs(np.interp(nodes, nodes[kept], tpf[kept]) - tpf).max()
        finest = np.union1d(finest, corners)
        return (finest, np.interp(finest, nodes, tpf)), error + float(gap)

    def _corners(self) -> Array:
        """The FPFs that the cuts of a discrete marker attain, if they are few; each a trifle over, to count as met."""
        law = self._scenario.healthy.marker.given(self._scenario.diseased.draw(seeds.generator("corners"), 200)[1])
        if not law.discrete:
            return np.empty(0)
        attained = np.unique(law.tail(law.upper_quantile(FINE_FPF[1:-1, None]))) * (1 + 1e-9)
        return attained[attained < 1] if len(attained) <= _MOST_CORNERS else np.empty(0)


class TrueModel(Model):
    quadrature = crowded_rule(768)

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self.integrals = scenario, TrueCurve(scenario)
        healthy = Estimate.of(TrueMarker(scenario.healthy.marker))
        estimate = replace(healthy, curve=self.integrals.curve, area=self.integrals.area)
        diseased = Batch(Estimate.of(TrueMarker(scenario.diseased.marker)), scenario.example)
        super().__init__(Batch(estimate, scenario.example), View(), lambda _: diseased, scenario.levels)

    def fine_curve(self) -> tuple[Array, Array]:
        return self.integrals.fine_curve()

    def attained(self, fpfs: Array) -> Array | None:
        return self.integrals.attained(fpfs.ravel())

    def specific_curve(self, x: Columns, fpfs: Any) -> Array:
        rows, fpf = self._covariates(x), np.asarray(fpfs, dtype=float).ravel()
        tpf = conditional_roc(self.scenario.healthy.marker.given(rows), self.scenario.diseased.marker.given(rows), fpf)
        return np.where((fpf == 0) | (fpf == 1), fpf, np.broadcast_to(tpf, (len(fpf), rows.size)).T)[None]

    def forget_answers(self) -> None:
        """Between estimands, and between fits. The integrals stay."""
        self.answers.clear()
        self.diseased.answers.clear()
        self.integrals.errors.clear()
