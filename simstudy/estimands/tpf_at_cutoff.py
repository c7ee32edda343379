"""The share of the diseased whose marker exceeds a cut-off, on a grid of covariates."""

from simstudy.core.model import Model
from simstudy.core.options import Cutoff
from simstudy.core.samples import Array, Covariates

title = "TPF at the cut-off {cutoff:g}"


def estimand(model: Model, grid: Covariates, cutoff: Cutoff) -> Array:
    return model.diseased.tail(grid, cutoff)
