"""The area under the covariate-specific ROC curve, on a grid of covariates."""

from simstudy.core.model import Model
from simstudy.core.samples import Array, Covariates

title = "covariate-specific AUC"
grid_points = 5


def estimand(model: Model, grid: Covariates) -> Array:
    fpfs, weights = model.quadrature
    return model.specific_curve(grid, fpfs) @ weights
