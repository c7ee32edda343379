"""The largest TPF - FPF on the adjusted curve."""

import numpy as np

from simstudy.core.model import Model
from simstudy.core.samples import Array

title = "Youden index"


def best_point(model: Model) -> tuple[Array, Array]:
    """The FPF and the TPF there. FPFs 0 and 1 have no threshold, and are out."""
    fpfs, curve = model.fine_curve()
    best = 1 + (curve - fpfs)[:, 1:-1].argmax(axis=1)
    return fpfs[best], curve[np.arange(len(curve)), best]


def estimand(model: Model) -> Array:
    fpf, tpf = best_point(model)
    return tpf - fpf
