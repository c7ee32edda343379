"""One group of a scenario: the joint law of its covariates, and its marker's law given them."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import ndtr, ndtri

from simstudy.core.samples import Array, Covariates
from simstudy.errors import InputError, require_known, unknown
from simstudy.simulation.laws import Law, as_law, is_law
from simstudy.simulation.table import Column, Table


class Conditional:
    """A distribution, or a function that returns one and whose arguments name covariates."""

    def __init__(self, statement: Any, covariates: Iterable[str]) -> None:
        self.fixed = as_law(statement) if is_law(statement) else None
        self._function, names = statement, list(covariates)
        self.arguments: list[str] = []
        code = getattr(statement, "__code__", None)
        self._where = f"{code.co_filename}, line {code.co_firstlineno}: " if code else ""
        for name, parameter in {}.items() if self.fixed else inspect.signature(statement).parameters.items():
            if parameter.kind is parameter.VAR_KEYWORD:
                self.arguments = names
            elif name in names:
                self.arguments.append(name)
            elif parameter.default is parameter.empty:
                raise InputError(f"{self._where}{unknown('covariate', name, names)}")

    def given(self, x: Mapping[str, Any]) -> Law:
        if self.fixed:
            return self.fixed
        try:
            return as_law(self._function(**{name: x[name] for name in self.arguments}))
        except Exception as error:
            raise InputError(f"{self._where}{type(error).__name__}: {error}") from error


class Population:
    """Covariates may depend on those listed before them, and be correlated through a Gaussian copula."""

    def __init__(self, covariates: Mapping[Any, Any], correlation: Mapping[tuple[str, str], float], marker: Any):
        self.covariates: dict[str, Conditional] = {}
        pairs, self.table = dict(correlation), _table(covariates)
        for key, statement in covariates.items():
            for name, law in _margins(key, statement, pairs, self.table).items():
                self.covariates[name] = Conditional(law, self.covariates)
        self.marker = Conditional(marker, self.covariates)
        paired = [name for pair in pairs for name in pair]
        require_known("covariate in correlation,", paired, self.covariates)
        for name in self.tabled(paired):
            raise InputError(f"{name} comes from the table, so it cannot be given a correlation")
        self._correlated = [name for name in self.covariates if name in paired]
        self._matrix = np.eye(len(self._correlated))
        for pair, value in pairs.items():
            j, k = map(self._correlated.index, pair)
            self._matrix[j, k] = self._matrix[k, j] = value
        if pairs and np.linalg.eigvalsh(self._matrix).min() <= 0:
            raise InputError("the correlations contradict each other: their matrix is not positive definite")

    def with_parents(self, names: Iterable[str]) -> list[str]:
        """These covariates and all that they depend on, in order."""
        wanted = set(names)
        for name in reversed(self.covariates):
            if name in wanted:
                wanted.update(self.covariates[name].arguments)
        return [name for name in self.covariates if name in wanted]

    def tabled(self, names: Iterable[str]) -> list[str]:
        """Those of these covariates that are columns of the table."""
        return [name for name in names if self.table and name in self.table.columns]

    def independent(self, name: str) -> Law | None:
        """The covariate's law, if it depends on no other."""
        return None if name in self._correlated else self.covariates[name].fixed

    def at_quantiles(self, shares: Mapping[str, Array], known: Mapping[str, Any]) -> dict[str, Any]:
        """Covariates from independent uniform numbers, given the values of some others."""
        return self._in_order([*shares], self._couple(shares), known, None)

    def draw(self, rng: np.random.Generator, size: int) -> tuple[Array, Covariates]:
        """Markers and covariates of new subjects."""
        shares = self._couple({name: rng.random(size) for name in self._correlated})
        rows = self.table.rows(rng.random(size)) if self.table else {}
        names = [name for name in self.covariates if name not in rows]
        drawn = self._in_order(names, shares, rows, lambda law: law.draw(rng, size))
        x = Covariates({name: drawn[name] for name in self.covariates}, size)
        y = self.marker.given(x).draw(rng, size)
        for name, values in [("marker", y), *x.items()]:
            if values.dtype.kind == "f" and not np.isfinite(values).all():
                raise InputError(f"the scenario draws NaN or infinite values of {name}; check its parameters")
        return y, x

    def _couple(self, shares: Mapping[str, Array]) -> dict[str, Array]:
        index = [k for k, name in enumerate(self._correlated) if name in shares]
        names = [self._correlated[k] for k in index]
        if len(names) < 2:
            return dict(shares)
        normal = np.linalg.cholesky(self._matrix[np.ix_(index, index)]) @ ndtri([shares[name] for name in names])
        return {**shares, **dict(zip(names, ndtr(normal), strict=True))}

    def _in_order(
        self, names: list[str], shares: Mapping[str, Array], known: Mapping[str, Any], draw: Callable[[Law], Any] | None
    ) -> dict[str, Any]:
        x = dict(known)
        for name in names:
            law = self.covariates[name].given(x)
            if draw and name not in shares:
                x[name] = draw(law)
            elif self.covariates[name].fixed:
                distinct, position = np.unique(shares[name], return_inverse=True)  # product rules repeat them
                x[name] = law.upper_quantile(distinct)[position]
            else:
                x[name] = law.upper_quantile(shares[name])
        return x


def _table(covariates: Mapping[Any, Any]) -> Table | None:
    tables = [(key, each) for key, each in covariates.items() if isinstance(each, pd.DataFrame)]
    if tables[1:]:
        raise InputError("a group's covariates can come from only one table")
    return next((Table(frame, [key] if isinstance(key, str) else key) for key, frame in tables), None)


def _margins(key: Any, statement: Any, pairs: dict[tuple[str, str], float], table: Table | None) -> dict[str, Any]:
    """Split a table or a multivariate normal into its margins, and add the normal's correlations to `pairs`."""
    if table and isinstance(statement, pd.DataFrame):
        return {name: Column(values) for name, values in table.columns.items()}
    if isinstance(key, str):
        return {key: statement}
    if not isinstance(statement, type(stats.multivariate_normal())) or statement.dim != len(key):
        raise InputError(f"the covariates {key} need a DataFrame, or a multivariate_normal of that many dimensions")
    sd = np.sqrt(np.diag(statement.cov))
    pairs.update({(key[j], key[k]): statement.cov[j, k] / sd[j] / sd[k] for k in range(len(key)) for j in range(k)})
    return {name: stats.norm(mean, each) for name, mean, each in zip(key, statement.mean, sd, strict=True)}
