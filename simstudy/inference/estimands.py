"""The standard estimands of a fit: its curve, its areas and its thresholds."""

from collections.abc import Sequence
from functools import partial

from simstudy.core.batch import Batch
from simstudy.core.estimate import Estimate, Interval
from simstudy.core.grids import FPF, threshold_name
from simstudy.core.samples import Covariates, Sample
from simstudy.errors import InvalidEstimate
from simstudy.inference.intervals import Statistic, measure


def standard_estimands(
    estimate: Estimate,
    diseased: Sample,
    *,
    level: float,
    paauc_fpf: float,
    threshold_at: Covariates | None = None,
    threshold_fpfs: Sequence[float] = (),
) -> dict[str, Interval]:
    """`aroc`, `aauc`, `paauc` and, if the estimator has thresholds, `threshold_0.1` and so on. All hold arrays."""
    statistics: dict[str, Statistic] = {
        "aroc": partial(Batch.curve, fpf=FPF),
        "aauc": partial(Batch.area, limit=1.0),
        "paauc": partial(Batch.area, limit=paauc_fpf),
    }
    if threshold_at is not None:
        for fpf in threshold_fpfs:
            statistics[threshold_name(fpf)] = partial(Batch.threshold, x=threshold_at, fpf=fpf)
    intervals = measure(estimate, diseased, statistics, level)
    if "aroc" not in intervals:
        raise InvalidEstimate("fit returned no placement values, and no Estimate with placements, tail or curve")
    return intervals
