"""A scenario's truth, as a results folder keeps it."""

from pydantic import BaseModel


class Truth(BaseModel, frozen=True):
    title: str | None
    values: dict[str, list[float]]  # aroc, aauc, paauc and each threshold, on their grids
    error: float  # the numerical error of the curve and the areas
    threshold_grid: dict[str, list[float]]  # empty, or the one covariate
    pooled_roc: list[float]
    pooled_auc: float
    pooled_error: float
