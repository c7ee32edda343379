"""The marker value that a given share of the healthy exceed, on a grid of covariates."""

from simstudy.core.model import Model
from simstudy.core.options import Fraction
from simstudy.core.samples import Array, Covariates

title = "threshold at FPF {fpf:.12g}"
on_marker_scale = True


def estimand(model: Model, grid: Covariates, fpf: Fraction = 0.1) -> Array:
    return model.threshold(grid, fpf)
