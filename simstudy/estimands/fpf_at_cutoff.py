"""The share of the healthy whose marker exceeds a cut-off, on a grid of covariates."""

from simstudy.core.model import Model
from simstudy.core.options import Cutoff
from simstudy.core.samples import Array, Covariates

title = "FPF at the cut-off {cutoff:g}"


def estimand(model: Model, grid: Covariates, cutoff: Cutoff) -> Array:
    return model.tail(grid, cutoff)
