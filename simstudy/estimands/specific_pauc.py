"""The area under the covariate-specific ROC curve up to an FPF, over it if normalised, on a grid of covariates."""

from simstudy.core.model import Model
from simstudy.core.options import Fraction
from simstudy.core.samples import Array, Covariates

grid_points = 5


def title(fpf: float, normalised: bool) -> str:
    return "normalised " * normalised + f"covariate-specific pAUC to FPF {fpf:g}"


def estimand(model: Model, grid: Covariates, fpf: Fraction = 0.2, normalised: bool = False) -> Array:
    shares, weights = model.quadrature
    return (1 if normalised else fpf) * model.specific_curve(grid, fpf * shares) @ weights
