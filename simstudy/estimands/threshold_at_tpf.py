"""The thresholds, of one FPF for all covariates, that detect a given share of the diseased."""

from simstudy.core.grids import FINE_FPF
from simstudy.core.model import Model
from simstudy.core.options import Fraction
from simstudy.core.samples import Array, Covariates
from simstudy.estimands import fpf_at_tpf

title = "threshold at TPF {tpf:g}"
on_marker_scale = True


def estimand(model: Model, grid: Covariates, tpf: Fraction = 0.8) -> Array:
    fpf = fpf_at_tpf.estimand(model, tpf)
    return model.threshold(grid, fpf.clip(FINE_FPF[1], FINE_FPF[-2]))  # FPFs 0 and 1 have no threshold
