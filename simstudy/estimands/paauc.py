"""The area under the adjusted curve from one FPF to another, divided by their distance only if normalised."""

from simstudy.core.model import Model
from simstudy.core.options import Probability
from simstudy.core.samples import Array
from simstudy.errors import InputError


def title(fpf: float, from_fpf: float, normalised: bool) -> str:
    return "normalised " * normalised + (
        f"pAAUC from FPF {from_fpf:g} to {fpf:g}" if from_fpf else f"pAAUC to FPF {fpf:g}"
    )


def estimand(model: Model, fpf: Probability = 0.2, from_fpf: Probability = 0.0, normalised: bool = False) -> Array:
    if from_fpf >= fpf:
        raise InputError(f"from_fpf, {from_fpf:g}, must be below fpf, {fpf:g}")
    area = model.area(fpf) - model.area(from_fpf) if from_fpf else model.area(fpf)
    return area / (fpf - from_fpf) if normalised else area
