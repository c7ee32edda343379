"""A user's data, the roles of its columns, and the two samples that come from them."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from simstudy.core.samples import Array, Covariates, Sample
from simstudy.core.view import Scale
from simstudy.data import columns
from simstudy.data.censoring import Censored, as_censored
from simstudy.data.labels import Labels, by_label
from simstudy.errors import InputError
from simstudy.models.design import MAX_COLUMNS

FEWEST = 5  # subjects in each group
_RARE, _MOST_COMPARED, _MOST_NAMED = 3, 100, 5  # rows of a level; levels


def as_names(given: str | Sequence[str] | None) -> list[str]:
    return [] if given is None else [given] if isinstance(given, str) else list(given)


@dataclass(frozen=True)
class Marker:
    name: str
    scale: Scale = Scale()

    def check(self, column: pd.Series, values: Array) -> None:
        columns.refuse(column, self.scale.log & (values <= 0), "is not positive, so it has no logarithm")


@dataclass(frozen=True)
class Roles:
    """Which columns play which part. These are keywords of every function on a user's data."""

    status: str
    covariates: str | Sequence[str] = ()
    by: str | None = None
    factors: str | Sequence[str] = ()  # covariates whose numbers are codes
    healthy: Any = None  # the healthy status, unless it is 0 or false
    cluster: str | None = None
    decimal: str | None = None

    @classmethod
    def taken_from(cls, status: str, keywords: dict[str, Any]) -> "Roles":
        """Leaves in `keywords` those that name no role."""
        return cls(status, **{each.name: keywords.pop(each.name) for each in fields(cls) if each.name in keywords})

    @property
    def coded(self) -> list[str]:
        return as_names(self.by) + as_names(self.factors)

    @property
    def adjusting(self) -> list[str]:
        return list(dict.fromkeys(as_names(self.covariates) + self.coded))

    @property
    def columns(self) -> list[str]:
        return [self.status, *self.adjusting, *as_names(self.cluster)]


