"""ROC regression: whether covariates change how well a marker discriminates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from simstudy.analysis.method import Method, one_thread
from simstudy.analysis.misfit import plain_misfit
from simstudy.core.estimate import Interval
from simstudy.core.grids import FPF
from simstudy.core.model import Model, NotProvided
from simstudy.core.quantity import Quantity
from simstudy.core.samples import Array, Covariates, Levels, Sample
from simstudy.data.dataset import Dataset, Marker, check_covariates
from simstudy.errors import InputError
from simstudy.inference.fitted import Fitted
from simstudy.inference.intervals import Values, estimated
from simstudy.kernels.curves import ROUNDING
from simstudy.models.binormal import CUTS, binormal_curve, roc_glm

_MOST_TERMS = 50


@dataclass(frozen=True)
class Modifiers:
    sample: Sample  # the diseased, with the modifiers as their covariates
    terms: list[tuple[str, Any]]  # a modifier and, for a factor, one of its levels but the first

    def design(self, x: Covariates) -> Array:
        centred = (x[n] - self.sample.x[n].mean() if key is None else x[n] == key for n, key in self.terms)
        return np.column_stack(list(centred)).astype(float)

    def coefficients(self, model: Model) -> Array:
        if (placements := model.batch.placements) is None:
            raise NotProvided("ROC regression needs placement values, which the estimator does not give")
        low, high, weights = placements
        detected = (high[..., None] <= CUTS * ROUNDING).astype(float)
        if (tied := low < high).any():
            detected[tied] = ((CUTS - low[tied, None]) / (high - low)[tied, None]).clip(0, 1)
        z = self.design(self.sample.x)
        scale = z.std(axis=0)
        coefficients = roc_glm(z / scale, detected, weights) / np.append([1, 1], scale)
        for name in self.sample.factors:  # a resample that lost a level says nothing about it
            members = np.equal.outer(self.sample.x[name], np.unique(self.sample.x[name]))
            coefficients[np.broadcast_to(~(weights @ members).all(axis=1), len(coefficients))] = np.nan
        return coefficients


@dataclass(frozen=True, eq=False, repr=False)
class Regression:
    """ROC(t | x) = Phi(intercept + slope Phi^-1(t) + x' gamma), with continuous modifiers centred at their means."""

    data: Dataset
    marker: Marker
    method: Method
    modifiers: Modifiers
    point: Array
    draws: Array
    warnings: Sequence[str]

    @property
    def coefficients(self) -> pd.DataFrame:
        """A row for each term."""
        names = ["intercept", "slope", *(n if key is None else f"{n} = {key}" for n, key in self.modifiers.terms)]
        return pd.DataFrame(estimated(Values(self.point, [self.draws]), self.method.level).interval._asdict(), names)

    @property
    def tests(self) -> pd.DataFrame:
        """A Wald test for each modifier, on the bootstrap's covariance."""
        names = list(self.modifiers.sample.x)
        return pd.DataFrame(map(self._wald, names), names, ["chi_square", "df", "p_value"])

    def _wald(self, modifier: str) -> tuple[float, int, float]:
        own = [2 + k for k, (name, _) in enumerate(self.modifiers.terms) if name == modifier]
        covariance = np.atleast_2d(np.cov(self.draws[:, own].T))
        chi_square = float(self.point[own] @ np.linalg.pinv(covariance) @ self.point[own])
        return chi_square, len(own), float(chdtrc(len(own), chi_square))

    def curves(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The fitted covariate-specific curve: for each row of modifiers, 101 rows along `fpf`."""
        frame = pd.DataFrame(frame)
        x, complete = self.data.covariates_of(frame, list(self.modifiers.sample.x))
        for name in self.modifiers.sample.factors:
            for key in np.setdiff1d(x[name], self.modifiers.sample.x[name]).tolist():
                raise InputError(f"no diseased subject has {name} = {key!r}")
        both, values = np.vstack([self.point, self.draws]), np.full((len(frame), 3, len(FPF)), np.nan)
        for row, z in zip(np.flatnonzero(complete), self.modifiers.design(x), strict=True):
            tpf = binormal_curve((both[:, 0] + both[:, 2:] @ z)[:, None], both[:, 1:2], FPF)
            values[row] = estimated(Values(tpf[0], [tpf[1:]]), self.method.level).interval
        limits = Interval(*values.transpose(1, 0, 2).reshape(3, -1))._asdict()
        return frame.iloc[np.arange(len(frame)).repeat(len(FPF))].assign(fpf=np.tile(FPF, len(frame)), **limits)


def regress(data: Dataset, marker: Marker, method: Method, names: Sequence[str]) -> Regression:
    healthy, diseased = data.samples(marker)
    x = {name: diseased.x[name] if name in diseased.x else data.values[name] for name in names}
    sample = Sample(diseased.y, Covariates(x), tuple(name for name in x if name in data.levels))
    check_covariates(sample, "diseased")
    terms = [(n, key) for n in x for key in (Levels(sample, n).values[1:] if n in data.levels else [None])]
    if len(terms) > _MOST_TERMS:
        raise InputError(f"the modifiers have {len(terms)} terms; the limit is {_MOST_TERMS}")
    modifiers = Modifiers(sample, terms)
    with one_thread():
        estimate = method.fit(healthy, diseased)
        point, batches = Fitted(estimate, diseased).values({"": Quantity(modifiers.coefficients)})[""]
        misfit = plain_misfit(estimate, healthy)
    draws = np.vstack([np.empty((0, 2 + len(terms))), *batches])
    if len(draws := draws[~np.isnan(draws).any(axis=1)]) <= 10 * len(terms):
        raise InputError(f"only {len(draws)} resamples hold every level of the modifiers; more are needed")
    point = estimated(Values(point, [draws]), method.level).estimate
    return Regression(
        data, marker, method, modifiers, point, draws, [misfit.warning(method.estimator.name)] if misfit else []
    )
