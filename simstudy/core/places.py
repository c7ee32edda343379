"""Where each of an estimand's values lies: at which FPF, or at which covariates."""

from typing import Any, NamedTuple

import numpy as np

from simstudy.core.model import Model
from simstudy.core.samples import Array, Covariates

ALONG_FPF = "False positive fraction"


class Places(NamedTuple):
    axis: str | None  # ALONG_FPF or a covariate's name, if the values lie along one
    at: list[float] | None  # each value's place on it
    covariates: dict[str, list[Any]]  # each value's, if it has any


def places_of(values: Array, model: Model, grid: Covariates | None, fpfs: Any) -> Places:
    """From the grid that the estimand takes and the FPFs that its file states, or else from what it asked the model."""
    if grid is None and fpfs is None and (answer := model.answer_equal_to(values)):
        grid, fpfs = answer.x, answer.fpfs
    rows, each = 1 if grid is None else grid.size, 1 if fpfs is None else len(fpfs)
    if rows * each != len(values):
        return Places(None, None, {})
    covariates = {name: column.repeat(each).tolist() for name, column in (grid or {}).items()}
    if fpfs is not None:
        return Places(ALONG_FPF, np.tile(fpfs, rows).astype(float).tolist(), covariates)
    continuous = [name for name in model.batch.diseased.continuous if name in covariates]
    along = max(continuous, key=lambda name: len(set(covariates[name])), default=None)
    return Places(along, covariates[along] if along else None, covariates)
