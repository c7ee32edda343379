"""Summaries of a curve, as statistics of a batch."""

import numpy as np

from simstudy.core.batch import Batch
from simstudy.core.estimate import Interval
from simstudy.core.options import Fraction
from simstudy.core.samples import Array
from simstudy.inference.intervals import Statistic
from simstudy.validation import validated

_FINE = np.arange(2001) / 2000  # the FPFs among which a TPF or the Youden index is sought


def scalar(interval: Interval) -> Interval:
    """Plain numbers, from an Interval of one element."""
    return Interval(*(float(np.ravel(value)[0]) for value in interval))


def _fine_curve(batch: Batch) -> Array | None:
    tpf = batch.curve(_FINE)
    return np.atleast_2d(tpf.estimate) if isinstance(tpf, Interval) else tpf


def tpf_at(fpf: float) -> Statistic:
    at = np.array([validated(Fraction, fpf, "fpf")])
    return lambda batch: batch.curve(at)


def fpf_at(tpf: float) -> Statistic:
    """The least FPF at which the curve reaches a TPF."""
    wanted = validated(Fraction, tpf, "tpf") - 1e-12

    def statistic(batch: Batch) -> Array | None:
        curve = _fine_curve(batch)
        return None if curve is None else _FINE[(curve[:, :-1] < wanted).sum(axis=1, keepdims=True)]

    return statistic


def youden(batch: Batch) -> Array | None:
    """Three columns: the largest TPF - FPF, and the FPF and TPF there. FPFs 0 and 1 have no threshold, and are out."""
    if (curve := _fine_curve(batch)) is None:
        return None
    best = 1 + (curve - _FINE)[:, 1:-1].argmax(axis=1)
    fpf, tpf = _FINE[best], curve[np.arange(len(curve)), best]
    return np.column_stack([tpf - fpf, fpf, tpf])


def titles(paauc_fpf: float, fpf: float, tpf: float) -> dict[str, str]:
    """What tables call the four indices."""
    areas = {"aauc": "AAUC", "paauc": f"pAAUC to FPF {paauc_fpf:g}"}
    return areas | {"tpf_at_fpf": f"TPF at FPF {fpf:g}", "fpf_at_tpf": f"FPF at TPF {tpf:g}"}
