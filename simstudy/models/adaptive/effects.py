"""The ways in which covariates may act in the adaptive model, and the design columns of each."""

from collections.abc import Callable, Iterator, Mapping
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np
from scipy.interpolate import BSpline
from scipy.linalg import eigh, helmert

from simstudy.core.samples import Array, Covariates, Levels, Sample
from simstudy.models.design import knots_by_covariate, limit_columns

Kind = Literal[
    "intercept", "factor", "linear", "smooth", "bend", "kink", "step", "beyond", "product", "by", "by smooth"
]
_FENCE = 3  # interquartile ranges from the quartiles; beyond that a covariate's effects are straight
_FARTHEST = 1e6  # standard deviations
_CORNERS = 64  # places for kinks and steps, among all the covariates
_OFFSETS = np.array([0.015, 0.04, 0.1, 0.25, 0.8])  # of the bends' logarithms, in ranges of the covariate
PARABOLA = len(_OFFSETS)  # its place among the bends
_BY_COLUMNS = 48  # the most smooth columns for the differences between the levels of `by`
_MOST_PRODUCTS = 60
_KNEE = 2.55  # the smooth column, counting from 0, whose prior sd is half the first's


class Effect(NamedTuple):
    """Columns of mean square about 1 among the healthy, whose coefficients have prior sd in the proportions `units`."""

    kind: Kind
    covariate: str
    columns: Array  # (m, k)
    units: Array  # (k,)


def _effect(kind: Kind, covariate: str, columns: Array) -> Effect:
    return Effect(kind, covariate, columns, np.ones(columns.shape[1]))


class Continuous:
    """A covariate's effects. Past either end of its range, they go on along their tangents."""

    def __init__(self, name: str, values: Array, knots: int, corners: int) -> None:
        first, third = np.quantile(values, [0.25, 0.75])
        reach = _FENCE * (third - first) or np.inf
        inner = values.clip(first - reach, third + reach)
        self._name, self._centre, self._sd = name, inner.mean(), inner.std() or 1.0
        self._observed, u = self.standard(np.array([values.min(), values.max()])), self.standard(inner)
        self.ends, distinct = (u.min(), u.max()), len(np.unique(u))
        self._splines = _smooth_basis(u, knots, distinct) if distinct > 2 else None
        self._corners = _inner_quantiles(u, corners if knots and distinct > 3 else 0)
        self._offsets = _OFFSETS * (self.ends[1] - self.ends[0]) if knots and distinct > 3 else _OFFSETS[:0]
        self._bends, self._kinks = _Detrended(u, self._logarithms), _Detrended(u, self._hinges)
        self._above = np.greater.outer(u, self._corners).mean(axis=0)

    def standard(self, values: Array) -> Array:
        return ((values - self._centre) / self._sd).clip(-_FARTHEST, _FARTHEST)

    def _logarithms(self, u: Array) -> Array:
        """Steep at the left end, ever less so up to a parabola, and then ever steeper at the right end."""
        held, past = u.clip(*self.ends)[:, None], (u - u.clip(*self.ends))[:, None]
        left, right = held - self.ends[0] + self._offsets, self.ends[1] - held + self._offsets[::-1]
        parabola = [-held * (held + 2 * past)] if len(self._offsets) else []
        return np.hstack([np.log(left) + past / left, *parabola, np.log(right) - past / right])

    def _hinges(self, u: Array) -> Array:
        return np.subtract.outer(u, self._corners).clip(0)

    def trends(self, u: Array) -> Iterator[Effect]:
        """The linear and the smooth effect, at standardised values."""
        yield _effect("linear", self._name, u[:, None])
        if self._splines is not None:
            columns = self._splines(held := u.clip(*self.ends))
            if (past := u != held).any():
                columns[past] += self._splines(held[past], 1) * (u - held)[past, None]
            yield Effect("smooth", self._name, columns, 1 / (1 + (np.arange(columns.shape[1]) / _KNEE) ** 4))

    def of_location(self, u: Array) -> Iterator[Effect]:
        yield _effect("bend", self._name, self._bends(u))
        yield _effect("kink", self._name, self._kinks(u))
        yield _effect("beyond", self._name, np.abs(u - u.clip(*self._observed))[:, None])

    def of_scale(self, u: Array) -> Iterator[Effect]:
        steps = np.greater.outer(u, self._corners) - self._above
        yield _effect("step", self._name, steps / np.sqrt(self._above * (1 - self._above)))


class _Detrended:
    """Functions of a standardised covariate, less their regressions on it among the healthy, and with sd 1 there."""

    def __init__(self, u: Array, functions: Callable[[Array], Array]) -> None:
        columns = functions(u)
        self._functions, self._mean, self._slope = functions, columns.mean(axis=0), u @ columns / len(u)
        self._sd = (columns - np.outer(u, self._slope)).std(axis=0)

    def __call__(self, u: Array) -> Array:
        return (self._functions(u) - self._mean - np.outer(u, self._slope)) / self._sd


