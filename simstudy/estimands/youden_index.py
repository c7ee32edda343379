"""The largest TPF - FPF on the adjusted curve."""

from typing import NamedTuple

import numpy as np

from simstudy.core.grids import FINE_FPF
from simstudy.core.model import Model
from simstudy.core.samples import Array

title = "Youden index"
version = 2
chooses_cut = True
_STEP, _COARSE, _NEAR = FINE_FPF[1], np.arange(1, 50)[None] / 50, 0.01


class Point(NamedTuple):
    """For each draw."""

    fpf: Array
    tpf: Array
    asked: Array  # the FPF at which to take the threshold. With ties, it attains less


def best_point(model: Model) -> Point:
    """FPFs 0 and 1 have no threshold, and are out. With ties, so are the points between two cuts."""
    fpfs, curve = model.fine_curve()
    best = 1 + (curve - fpfs)[:, 1:-1].argmax(axis=1)
    asked = np.minimum(fpfs[best, None] + [0, _STEP], 1 - _STEP)  # a cut's FPF may lie between two of the grid's
    if (rates := model.attained(asked)) is None:
        return Point(fpfs[best], curve[np.arange(len(curve)), best], fpfs[best])
    gains = rates[1] - rates[0]
    # With covariates, the curve can peak where no cut lies. Then the best cut may be anywhere.
    if (is_far := (asked - rates[0]).min(axis=1, keepdims=True) > _NEAR).any():
        others = np.asarray(model.attained(_COARSE))
        gains = np.hstack([gains, np.where(is_far, others[1] - others[0], -1)])
        asked, rates = np.hstack([asked, _COARSE.repeat(len(asked), axis=0)]), np.concatenate([rates, others], axis=2)
    chosen = np.arange(len(gains)), gains.argmax(axis=1)
    fpf, tpf = model.batch.as_applied(asked[chosen], rates[:, *chosen])
    return Point(fpf, tpf, asked[chosen])


def estimand(model: Model) -> Array:
    point = best_point(model)
    return point.tpf - point.fpf
