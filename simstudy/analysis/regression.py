"""ROC regression: whether covariates change how well a marker discriminates."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from simstudy.analysis import ranges, shown
from simstudy.analysis.method import DEFAULT_FOR_RESAMPLES, Choice, Method, estimator_for, one_thread
from simstudy.analysis.misfit import plain_misfit
from simstudy.analysis.shown import ShownWithWarnings, drawn, interval_table
from simstudy.core.batch import Batch
from simstudy.core.estimate import Interval
from simstudy.core.grids import FPF
from simstudy.core.samples import Array, Covariates, Levels, Sample
from simstudy.data.dataset import Dataset, Marker, Statement, as_names, check_covariates, clean
from simstudy.errors import InputError
from simstudy.inference.intervals import Values, evaluate, interval
from simstudy.kernels.curves import ROUNDING
from simstudy.models.binormal import CUTS, binormal_curve, roc_glm
from simstudy.report.page import Plot, Section
from simstudy.report.tables import p_text

_MOST_TERMS = 50


class Regression(ShownWithWarnings):
    """ROC(t | x) = Phi(intercept + slope Phi^-1(t) + x' gamma), with continuous modifiers centred at their means.

    `coefficients` has a row a term; `tests` has a Wald test a modifier, on the bootstrap's covariance.
    """

    def __init__(self, data: Dataset, marker: Marker, method: Method, modifiers: Sequence[str]) -> None:
        self._data, self._marker, self._method = data, marker, method
        healthy, diseased = data.samples(marker)
        x = {name: diseased.x[name] if name in diseased.x else data.values[name] for name in modifiers}
        self._modifiers = Sample(diseased.y, Covariates(x), tuple(name for name in x if name in data.levels))
        check_covariates(self._modifiers, "diseased")
        # A term is a modifier and, for a factor, one of its levels but the first.
        self._terms = [
            (n, key) for n in x for key in (Levels(self._modifiers, n).values[1:] if n in data.levels else [None])
        ]
        if len(self._terms) > _MOST_TERMS:
            raise InputError(f"the modifiers have {len(self._terms)} terms; the limit is {_MOST_TERMS}")
        with one_thread():
            estimate = method.fit(healthy, diseased)
            found, misfit = evaluate(estimate, diseased, {"": self._coefficients}), plain_misfit(estimate, healthy)
        self.warnings = [misfit.warning(method.estimator.name)] if misfit else []
        if not found:
            raise InputError(f"ROC regression needs placement values, which {method.estimator.name} does not give")
        point, draws = np.asarray(found[""].point), found[""].draws()
        self._point, self._draws = point, draws[~np.isnan(draws).any(axis=1)]
        if len(self._draws) <= 10 * len(self._terms):
            raise InputError(f"only {len(self._draws)} resamples hold every level of the modifiers; more are needed")
        names = [
            "intercept",
            "slope",
            *(n if key is None else f"{n} = {key}" for n, key in self._terms),
        ]
        self.coefficients = pd.DataFrame(interval(Values(point, [self._draws]), method.level)._asdict(), names)
        self.tests = pd.DataFrame(map(self._wald, x), list(x), ["chi_square", "df", "p_value"])

    def _design(self, x: Covariates) -> Array:
        centred = (x[n] - self._modifiers.x[n].mean() if key is None else x[n] == key for n, key in self._terms)
        return np.column_stack(list(centred)).astype(float)

    def _coefficients(self, batch: Batch) -> Array | None:
        if batch.placements is None:
            return None
        low, high, weights = batch.placements
        detected = (high[..., None] <= CUTS * ROUNDING).astype(float)
        if (tied := low < high).any():
            detected[tied] = ((CUTS - low[tied, None]) / (high - low)[tied, None]).clip(0, 1)
        z = self._design(self._modifiers.x)
        scale = z.std(axis=0)
        coefficients = roc_glm(z / scale, detected, weights) / np.append([1, 1], scale)
        for name in self._modifiers.factors:  # a resample that lost a level says nothing about it
            members = np.equal.outer(self._modifiers.x[name], np.unique(self._modifiers.x[name]))
            coefficients[np.broadcast_to(~(weights @ members).all(axis=1), len(coefficients))] = np.nan
        return coefficients

    def _wald(self, modifier: str) -> tuple[float, int, float]:
        own = [2 + k for k, (name, _) in enumerate(self._terms) if name == modifier]
        covariance = np.atleast_2d(np.cov(self._draws[:, own].T))
        chi_square = float(self._point[own] @ np.linalg.pinv(covariance) @ self._point[own])
        return chi_square, len(own), float(chdtrc(len(own), chi_square))

    def curves(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The fitted covariate-specific curve: for each row of modifiers, 101 rows along `fpf`."""
        frame = pd.DataFrame(frame)
        x, complete = self._data.covariates_of(frame, list(self._modifiers.x))
        for name in self._modifiers.factors:
            for key in np.setdiff1d(x[name], self._modifiers.x[name]).tolist():
                raise InputError(f"no diseased subject has {name} = {key!r}")
        both, values = np.vstack([self._point, self._draws]), np.full((len(frame), 3, len(FPF)), np.nan)
        for row, z in zip(np.flatnonzero(complete), self._design(x), strict=True):
            tpf = binormal_curve((both[:, 0] + both[:, 2:] @ z)[:, None], both[:, 1:2], FPF)
            values[row] = interval(Values(tpf[0], [tpf[1:]]), self._method.level)
        limits = Interval(*values.transpose(1, 0, 2).reshape(3, -1))._asdict()
        return frame.iloc[np.arange(len(frame)).repeat(len(FPF))].assign(fpf=np.tile(FPF, len(frame)), **limits)

    def _curves_along(self, name: str) -> pd.DataFrame:
        column, is_factor = self._modifiers.x[name], name in self._modifiers.factors
        values = np.unique(column if is_factor else np.quantile(column, ranges.TABULATED))
        lines = [f"{name} = {value if is_factor else format(value, '.4g')}" for value in values for _ in FPF]
        rows = self.curves(pd.DataFrame(ranges.typical(self._modifiers) | {name: values}))
        return rows[["fpf", *Interval._fields]].assign(panel="", line=lines)

    def title(self) -> str:
        status = self._data.statement.status
        return f"ROC regression of {self._marker.name} as a marker of {status}, {shown.adjustment(self._data)}"

    def fields(self) -> dict[str, Any]:
        tables = {"coefficients": self.coefficients.to_dict("index"), "tests": self.tests.to_dict("index")}
        return {
            "marker": self._marker.name,
            "estimator": self._method.estimator.name,
            **tables,
            "warnings": self.warnings,
            **shown.counts(self._data),
        }

    def sections(self) -> list[Section]:
        terms = [{"Term": name, "Coefficient": Interval(*row)} for name, *row in self.coefficients.itertuples()]
        tests = [
            {"Modifier": n, "Chi-square": chi, "df": df, "p": p_text(p)} for n, chi, df, p in self.tests.itertuples()
        ]
        caption = f"The probit ROC-GLM, with {100 * self._method.level:g}% intervals. A positive term raises the curve."
        tables = [
            interval_table("coefficients", caption, terms),
            interval_table("tests", "Does a modifier change discrimination?", tests),
        ]
        plots = [
            Plot(
                f"curves_{k}",
                f"Fitted curves by {name}.",
                drawn("roc_curves", lambda name=name: self._curves_along(name)),
            )
            for k, name in enumerate(self._modifiers.x, 1)
        ]
        return [Section("ROC regression", shown.describe_rows(self._data), plots, tables)]


def roc_regression(
    frame: pd.DataFrame,
    marker: str,
    status: str,
    *,
    modifiers: str | Sequence[str] = (),
    estimator: Choice = DEFAULT_FOR_RESAMPLES,
    lower_is_diseased: bool = False,
    log: bool = False,
    **keywords: Any,
) -> Regression:
    """Regress the ROC curve on `modifiers`, by default the covariates. Other keywords are as for `fit`.

    A modifier that is not a covariate, such as the stage of disease, need be known only for the diseased.
    """
    statement, measured = Statement.taken_from(status, keywords), Marker(marker, lower_is_diseased, log)
    method = Method.of(estimator_for(estimator), keywords)
    method.require_bootstrap("ROC regression")
    if not (names := as_names(modifiers) or statement.adjusting):
        raise InputError("ROC regression needs covariates or modifiers")
    extra = [name for name in names if name not in [*as_names(statement.covariates), statement.by]] if modifiers else []
    coded = statement.coded
    statement = replace(statement, factors=[name for name in as_names(statement.factors) if name not in extra])
    data = clean(frame, [measured], statement, of_diseased=extra, coded=coded)
    return Regression(data, measured, method, names).warned()
