"""The TPF at the adjusted curve's Youden index."""

from simstudy.core.model import Model
from simstudy.core.samples import Array
from simstudy.estimands.youden_index import best_point

title = "TPF at the Youden index"
chooses_cut = True


def estimand(model: Model) -> Array:
    return best_point(model).tpf
