"""`simstudy.fit`: the estimators of the studies, on a DataFrame."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from simstudy.analysis import indices
from simstudy.analysis.dataset import Dataset, Marker, Statement, clean
from simstudy.analysis.method import Choice, Method, estimator_for
from simstudy.analysis.result import Result
from simstudy.analysis.summary import Summary, Wishes
from simstudy.errors import InputError
from simstudy.plugins.estimator import Estimator

_MOST_LEVELS = 50


class Fit(Result, Summary):
    """One estimator's result, which prints, plots and saves itself."""

    def __init__(self, data: Dataset, marker: Marker, method: Method, wishes: Wishes) -> None:
        Result.__init__(self, data, marker, method)
        Summary.__init__(self, data, {(None, method.estimator.name): self}, None, wishes)


class Fits(Summary):
    """Several results, shown together. Index it by estimator, by level, or by (level, estimator)."""

    def __getitem__(self, key: Any) -> Result:
        wanted = set(map(str, key)) if isinstance(key, tuple) else {str(key)}
        found = [fit for keys, fit in self._fits.items() if wanted <= set(keys)]
        if len(found) != 1:
            raise KeyError(f"{key!r} does not pick one of {list(self._fits)}")
        return found[0]

    def __iter__(self) -> Iterator[Result]:
        return iter(self._fits.values())


def fit(
    frame: pd.DataFrame,
    marker: str,
    status: str,
    *,
    estimator: Choice | Sequence[Choice] = "bnp",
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
    The summary:  `fpf`, `tpf`, `youden` and `specific`. The result's methods compute these for any other values.
    """
    statement, measured = Statement.taken_from(status, keywords), Marker(marker, lower_is_diseased, log)
    several = isinstance(estimator, list | tuple)
    estimators = [estimator_for(each) for each in (estimator if several else [estimator])]  # type: ignore[union-attr, arg-type]
    methods = [Method.of(each, _own_keywords(each, estimators, keywords)) for each in estimators]
    indices.tpf_at(fpf), indices.fpf_at(tpf)  # these refuse bad values now, and not after the fit
    data, wishes = clean(frame, [measured], statement, within=within), Wishes(fpf, tpf, youden, specific)
    parts: dict[str | None, Dataset] = {None: data}
    if within:
        if len(levels := data.levels[within]) > _MOST_LEVELS:
            raise InputError(f"column {within!r} has {len(levels):,} levels; within takes at most {_MOST_LEVELS}")
        parts = {str(level): data.where(within, level) for level in levels.values()}
    fits: dict[tuple[str | None, str], Fit] = {}
    for level, part in parts.items():
        try:
            fits |= {(level, method.estimator.name): Fit(part, measured, method, wishes) for method in methods}
        except InputError as error:
            raise type(error)(f"where {within} = {level}: {error}") if within else error from None
    result = Fits(data, fits, within, wishes) if several or within else next(iter(fits.values()))
    for notice in result.notices():
        warnings.warn(notice.removeprefix("Warning: "), stacklevel=2)
    return result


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
