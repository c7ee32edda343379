"""The area under the adjusted ROC curve."""

from simstudy.core.model import Model
from simstudy.core.samples import Array

title = "AAUC"


def estimand(model: Model) -> Array:
    return model.area(1.0)