def _inner_quantiles(u: Array, count: int) -> Array:
    quantiles = np.unique(np.quantile(u, np.arange(1, count + 1) / (count + 1)))
    return quantiles[(quantiles > u.min() + 1e-6) & (quantiles < u.max() - 1e-6)]


def _smooth_basis(u: Array, knots: int, distinct: int) -> BSpline:
    """A parabola, and then cubic splines in Demmler and Reinsch's form for a penalty on the third derivative.

    Among the healthy they are orthonormal, and orthogonal to straight lines. The smoothest come first.
    """
    breaks = np.append(u.min(), _inner_quantiles(u, knots))
    breaks = np.append(breaks[np.diff(breaks, append=u.max()) > 1e-3 * (breaks > u.min())], u.max())
    sequence = np.pad(breaks, 3, "edge")
    splines = BSpline(sequence, np.eye(len(sequence) - 4), 3)
    values, third = splines(u), splines((breaks[:-1] + breaks[1:]) / 2, 3)
    gram, penalty = values.T @ values / len(u), (third.T * np.diff(breaks)) @ third
    # The share of a direction's size that is not roughness is 1 for the three polynomials, and then falls.
    shares, directions = eigh(gram, gram + 1e-3 * penalty)
    rough = directions[:, np.flatnonzero(shares > 1e-9)[::-1][3:distinct]]
    # A polynomial's coefficients in B-splines follow from each three neighbouring knots.
    greville = np.lib.stride_tricks.sliding_window_view(sequence[1:-1], 3)
    square = (greville * np.roll(greville, 1, axis=1)).mean(axis=1) - np.mean(u**3) * greville.mean(axis=1) - 1
    columns = np.column_stack([square, rough])
    columns /= np.sqrt(np.diag(columns.T @ gram @ columns)) * np.where(columns[-1] < 0, -1, 1)
    return BSpline(sequence, columns, 3)


class _Contrasts:
    """Of a factor, treating all its levels alike."""

    def __init__(self, healthy: Sample, name: str) -> None:
        self._levels = Levels(healthy, name)
        limit_columns(len(self._levels))
        contrasts = helmert(len(self._levels)).T * np.sqrt(len(self._levels))
        self._contrasts = contrasts - contrasts[self._levels.codes(healthy.x)].mean(axis=0)

    def __call__(self, x: Covariates) -> Array:
        return self._contrasts[self._levels.codes(x)]


class Effects:
    """Set up on the healthy sample, and then applied to any covariates."""

    def __init__(self, healthy: Sample, knots: int | Mapping[str, int] | Literal["auto"]) -> None:
        covariates = max(len(healthy.continuous), 1)
        automatic = int(np.clip(2 * len(healthy) ** 0.25 / covariates**0.25, 2, 20))
        self._continuous = {
            name: Continuous(name, healthy.x[name].astype(float), count, _CORNERS // covariates)
            for name, count in knots_by_covariate(healthy, automatic if isinstance(knots, str) else knots).items()
        }
        self._factors, self._by = {name: _Contrasts(healthy, name) for name in healthy.factors}, healthy.by

    def at(self, x: Covariates, *, location: bool) -> Iterator[Effect]:
        """Those of the location, or else of the scale and shape, which stay as they are at the range's ends."""
        yield _effect("intercept", "", np.ones((x.size, 1)))
        main = {name: contrasts(x) for name, contrasts in self._factors.items()}
        yield from (_effect("factor", name, columns) for name, columns in main.items())
        for name, covariate in self._continuous.items():
            u = covariate.standard(x[name].astype(float))
            u = u if location else u.clip(*covariate.ends)
            main[name], trends = u[:, None], list(covariate.trends(u))
            yield from trends
            yield from covariate.of_location(u) if location else covariate.of_scale(u)
            yield from (self._by_level(trend, main[self._by]) for trend in trends) if self._by else ()
        pairs = [pair for pair in combinations(main, 2) if not (self._by in pair and self._continuous.keys() & pair)]
        for first, second in pairs if location and len(pairs) <= _MOST_PRODUCTS else ():
            if main[first].shape[1] * main[second].shape[1] <= _MOST_PRODUCTS:
                yield _effect("product", first, _products(main[first], main[second]))

    def _by_level(self, trend: Effect, contrasts: Array) -> Effect:
        """How each level of `by` departs from a covariate's common effect."""
        if trend.kind == "linear":
            return _effect("by", trend.covariate, _products(trend.columns, contrasts))
        count = min(_BY_COLUMNS // max(contrasts.shape[1], 1) // len(self._continuous), 8)
        columns, units = _products(trend.columns[:, :count], contrasts), trend.units[:count].repeat(contrasts.shape[1])
        return Effect("by smooth", trend.covariate, columns, units)


def _products(first: Array, second: Array) -> Array:
    return (first[:, :, None] * second[:, None, :]).reshape(len(first), -1)
