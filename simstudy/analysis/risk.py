"""A risk score's accuracy and a marker's incremental value, neither of which is its adjusted accuracy."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri
from sklearn.linear_model import LogisticRegression

from simstudy.analysis import shown
from simstudy.analysis.indices import scalar
from simstudy.analysis.method import DEFAULT, DEFAULT_FOR_RESAMPLES, Choice, Method, estimator_for, one_thread
from simstudy.analysis.result import Result
from simstudy.analysis.shown import ShownWithWarnings, drawn, interval_table
from simstudy.core import seeds
from simstudy.core.batch import Batch
from simstudy.core.estimate import Estimate, Interval, Tied
from simstudy.core.grids import FPF
from simstudy.core.samples import Array, Cells, Covariates, Sample
from simstudy.data.dataset import Dataset, Marker, Statement, clean
from simstudy.errors import InputError
from simstudy.inference.bootstrap import resampled
from simstudy.inference.intervals import Statistic, Values, evaluate, interval
from simstudy.models.design import linear_design
from simstudy.models.empirical import strata_model
from simstudy.report.page import Plot, Section

_RESAMPLES = 500
_LARGEST_Z = 4
_PRIOR_VARIANCE = 1e4  # of a standardised coefficient: too wide to matter, but it keeps separated data finite


def _scored(designs: list[Array], healthy_counts: Array, diseased_counts: Array) -> Estimate:
    """Fit each design's risk score to one resample. Its two draws are its accuracy there, and on the original rows."""
    status, ends = np.repeat([0, 1], [len(healthy_counts), len(diseased_counts)]), []
    for z in designs:
        model = LogisticRegression(C=_PRIOR_VARIANCE, solver="newton-cholesky")
        model.fit(z, status, sample_weight=np.append(healthy_counts, diseased_counts))
        # Rounded, so that rows with the same covariates tie.
        healthy, diseased = (Sample((z[status == k] @ model.coef_[0]).round(12), Covariates({})) for k in (0, 1))
        both = strata_model(healthy, Cells(healthy, ()))(np.stack([healthy_counts, np.ones(len(healthy))]))
        ends.append(Batch(both, diseased).tail(diseased.x, diseased.y))
    weights = np.tile([diseased_counts, np.ones(len(diseased_counts))], (len(designs), 1))
    return Estimate(Tied(*np.concatenate(ends, axis=1)), weights=weights)


def _corrected(designs: list[Array], healthy: Sample, diseased: Sample, seed: int) -> dict[str, tuple[Array, Array]]:
    """Each design's `auc` and `roc`, (designs, m), and their draws, less their optimism (Efron and Gong 1983).

    Cross-validation would do badly here: where the groups are matched on a covariate, its held-out score
    runs against the status, and the marker gets credit for undoing that.
    """

    def refit(healthy_counts: Array, diseased_counts: Array) -> Iterator[tuple[int, Estimate]]:
        return ((1, _scored(designs, *counts)) for counts in zip(healthy_counts, diseased_counts, strict=True))

    statistics: dict[str, Statistic] = {"auc": partial(Batch.area, limit=1.0), "roc": partial(Batch.curve, fpf=FPF)}
    original = _scored(designs, np.ones(len(healthy)), np.ones(len(diseased)))
    resamples = resampled(healthy, diseased, seeds.generator(seed, "risk"), _RESAMPLES, refit)
    apparent, draws = (evaluate(Estimate(draws=each), diseased, statistics) for each in (original, resamples))
    corrected = {}
    for name in statistics:
        own, tested = draws[name].draws().reshape(_RESAMPLES, len(designs), 2, -1).transpose(2, 0, 1, 3)
        optimism = (own - tested).mean(axis=0)
        corrected[name] = (apparent[name].draws()[::2] - optimism).clip(0, 1), (own - optimism).clip(0, 1)
    return corrected


