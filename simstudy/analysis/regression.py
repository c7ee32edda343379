"""ROC regression: whether covariates change how well a marker discriminates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from simstudy.analysis.method import Method, one_thread
from simstudy.analysis.misfit import plain_misfit, reversed_marker
from simstudy.analysis.rows import by_row
from simstudy.core.grids import FPF
from simstudy.core.model import Model, NotProvided
from simstudy.core.quantity import Quantity
from simstudy.core.samples import Array, Covariates, Levels, Sample
from simstudy.data.dataset import Dataset, Marker, check_covariates
from simstudy.errors import InputError
from simstudy.inference.fitted import Fitted
from simstudy.inference.intervals import Estimated, Values, estimated, wald_test
from simstudy.kernels.curves import ROUNDING
from simstudy.models.binormal import CUTS, binormal_area, binormal_curve, is_separated, roc_glm

_MOST_TERMS = 50


@dataclass(frozen=True)
class Modifiers:
    sample: Sample  # the diseased, with the modifiers as their covariates
    terms: list[tuple[str, Any]]  # a modifier and, for a factor, one of its levels but the first

    def design(self, x: Covariates) -> Array:
        centred = (x[n] - self.sample.x[n].mean() if key is None else x[n] == key for n, key in self.terms)
        return np.column_stack(list(centred)).astype(float)

    def coefficients(self, model: Model) -> Array:
        """Followed by 1 where the groups are separated, so that some are infinite, and else by 0."""
        if (placements := model.batch.placements) is None:
            raise NotProvided("ROC regression needs placement values, which the estimator does not give")
        low, high, weights = placements
        detected = (high[..., None] <= CUTS * ROUNDING).astype(float)
        if (tied := low < high).any():
            detected[tied] = ((CUTS - low[tied, None]) / (high - low)[tied, None]).clip(0, 1)
        z = self.design(self.sample.x)
        scale = z.std(axis=0)
        found = roc_glm(z / scale, detected, weights)
        coefficients = np.column_stack([found / np.append([1, 1], scale), is_separated(z / scale, weights, found)])
        for name in self.sample.factors:  # a resample that lost a level says nothing about it
            members = np.equal.outer(self.sample.x[name], np.unique(self.sample.x[name]))
            coefficients[np.broadcast_to(~(weights @ members).all(axis=1), len(coefficients))] = np.nan
        return coefficients

    def where_apart(self, coefficients: Array) -> str:
        """A level in which the fitted curve is 0 or 1 throughout, unless it is so everywhere."""
        eta = (coefficients[0] + self.design(self.sample.x) @ coefficients[2:])[:, None] + coefficients[1] * ndtri(CUTS)
        is_apart = np.abs(eta).min(axis=1) > 4
        levels = ((name, level) for name in self.sample.factors for level in np.unique(self.sample.x[name]).tolist())
        places = [f" where {name} = {level}" for name, level in levels if is_apart[self.sample.x[name] == level].all()]
        where = "" if is_apart.all() else places[0] if places else " in part of the modifiers' range"
        return f"{where}, at FPFs from {CUTS[0]:g} to {CUTS[-1]:g}"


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
        return pd.DataFrame(
            estimated(Values(self.point, [self.draws]), self.method.level).holding_estimate().interval._asdict(), names
        )

    @property
    def tests(self) -> pd.DataFrame:
        """A Wald test for each modifier, on the bootstrap's covariance."""
        names = list(self.modifiers.sample.x)
        return pd.DataFrame(map(self._wald, names), names, ["chi_square", "df", "p_value"])

    def _wald(self, modifier: str) -> tuple[float, int, float]:
        own = [2 + k for k, (name, _) in enumerate(self.modifiers.terms) if name == modifier]
        return wald_test(self.point[own], self.draws[:, own])

    def curves(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The fitted covariate-specific curve: for each row of modifiers, 101 rows along `fpf`."""
        found = self._by_row(frame := pd.DataFrame(frame), lambda a, b: binormal_curve(a, b, FPF), len(FPF))
        return frame.iloc[np.arange(len(frame)).repeat(len(FPF))].assign(fpf=np.tile(FPF, len(frame)), **found)

    def specific_auc(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The area under that curve, for each row."""
        return (frame := pd.DataFrame(frame)).assign(**self._by_row(frame, binormal_area, 1))

    def _by_row(self, frame: pd.DataFrame, of_curve: Callable[[Array, Array], Array], width: int) -> dict[str, Array]:
        """`of_curve` takes columns of intercepts and slopes."""
        x, complete = self.data.covariates_of(frame, list(self.modifiers.sample.x))
        for name in self.modifiers.sample.factors:
            for key in np.setdiff1d(x[name], self.modifiers.sample.x[name]).tolist():
                raise InputError(f"no diseased subject has {name} = {key!r}")
        both = np.vstack([self.point, self.draws])

        def estimate(row: Covariates) -> Estimated:
            values = of_curve(both[:, :1] + both[:, 2:] @ self.modifiers.design(row).T, both[:, 1:2])
            return estimated(Values(values[0], [values[1:]]), self.method.level).holding_estimate()

        return by_row(x, complete, estimate, width, 1).interval._asdict()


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
    found = np.vstack([np.empty((0, 3 + len(terms))), *batches])
    if len(found := found[~np.isnan(found).any(axis=1)]) <= 10 * len(terms):
        raise InputError(f"only {len(found)} resamples hold every level of the modifiers; more are needed")
    point = estimated(Values(point, [found]), method.level).estimate
    draws, separated = found[:, :-1], found[:, -1].mean()
    if point[-1] > 0.5:
        raise InputError(
            f"the groups do not overlap{modifiers.where_apart(point[:-1])}, so the regression has no finite estimate"
        )
    area = binormal_area(draws[:, 0] + draws[:, 2:] @ modifiers.design(sample.x).mean(axis=0), draws[:, 1])
    warnings = data.warnings + reversed_marker(
        estimated(Values(None, [area[:, None]]), method.level).scalar, marker.scale.lower_is_diseased
    )
    warnings += [misfit.warning(method.estimator.name)] if misfit else []
    if separated > (1 - method.level) / 2:
        warnings.append(
            f"The groups barely overlap, and in {separated:.0%} of the resamples a coefficient is infinite."
            " The limits far from 0 and the tests cannot be trusted."
        )
    return Regression(data, marker, method, modifiers, point[:-1], draws, warnings)
