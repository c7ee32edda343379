"""The adjusted ROC curve at 101 FPFs from 0 to 1."""

from simstudy.core.grids import FPF
from simstudy.core.model import Model
from simstudy.core.samples import Array

title = "AROC"


def estimand(model: Model) -> Array:
    return model.curve(FPF)
