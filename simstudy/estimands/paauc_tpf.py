"""The area to the right of the adjusted curve from one TPF to another, divided by their distance only if normalised."""

import numpy as np

from simstudy.core.model import Model
from simstudy.core.options import Probability
from simstudy.core.samples import Array
from simstudy.errors import InputError


def title(tpf: float, to_tpf: float, normalised: bool) -> str:
    return "normalised " * normalised + f"pAAUC from TPF {tpf:g} to {to_tpf:g}"


def estimand(model: Model, tpf: Probability = 0.8, to_tpf: Probability = 1.0, normalised: bool = False) -> Array:
    if tpf >= to_tpf:
        raise InputError(f"tpf, {tpf:g}, must be below to_tpf, {to_tpf:g}")
    fpfs, curve = model.fine_curve()
    return np.trapezoid(curve.clip(tpf, to_tpf) - tpf, fpfs, axis=1) / (to_tpf - tpf if normalised else 1)
