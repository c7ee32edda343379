"""`simstudy.fit`: the estimators of the studies, on a DataFrame."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import pandas as pd

from simstudy.analysis import indices
from simstudy.analysis.entry import Entry
from simstudy.analysis.method import DEFAULT, DEFAULT_FOR_RESAMPLES, Choice, Method, estimator_for
from simstudy.analysis.result import Result
from simstudy.analysis.summary import Summary, Wishes
from simstudy.data.dataset import Dataset, Marker, Statement, clean
from simstudy.errors import InputError
from simstudy.plugins.estimator import Estimator

_MOST_LEVELS = 50


class Fit(Result, Summary):
    """One estimator's result, which prints, plots and saves itself."""

    def __init__(self, data: Dataset, marker: Marker, method: Method, wishes: Wishes) -> None:
        Result.__init__(self, data, marker, method)
        Summary.__init__(self, data, [Entry(method.estimator.name, self, {})], wishes)


class Fits(Summary):
    """Several results, shown together. Index it by estimator, by level, or by (level, estimator)."""

    def __getitem__(self, key: Any) -> Result:
        wanted = set(map(str, key)) if isinstance(key, tuple) else {str(key)}
        found = [each.result for each in self._entries if wanted <= set(each.keys.values())]
        if len(found) != 1:
            raise KeyError(f"{key!r} does not pick one of {[tuple(each.keys.values()) for each in self._entries]}")
        return found[0]

    def __iter__(self) -> Iterator[Result]:
        return (entry.result for entry in self._entries)


def fit(
    frame: pd.DataFrame,
    marker: str,
    status: str,
    *,
    estimator: Choice | Sequence[Choice] | None = None,
    lower_is_diseased: bool = False,
    log: bool = False,
    within: str | None = None,
    fpf: float = 0.1,
    tpf: float = 0.8,
    youden: bool = False,
    specific: bool = False,
    **keywords: Any,
) -> Any:
    """Estimate the covariate-adjusted ROC curve. Returns a `Fit`, or `Fits` for several estimators or `within`.

    The model:    `covariates`, `by`, `factors`, `cluster`, and `healthy` if the status is not 0/1 or false/true.
    The method:   `estimator`, `seed`, `level`, `paauc_fpf`, and the estimator's own options, such as `knots`.
                  The estimator is `adaptive` by default, or with `cluster` `adaptive_mode`.
    The summary:  `fpf`, `tpf`, `youden` and `specific`. The result's methods compute these for any other values.
    """
    statement, measured = Statement.taken_from(status, keywords), Marker(marker, lower_is_diseased, log)
    if estimator is None:
        estimator = DEFAULT_FOR_RESAMPLES if statement.cluster else DEFAULT
    several = isinstance(estimator, list | tuple)
    estimators = [estimator_for(each) for each in (estimator if several else [estimator])]  # type: ignore[union-attr, arg-type]
    methods = [Method.of(each, _own_keywords(each, estimators, keywords)) for each in estimators]
    indices.tpf_at(fpf), indices.fpf_at(tpf)  # these refuse bad values now, and not after the fit
    data, wishes = clean(frame, [measured], statement, within=within), Wishes(fpf, tpf, youden, specific)
    result: Summary
    if within:
        result = Fits(data, [*_within(data, within, measured, methods, wishes)], wishes)
    elif several:
        result = Fits(data, [Entry(m.estimator.name, Fit(data, measured, m, wishes), {}) for m in methods], wishes)
    else:
        result = Fit(data, measured, methods[0], wishes)
    return result.warned()


def _within(data: Dataset, column: str, marker: Marker, methods: Sequence[Method], wishes: Wishes) -> Iterator[Entry]:
    if len(levels := data.levels[column]) > _MOST_LEVELS:
        raise InputError(f"column {column!r} has {len(levels):,} levels; within takes at most {_MOST_LEVELS}")
    for level, method in product(levels.values(), methods):
        try:
            fitted = Fit(data.where(column, level), marker, method, wishes)
        except InputError as error:
            raise type(error)(f"where {column} = {level}: {error}") from None
        yield Entry(method.estimator.name, fitted, {column: str(level)})


def _own_keywords(estimator: Estimator, among: Sequence[Estimator], keywords: Mapping[str, Any]) -> dict[str, Any]:
    """An option goes to the estimators that have it; `bnp.knots` goes to bnp alone."""
    own: dict[str, Any] = {}
    for key, value in keywords.items():
        target, _, option = key.rpartition(".")
        if target and target in {each.name for each in among}:
            own |= {option: value} if target == estimator.name else {}
        elif key in estimator.parameters or not any(key in each.parameters for each in among):
            own.setdefault(key, value)
    return own
