"""A risk score's accuracy and a marker's incremental value, neither of which is its adjusted accuracy."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from simstudy.analysis.method import DEFAULT, DEFAULT_FOR_RESAMPLES, Method, one_thread
from simstudy.analysis.result import Result, fit_marker
from simstudy.core import seeds
from simstudy.core.batch import Batch
from simstudy.core.estimate import Estimate, Interval, Tied
from simstudy.core.grids import FPF
from simstudy.core.samples import Array, Cells, Covariates, Sample
from simstudy.data.dataset import Dataset, Marker
from simstudy.inference.bootstrap import resampled
from simstudy.inference.intervals import Values, estimated
from simstudy.models.design import linear_design
from simstudy.models.glm import fisher_scoring, logit
from simstudy.models.strata import RankedStrata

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


@dataclass(frozen=True, eq=False, repr=False)
class IncrementalValue:
    data: Dataset
    marker: Marker
    method: Method
    score: Interval  # the AUC of the risk score of marker and covariates
    covariates: Interval  # that of the covariates alone
    increment: Interval  # their difference
    aauc: Interval  # the marker's own
    curves: pd.DataFrame  # of the first, second and last, each a `line`
    warnings: Sequence[str]


LINES = "Risk score: marker and covariates", "Risk score: covariates alone", "Marker, adjusted for covariates"


def added_value(data: Dataset, marker: Marker, method: Method) -> IncrementalValue:
    adjusted = fit_marker(data, marker, method)
    groups = adjusted.healthy, adjusted.diseased
    design, y = linear_design(groups[0]), np.concatenate([_as_scored(adjusted, group) for group in groups])
    z = np.vstack([design(group.x)[:, 1:] for group in groups])
    with one_thread():
        both = _RiskScore(np.column_stack([z, (y - y.mean()) / (y.std() or 1)]), *groups).corrected(method.seed)
        alone = _RiskScore(z, *groups).corrected(method.seed)
    gain = both[0] - alone[0], both[1] - alone[1]
    found = [
        np.array(estimated(Values(point, [draws]), method.level).holding_estimate().interval)
        for point, draws in (both, alone, gain)
    ]
    score, covariates, increment = (Interval(*each[:, 0].tolist()) for each in found)
    bands = (np.maximum.accumulate(each[:, 1:], axis=1) for each in found[:2])
    tables = [*(pd.DataFrame({"fpf": FPF, **Interval(*band)._asdict()}) for band in bands), adjusted.aroc]
    curves = pd.concat(table.assign(line=name) for name, table in zip(LINES, tables, strict=True))
    return IncrementalValue(
        data, marker, method, score, covariates, increment, adjusted.aauc, curves, adjusted.warnings
    )
