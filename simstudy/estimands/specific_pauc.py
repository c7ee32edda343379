"""The area under the covariate-specific ROC curve up to an FPF, not divided by it, on a grid of covariates."""

from simstudy.core.model import Model
from simstudy.core.options import Fraction
from simstudy.core.samples import Array, Covariates

title = "covariate-specific pAUC to FPF {fpf:g}"
grid_points = 5


def estimand(model: Model, grid: Covariates, fpf: Fraction = 0.2) -> Array:
    shares, weights = model.quadrature
    return fpf * model.specific_curve(grid, fpf * shares) @ weights
