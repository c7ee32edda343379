"""The least FPF at which the adjusted curve reaches a TPF."""

from simstudy.core.model import Model
from simstudy.core.options import Fraction
from simstudy.core.samples import Array

title = "FPF at TPF {tpf:g}"


def estimand(model: Model, tpf: Fraction = 0.8) -> Array:
    fpfs, curve = model.fine_curve()
    return fpfs[(curve[:, :-1] < tpf - 1e-12).sum(axis=1)]