@dataclass(frozen=True)
class Dataset:
    """The rows that are complete in the columns used."""

    roles: Roles
    values: Mapping[str, Any]  # by column: numbers, or a factor's levels
    levels: Mapping[str, Mapping[str, Any]]  # by factor: what `columns.levels` found
    diseased: Any  # a truth value a row
    missing: Mapping[str, int] = field(default_factory=dict)  # by column
    dropped: int = 0
    censored: Mapping[str, list[Censored]] = field(default_factory=dict)  # by column
    labels: Mapping[str, Labels] = field(default_factory=dict)  # by column: of the codes in use
    categories: Mapping[str, list[str]] = field(default_factory=dict)  # by marker: those that 1, 2, ... stand for

    def where(self, factor: str, level: Any) -> "Dataset":
        rows = self.values[factor] == level
        values = {name: column[rows] for name, column in self.values.items()}
        return replace(self, values=values, diseased=self.diseased[rows])

    def placed(self, marker: Marker, cutoff: float) -> float:
        """A cut-off as it is, unless the values cannot be told to lie on either side of it."""
        if marker.scale.log and cutoff <= 0:
            raise InputError(f"the cut-off {cutoff:g} is not positive, so it has no logarithm")
        for each in self.censored.get(marker.name, []):
            if cutoff < each.limit if each.side == "<" else cutoff > each.limit:
                raise InputError(
                    f"the cut-off {cutoff:g} lies among the values that are only {each.sign}{each.limit:g}"
                )
        return cutoff

    def level_counts(self) -> dict[str, dict[Any, int]]:
        """Of each factor that is adjusted for, the largest first."""
        factors = (name for name in self.roles.adjusting if name in self.levels)
        return {name: pd.Series(self.values[name]).value_counts().to_dict() for name in factors}

    @property
    def warnings(self) -> list[str]:
        """Levels that look like slips."""
        found = []
        for name, counts in self.level_counts().items():
            common, doubts = [str(level) for level, count in counts.items() if count > _RARE][:_MOST_COMPARED], []
            for level, count in ((level, count) for level, count in counts.items() if count <= _RARE):
                like = difflib.get_close_matches(level, common, 1, 0.8) if isinstance(level, str) else []
                words = f"{level!r} ({count} {'row' if count == 1 else 'rows'}{f', like {like[0]!r}' if like else ''})"
                doubts += [words] * (count == 1 or bool(like))
                if len(doubts) == _MOST_NAMED:
                    break
            if doubts:
                found.append(f"Column {name!r} has very rare levels, which may be misspelt: {', '.join(doubts)}.")
        return found

    def samples(self, marker: Marker, *, adjusted: bool = True) -> tuple[Sample, Sample]:
        """The healthy and the diseased."""
        roles, y = self.roles, marker.scale.modelled(self.values[marker.name])
        x = Covariates({name: self.values[name] for name in roles.adjusting if adjusted}, len(y))
        cluster = np.unique(self.values[roles.cluster], return_inverse=True)[1] if roles.cluster else None
        factors = tuple(name for name in x if name in self.levels)
        everyone = Sample(y, x, factors, roles.by if adjusted else None, cluster)
        healthy = everyone.take(np.flatnonzero(~self.diseased))
        diseased = everyone.take(np.flatnonzero(self.diseased))
        self._check(healthy, diseased)
        return healthy, diseased

    def _check(self, healthy: Sample, diseased: Sample) -> None:
        for group, sample in ("healthy", healthy), ("diseased", diseased):
            units = "subjects" if sample.cluster is None else "clusters"
            count = len(sample) if sample.cluster is None else len(set(sample.cluster))
            if count < FEWEST:
                raise InputError(f"too few {units}: {count} {group}, and each group needs at least {FEWEST}")
        for name in healthy.factors:
            for label in np.setdiff1d(diseased.x[name], healthy.x[name]).tolist():
                raise InputError(f"column {name!r}: level {label!r} has diseased subjects but no healthy ones")
        check_covariates(healthy, "healthy")

    def covariates_of(
        self, frame: pd.DataFrame, names: Sequence[str], marker: Marker | None = None
    ) -> tuple[Covariates, Any]:
        """The covariates of new rows, and any marker, read as the data's were; and which of those rows are complete."""
        names = [*names, marker.name] if marker else names
        given = [columns.find_column(frame, name) for name in names]
        complete = ~np.any([np.zeros(len(frame), bool), *map(columns.is_missing, given)], axis=0)
        x = {}
        for name, column in zip(names, (column[complete] for column in given), strict=True):
            if name in self.levels:
                x[name] = columns.as_levels(by_label(column, self.labels.get(name, {})), self.levels[name])
            elif name in self.categories:
                ranks = {columns.folded(each): rank for rank, each in enumerate(self.categories[name], 1)}
                x[name] = columns.as_levels(column, ranks).astype(float)
            else:
                values = columns.numbers(column, self.roles.decimal, ".")
                x[name] = as_censored(column, values, self.censored.get(name, []))
            if marker and name == marker.name:
                marker.check(column, x[name])
        return Covariates(x, int(complete.sum())), complete


def check_covariates(sample: Sample, group: str) -> None:
    """Refuse a covariate that is constant, or a combination of those before it."""
    basis = np.ones((len(sample), 1)) / np.sqrt(len(sample))
    for position, (name, column) in enumerate(sample.x.items()):
        levels, codes = np.unique(column, return_inverse=True)
        if len(levels) == 1:
            raise InputError(f"column {name!r} is constant among the {group}; leave it out")
        if len(sample.x) == 1 or (name in sample.factors and len(levels) > MAX_COLUMNS):
            continue
        terms = np.equal.outer(codes, range(1, len(levels))) * 1.0 if name in sample.factors else column
        terms = terms.reshape(len(sample), -1) - terms.mean(axis=0)
        if basis.shape[1] + terms.shape[1] >= len(sample):
            raise InputError(f"too few subjects: {len(sample)} {group} for the terms up to column {name!r}")
        terms /= np.linalg.norm(terms, axis=0)
        new, triangle = np.linalg.qr(terms - basis @ (basis.T @ terms))
        if np.abs(triangle.diagonal()).min() < 1e-5:
            earlier = ", ".join(map(repr, list(sample.x)[:position]))
            raise InputError(f"column {name!r} is collinear with {earlier} among the {group}; leave one out")
        basis = np.column_stack([basis, new])
