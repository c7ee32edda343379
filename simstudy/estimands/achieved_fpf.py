"""The share of the healthy who really exceed the fitted threshold, on a grid of covariates."""

from simstudy.core.model import Model
from simstudy.core.options import Fraction
from simstudy.core.samples import Array, Covariates

title = "FPF achieved by the threshold for {fpf:g}"


def estimand(model: Model, grid: Covariates, truth: Model, fpf: Fraction = 0.1) -> Array:
    return truth.tail(grid, model.threshold(grid, fpf))
