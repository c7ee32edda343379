"""A scenario's truth, as a results folder keeps it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel

from simstudy.core.samples import Array

_LEAST_ERROR = 1e-6  # no probability's truth is claimed to be more accurate
_THRESHOLD_ERROR = 1e-9  # relative


class EstimandTruth(BaseModel, frozen=True):
    values: list[float]
    error: float  # the numerical error of the curves and areas that they come from
    # Their `Places`:
    axis: str | None
    at: list[float] | None
    covariates: dict[str, list[Any]]

    def part(self, points: slice) -> "EstimandTruth":
        covariates = {name: column[points] for name, column in self.covariates.items()}
        changes = {"values": self.values[points], "at": self.at and self.at[points], "covariates": covariates}
        return self.model_copy(update=changes)

    @property
    def other_places(self) -> dict[str, list[Any]]:
        """The covariates as tables name them, unless `at` says it all."""
        return {} if list(self.covariates) == [self.axis] else {f"at_{name}": v for name, v in self.covariates.items()}

    def tolerance(self, on_marker_scale: bool) -> Array:
        """By how much an interval may miss each value, and still count as holding it."""
        if on_marker_scale:
            return _THRESHOLD_ERROR * np.abs(self.values)
        return np.full(len(self.values), max(self.error, _LEAST_ERROR))


class PooledTruth(BaseModel, frozen=True):
    """What is known of a scenario whatever the estimands: its title, and the curve that ignores covariates."""

    title: str | None
    pooled_roc: list[float]
    pooled_auc: float
    pooled_error: float


@dataclass(frozen=True)
class Truth:
    title: str | None
    pooled_roc: list[float]
    pooled_auc: float
    pooled_error: float
    estimands: dict[str, EstimandTruth]  # by label, at the points that are scored
    stored_sizes: dict[str, int]  # how many values a fit has of each stored estimand

    @property
    def values(self) -> dict[str, list[float]]:
        return {label: each.values for label, each in self.estimands.items()}

    @property
    def error(self) -> float:
        return max((each.error for each in self.estimands.values()), default=0.0)
