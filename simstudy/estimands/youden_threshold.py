"""The threshold at the adjusted curve's Youden index, on a grid of covariates."""

from simstudy.core.model import Model
from simstudy.core.samples import Array, Covariates
from simstudy.estimands.youden_index import best_point

title = "threshold at the Youden index"
chooses_cut = True
on_marker_scale = True


def estimand(model: Model, grid: Covariates) -> Array:
    return model.threshold(grid, best_point(model).asked)