def _as_scored(adjusted: Result, group: Sample) -> Array:
    """The marker as the risk score takes it: with the adaptive model, as a z-score given the covariates."""
    if adjusted.method.estimator.name not in (DEFAULT, DEFAULT_FOR_RESAMPLES):
        return group.y
    return -ndtri(adjusted.placements_of(group).mean(axis=0).clip(*ndtr([-_LARGEST_Z, _LARGEST_Z])))


class IncrementalValue(ShownWithWarnings):
    """The AUCs `score`, of marker and covariates, and `covariates`, of those alone; their difference, `increment`;
    and the marker's own `aauc`. Each has `estimate`, `low` and `high`.
    """

    def __init__(self, data: Dataset, marker: Marker, method: Method) -> None:
        self._data, self._marker, self._level = data, marker, method.level
        adjusted = Result(data, marker, method)
        groups = adjusted.healthy, adjusted.diseased
        design, y = linear_design(groups[0]), np.concatenate([_as_scored(adjusted, group) for group in groups])
        z = np.vstack([design(group.x)[:, 1:] for group in groups])
        with one_thread():
            found = _corrected([np.column_stack([z, (y - y.mean()) / (y.std() or 1)]), z], *groups, method.seed)

        def combined(name: str, contrast: list[int]) -> Interval:
            point, draws = found[name]
            return interval(Values(np.dot(contrast, point), [np.dot(contrast, draws)]), method.level)

        self.score, self.covariates, self.increment = (scalar(combined("auc", c)) for c in ([1, 0], [0, 1], [1, -1]))
        self.aauc, self.warnings = adjusted.aauc, adjusted.warnings
        bands = (np.maximum.accumulate(combined("roc", contrast), axis=1) for contrast in ([1, 0], [0, 1]))
        curves = [pd.DataFrame({"fpf": FPF, **Interval(*band)._asdict()}) for band in bands]
        names = "Risk score: marker and covariates", "Risk score: covariates alone", "Marker, adjusted for covariates"
        self._areas = dict(zip(names, [self.score, self.covariates, self.aauc], strict=True))
        self.curves = pd.concat(c.assign(line=name) for name, c in zip(names, [*curves, adjusted.aroc], strict=True))

    def title(self) -> str:
        statement = self._data.statement
        return f"What {self._marker.name} adds to {', '.join(statement.adjusting)} in predicting {statement.status}"

    def fields(self) -> dict[str, Any]:
        areas = {name: getattr(self, name) for name in ("score", "covariates", "increment", "aauc")}
        return {"marker": self._marker.name, **areas, "warnings": self.warnings, **shown.counts(self._data)}

    def sections(self) -> list[Section]:
        areas = {**self._areas, "Incremental value: the first less the second": self.increment}
        caption = f"Areas, with {100 * self._level:g}% intervals. Risk scores are logistic, and corrected for optimism."
        table = interval_table("areas", caption, [{"Curve": name, "Area": area} for name, area in areas.items()])
        figure = drawn("roc_curves", self.curves.assign(panel=""))
        plot = Plot("curves", "The risk scores' ROC curves, beside the marker's adjusted one.", figure)
        return [Section("Incremental value", shown.describe_rows(self._data), [plot], [table])]


def incremental_value(
    frame: pd.DataFrame,
    marker: str,
    status: str,
    *,
    estimator: Choice = DEFAULT_FOR_RESAMPLES,
    lower_is_diseased: bool = False,
    log: bool = False,
    **keywords: Any,
) -> IncrementalValue:
    """How much a marker raises the AUC of a logistic risk score of the covariates. Keywords are as for `fit`."""
    statement, measured = Statement.taken_from(status, keywords), Marker(marker, lower_is_diseased, log)
    if not statement.adjusting:
        raise InputError("incremental value needs covariates, for the marker to add to")
    method = Method.of(estimator_for(estimator), keywords)
    return IncrementalValue(clean(frame, [measured], statement), measured, method).warned()
