"""What the summary of one or more fits to a dataset holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from simstudy.analysis.estimands import YOUDEN, Asked, indices
from simstudy.analysis.method import estimator_for
from simstudy.analysis.result import Result, fit_marker
from simstudy.core.estimate import Interval
from simstudy.data.dataset import Dataset

POOLED = "pooled"


@dataclass(frozen=True)
class SummaryOptions:
    """What a summary shows beyond the curve and its areas."""

    fpf: float
    tpf: float
    youden: bool
    specific: bool
    estimands: Sequence[Asked]
    cutoffs: Sequence[float]
    normalised: bool


class LabelledResult(NamedTuple):
    estimator: str
    result: Result
    within: dict[str, str]  # empty, or the column of `within` and this result's level

    @property
    def keys(self) -> dict[str, str]:
        """The first cells of its rows in a table."""
        return {**self.within, "Estimator": self.estimator}

    def place(self, more: Mapping[str, object] | None = None) -> str:
        """Such as 'sex = Men, age = 30'."""
        values = {**self.within, **(more or {})}
        return ", ".join(f"{key} = {v:.4g}" if isinstance(v, float) else f"{key} = {v}" for key, v in values.items())


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    data: Dataset
    results: Sequence[LabelledResult]
    options: SummaryOptions

    @property
    def indices(self) -> list[Asked]:
        return indices(self.results[0].result.method.paauc_fpf, self.options.fpf, self.options.tpf)

    @cached_property
    def accuracy(self) -> list[tuple[LabelledResult, dict[str, Interval]]]:
        """Each result's indices; and after each level's, those of the curve that ignores covariates."""
        results: list[LabelledResult] = []
        for within, group in groupby(self.results, lambda each: each.within):
            results += (own := list(group))
            if own[0].result.healthy.x and all(each.estimator != POOLED for each in own):
                results.append(LabelledResult(POOLED, _unadjusted(own[0].result), within))
        asked = [*self.indices, *(YOUDEN if self.options.youden else [])]
        return [(each, each.result.numbers(asked)) for each in results]


def _unadjusted(result: Result) -> Result:
    # Without covariates sp_empirical is the empirical ROC curve, and it can resample clusters.
    estimator = estimator_for("sp_empirical" if result.data.roles.cluster else POOLED)
    return fit_marker(
        result.data, result.marker, replace(result.method, estimator=estimator, options={}), adjusted=False
    )
