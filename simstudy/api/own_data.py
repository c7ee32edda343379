"""`simstudy.fit` and its companions: from a DataFrame and keywords to a result that shows itself."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis.compare import compare_markers
from simstudy.analysis.estimands import Asked, chosen, indices
from simstudy.analysis.method import DEFAULT, DEFAULT_FOR_RESAMPLES, Choice, Method, estimator_for
from simstudy.analysis.regression import regress
from simstudy.analysis.result import fit_marker
from simstudy.analysis.risk import added_value
from simstudy.analysis.summary import POOLED, LabelledResult, SummaryOptions
from simstudy.core.options import Cutoff
from simstudy.core.view import Scale
from simstudy.data.cleaning import clean
from simstudy.data.dataset import Dataset, Marker, Roles, as_names
from simstudy.errors import InputError, require_known
from simstudy.plugins.estimator import Estimator
from simstudy.report.comparison_report import ComparisonReport
from simstudy.report.fit_report import Fit, Fits, SummaryReport
from simstudy.report.regression_report import RegressionReport
from simstudy.report.risk_report import IncrementalValueReport
from simstudy.validation import validated

_MOST_LEVELS, _MOST_MARKERS = 50, 30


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
    cutoff: float | Sequence[float] = (),
    normalised: bool = False,
    estimands: Any = (),
    **keywords: Any,
) -> Any:
    """Estimate the covariate-adjusted ROC curve. Returns a `Fit`, or `Fits` for several estimators or `within`.

    The model:    `covariates`, `by`, `factors`, `cluster`, and `healthy` if the status is not 0/1 or false/true.
    The method:   `estimator`, `seed`, `level`, `paauc_fpf`, and the estimator's own options, such as `knots`.
                  The estimator is `adaptive` by default, or with `cluster` `adaptive_mode`.
    The summary:  `fpf`, `tpf`, `youden`, `specific`, `cutoff`, `normalised`, and further `estimands`, as names or
                  {name: options}. The result's methods compute these for any other values.
    """
    roles, measured = Roles.taken_from(status, keywords), Marker(marker, Scale(lower_is_diseased, log))
    asked = list(_asked(estimands, keywords))
    if estimator is None:
        estimator = DEFAULT_FOR_RESAMPLES if roles.cluster else DEFAULT
    several = isinstance(estimator, list | tuple)
    estimators = [estimator_for(each) for each in (estimator if several else [estimator])]  # type: ignore[union-attr, arg-type]
    methods = [Method.of(each, _own_keywords(each, estimators, keywords)) for each in estimators]
    indices(methods[0].paauc_fpf, fpf, tpf)  # refuses bad values now, and not after the fit
    data = clean(frame, [measured], roles, within=within)
    cutoffs = [
        data.placed(measured, validated(Cutoff, each, "cutoff")) for each in dict.fromkeys(np.ravel(cutoff).tolist())
    ]
    options = SummaryOptions(fpf, tpf, youden, specific, asked, cutoffs, normalised)
    result: SummaryReport
    if within:
        result = Fits(data, [*_within(data, within, measured, methods, options)], options)
    elif several:
        result = Fits(
            data, [LabelledResult(m.estimator.name, _fit(data, measured, m, options), {}) for m in methods], options
        )
    else:
        result = _fit(data, measured, methods[0], options)
    return result.warned()


def _fit(data: Dataset, marker: Marker, method: Method, options: SummaryOptions) -> Fit:
    result = fit_marker(data, marker, method)
    return Fit.of(result, results=[LabelledResult(method.estimator.name, result, {})], options=options)


def _within(
    data: Dataset, column: str, marker: Marker, methods: Sequence[Method], options: SummaryOptions
) -> Iterator[LabelledResult]:
    if len(levels := data.levels[column]) > _MOST_LEVELS:
        raise InputError(f"column {column!r} has {len(levels):,} levels; within takes at most {_MOST_LEVELS}")
    for level, method in product(levels.values(), methods):
        try:
            fitted = _fit(data.where(column, level), marker, method, options)
        except InputError as error:
            raise type(error)(f"where {column} = {level}: {error}") from None
        yield LabelledResult(method.estimator.name, fitted, {column: str(level)})


def _asked(estimands: Any, keywords: dict[str, Any]) -> Iterator[Asked]:
    """Their options are given with them, or else taken from keywords such as `NAME.fpf`."""
    listed = estimands if isinstance(estimands, Mapping | list | tuple) else [estimands]
    for choice in dict.fromkeys(listed):
        prefix = f"{Path(choice).stem}." if isinstance(choice, str) else None
        own = {
            key.removeprefix(prefix): keywords.pop(key) for key in list(keywords) if prefix and key.startswith(prefix)
        }
        yield chosen(choice, {**((listed[choice] or {}) if isinstance(listed, Mapping) else {}), **own})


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


def compare(
    frame: pd.DataFrame,
    markers: Sequence[str],
    status: str,
    *,
    estimator: Choice = DEFAULT_FOR_RESAMPLES,
    lower_is_diseased: str | Sequence[str] = (),
    log: str | Sequence[str] = (),
    fpf: float = 0.1,
    tpf: float = 0.8,
    **keywords: Any,
) -> ComparisonReport:
    """Differences in adjusted accuracy between two or more markers, on the rows that have all.

    `lower_is_diseased` and `log` name the markers that they apply to. Other keywords are as for `fit`.
    """
    if len(names := as_names(markers)) not in range(2, _MOST_MARKERS + 1):
        raise InputError(f"compare takes at least two markers and at most {_MOST_MARKERS}, not {len(names)}")
    if isinstance(lower_is_diseased, bool) or isinstance(log, bool):
        raise InputError("in compare, lower_is_diseased and log name the markers that they apply to")
    require_known("marker", [*as_names(lower_is_diseased), *as_names(log)], names)
    measured = [Marker(name, Scale(name in as_names(lower_is_diseased), name in as_names(log))) for name in names]
    roles = Roles.taken_from(status, keywords)
    method = Method.of(estimator_for(estimator), keywords)
    method.require_bootstrap("a comparison")
    asked = indices(method.paauc_fpf, fpf, tpf)
    return ComparisonReport.of(compare_markers(clean(frame, measured, roles), measured, method, asked)).warned()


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
) -> RegressionReport:
    """Regress the ROC curve on `modifiers`, by default the covariates. Other keywords are as for `fit`.

    A modifier that varies among the healthy is adjusted for. Any other, such as the stage, is the diseased's alone.
    """
    roles, measured = Roles.taken_from(status, keywords), Marker(marker, Scale(lower_is_diseased, log))
    method = Method.of(estimator_for(estimator), keywords)
    method.require_bootstrap("ROC regression")
    if not (names := list(dict.fromkeys(as_names(modifiers))) or roles.adjusting):
        raise InputError("ROC regression needs covariates or modifiers")
    data = clean(frame, [measured], roles, modifiers=as_names(modifiers))
    return RegressionReport.of(regress(data, measured, method, names)).warned()


def incremental_value(
    frame: pd.DataFrame,
    marker: str,
    status: str,
    *,
    estimator: Choice = DEFAULT_FOR_RESAMPLES,
    lower_is_diseased: bool = False,
    log: bool = False,
    **keywords: Any,
) -> IncrementalValueReport:
    """How much a marker raises the AUC of a logistic risk score of the covariates. Keywords are as for `fit`."""
    roles, measured = Roles.taken_from(status, keywords), Marker(marker, Scale(lower_is_diseased, log))
    if not roles.adjusting:
        raise InputError("incremental value needs covariates, for the marker to add to")
    if (method := Method.of(estimator_for(estimator), keywords)).estimator.name == POOLED:
        raise InputError(f"{POOLED} ignores the covariates, so it cannot give the marker's adjusted accuracy")
    return IncrementalValueReport.of(added_value(clean(frame, [measured], roles), measured, method)).warned()
