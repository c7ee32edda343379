"""The covariate-specific ROC curve at 101 FPFs, for each row of a grid of covariates."""

from simstudy.core.grids import FPF
from simstudy.core.model import Model
from simstudy.core.samples import Array, Covariates

title = "covariate-specific ROC"
grid_points = 3
fpfs = FPF


def estimand(model: Model, grid: Covariates) -> Array:
    return model.specific_curve(grid, fpfs)
