"""A risk score's accuracy and a marker's incremental value, neither of which is its adjusted accuracy."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from simstudy.analysis import shown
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
from simstudy.inference.intervals import Values, interval
from simstudy.models.design import linear_design
from simstudy.models.glm import fisher_scoring, logit
from simstudy.models.strata import RankedStrata
from simstudy.report.page import Plot, Section

_RESAMPLES = 500
_LARGEST_Z = 4
_PRIOR_VARIANCE = 1e4  # of a standardised coefficient: too wide to matter, but it keeps separated data finite


@dataclass(frozen=True)
class _RiskScore:
    """The logistic regression of the status on a design, whose rows are the healthy and then the diseased."""

    design: Array
    healthy: Sample
    diseased: Sample

    def in_resample(self, healthy_counts: Array, diseased_counts: Array) -> Iterator[Estimate]:
        """Each resample's score, among that resample's subjects."""
        fits = self._coefficients(healthy_counts, diseased_counts)
        return map(self._accuracy, fits, healthy_counts, diseased_counts)

    def in_original(self, healthy_counts: Array, diseased_counts: Array) -> Iterator[Estimate]:
        """Each resample's score, among the original subjects."""
        everyone = np.ones(len(self.healthy)), np.ones(len(self.diseased))
        return (self._accuracy(each, *everyone) for each in self._coefficients(healthy_counts, diseased_counts))

    def _coefficients(self, healthy_counts: Array, diseased_counts: Array) -> Array:
        status = np.repeat([[0.0, 1.0]], [len(self.healthy), len(self.diseased)], axis=1)
        design = np.column_stack([np.ones(len(self.design)), self.design])
        ridge = np.append(0, np.full(self.design.shape[1], 1 / _PRIOR_VARIANCE))
        return fisher_scoring(design, status, np.hstack([healthy_counts, diseased_counts]), logit, ridge)[:, 1:]

    def _accuracy(self, coefficients: Array, healthy_counts: Array, diseased_counts: Array) -> Estimate:
        scores = (self.design @ coefficients).round(12)  # so that rows with the same covariates tie
        healthy, diseased = (Sample(part, Covariates({})) for part in np.split(scores, [len(self.healthy)]))
        ranked = RankedStrata(healthy, Cells(healthy, ())).estimate(healthy_counts[None])
        return Estimate(Tied(*Batch(ranked, diseased).tail(diseased.x, diseased.y)), weights=diseased_counts)

    def corrected(self, seed: int) -> tuple[Array, Array]:
        """The AUC followed by the curve, and the same in each resample, less their optimism (Efron and Gong 1983).

        Cross-validation would do badly here: where the groups are matched on a covariate, its held-out score
        runs against the status, and the marker gets credit for undoing that.
        """

        def area_and_curve(draws: Iterable[Estimate]) -> Array:
            batches = (Batch(each, self.diseased) for each in draws)
            return np.array([np.append(np.asarray(b.area(1.0)), np.asarray(b.curve(FPF))) for b in batches])

        def over_resamples(refit: Callable[[Array, Array], Iterator[Estimate]]) -> Array:
            draws = resampled(self.healthy, self.diseased, seeds.generator(seed, "risk"), _RESAMPLES, refit)
            return area_and_curve(Estimate(draws=draws).batches())

        (apparent,) = area_and_curve(
            self.in_original(np.ones((1, len(self.healthy))), np.ones((1, len(self.diseased))))
        )
        own = over_resamples(self.in_resample)
        optimism = (own - over_resamples(self.in_original)).mean(axis=0)
        return (apparent - optimism).clip(0, 1), (own - optimism).clip(0, 1)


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
            both = _RiskScore(np.column_stack([z, (y - y.mean()) / (y.std() or 1)]), *groups).corrected(method.seed)
            alone = _RiskScore(z, *groups).corrected(method.seed)
        gain = both[0] - alone[0], both[1] - alone[1]
        found = [np.array(interval(Values(point, [draws]), method.level)) for point, draws in (both, alone, gain)]
        self.score, self.covariates, self.increment = (Interval(*each[:, 0].tolist()) for each in found)
        self.aauc, self.warnings = adjusted.aauc, adjusted.warnings
        bands = (np.maximum.accumulate(each[:, 1:], axis=1) for each in found[:2])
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
