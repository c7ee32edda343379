"""The TPF at the adjusted curve's Youden index."""

from simstudy.core.model import Model
from simstudy.core.samples import Array
from simstudy.estimands.youden_index import best_point

title = "TPF at the Youden index"


def estimand(model: Model) -> Array:
    _, tpf = best_point(model)
    return tpf
