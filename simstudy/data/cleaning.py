"""From a DataFrame to the rows and the values that an analysis uses."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from simstudy.data import columns, labels
from simstudy.data.censoring import with_censoring
from simstudy.data.dataset import Dataset, Marker, Roles, as_names
from simstudy.errors import InputError


def clean(
    frame: pd.DataFrame,
    markers: Sequence[Marker],
    roles: Roles,
    *,
    within: str | None = None,
    modifiers: Sequence[str] = (),
) -> Dataset:
    """Read the columns used, and drop the rows that lack any. `_with_modifiers` says what becomes of those."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"the data must be a pandas DataFrame, not a {type(frame).__name__}")
    if len(frame) > columns.MOST_ROWS:
        raise InputError(f"the data has {len(frame):,} rows; the limit is {columns.MOST_ROWS:,}")
    names = [*(marker.name for marker in markers), *roles.columns, *as_names(within)]
    given = _columns(frame, names + [name for name in dict.fromkeys(modifiers) if name not in roles.adjusting])
    known = {columns.folded(name): own for name, own in frame.attrs.get(labels.VALUE_LABELS, {}).items()}
    named = {name: labels.in_use(column, known.get(columns.folded(name), {})) for name, column in given.items()}
    gaps, coded = {name: columns.is_missing(column) for name, column in given.items()}, roles.coded

    # Which rows are used, and which of them are diseased.
    doubtful = [name for name in modifiers if name not in [*as_names(roles.covariates), roles.by]]
    complete = ~np.any([gaps[name] for name in given if name not in doubtful], axis=0)
    if not complete.any():
        emptiest = max(gaps, key=lambda name: gaps[name].sum())
        raise InputError(f"none of the {len(frame):,} rows is complete; column {emptiest!r} lacks the most")
    diseased, status = np.zeros(len(frame), bool), given.pop(roles.status)[complete]
    diseased[complete] = _diseased_rows(status, named[roles.status], roles.healthy)
    of_healthy = {name: given[name][complete & ~diseased & ~gaps[name]] for name in doubtful}
    roles = _with_modifiers(roles, of_healthy, int((complete & ~diseased).sum()))
    for name in doubtful:
        gaps[name] = gaps[name] & (diseased | (name in roles.adjusting))
        complete &= ~gaps[name]
    of_diseased = [name for name in doubtful if name not in roles.adjusting]
    used = {name: column[complete & diseased if name in of_diseased else complete] for name, column in given.items()}

    # Which columns are numbers, and which are factors.
    measured = {marker.name: marker for marker in markers}
    categories = {name: list(map(str, used[name].cat.categories)) for name in measured if _is_rating(used[name])}
    used |= {name: used[name].cat.codes.rename(name) + 1 for name in categories}
    labelled = [name for name in used if labels.names_every_value(used[name], named[name])]
    factors = {*coded, *labelled, roles.cluster, within}
    numeric = [name for name in used if name in measured or (name not in factors and columns.looks_numeric(used[name]))]

    # Their values.
    usual, values, censored = columns.usual_mark([used[name] for name in numeric], frame.attrs.get("separator")), {}, {}
    for name in numeric:
        values[name], censored[name] = with_censoring(used[name], columns.numbers(used[name], roles.decimal, usual))
        if name in measured:
            measured[name].check(used[name], values[name])
    texts = {name: labels.by_label(column, named[name]) for name, column in used.items() if name not in numeric}
    levels = {name: columns.levels(column) for name, column in texts.items()}
    return Dataset(
        roles,
        values | {name: columns.as_levels(texts[name], levels[name]) for name in levels},
        levels,
        diseased[complete],
        missing={name: int(gap.sum()) for name, gap in gaps.items() if gap.any()},
        dropped=int((~complete).sum()),
        censored={name: own for name, own in censored.items() if own},
        labels={name: own for name, own in named.items() if own},
        categories=categories,
    )


def _columns(frame: pd.DataFrame, names: Sequence[str]) -> dict[str, pd.Series]:
    """No column may be named twice, however its name is spelt."""
    places = [columns.place_of(frame, name) for name in names]
    for k, name in enumerate(names):
        if places[k] in places[:k]:
            raise InputError(f"column {name!r} is given two parts; it can have only one")
    return {name: columns.find_column(frame, name) for name in names}


def _diseased_rows(status: pd.Series, named: labels.Labels, healthy: object) -> np.ndarray:
    try:
        return columns.diseased_rows(status, labels.healthy_code(status, named, healthy))
    except InputError as error:
        raise InputError(f"{error} (its labels are {labels.described(named)})" if named else str(error)) from None


def _with_modifiers(roles: Roles, of_healthy: dict[str, pd.Series], healthy: int) -> Roles:
    """A modifier is adjusted for if it varies among the healthy, and is named a factor or known for half of them.

    Otherwise its effect on the healthy marker would pass for an effect on accuracy. Any other is the diseased's alone.
    """
    factors, covariates = as_names(roles.factors), as_names(roles.covariates)
    for name, known in of_healthy.items():
        if known.map(columns.folded).nunique() < 2:
            factors = [each for each in factors if each != name]
        elif name not in factors and 2 * len(known) >= healthy:
            covariates.append(name)
    return replace(roles, factors=factors, covariates=covariates)


def _is_rating(column: pd.Series) -> bool:
    """Ordered categories, unless they are numbers."""
    if not isinstance(column.dtype, pd.CategoricalDtype) or not column.cat.ordered:
        return False
    return not pd.to_numeric(column.cat.categories, errors="coerce").notna().mean() > 0.5
