"""The adjusted curve's TPF at an FPF."""

from simstudy.core.model import Model
from simstudy.core.options import Fraction
from simstudy.core.samples import Array

title = "TPF at FPF {fpf:g}"


def estimand(model: Model, fpf: Fraction = 0.1) -> Array:
    return model.curve([fpf])
