"""Checks of a scenario."""

import math

import numpy as np

from simstudy.checks.verdict import Verdict
from simstudy.core import seeds
from simstudy.core.grids import FPF
from simstudy.simulation.record import PooledTruth
from simstudy.simulation.truth import TrueModel

_SUBJECTS = 50_000
_BOUND = math.sqrt(math.log(2 / 1e-5) / (2 * _SUBJECTS))  # a sound scenario exceeds it once in 100,000 (DKW)
_DEGENERATE = 0.005


def check_scenario(model: TrueModel, pooled: PooledTruth) -> list[Verdict]:
    """Compare the truth, which comes from quantile functions, with placement values of simulated subjects."""
    scenario, (true_curve,), (aauc,) = model.scenario, model.curve(FPF), model.area()
    rng, curves, error = seeds.generator("check"), [], max(model.integrals.errors.values())
    for sample in scenario.draw_unobserved(rng, _SUBJECTS, _SUBJECTS):
        law = scenario.healthy.marker.given(sample.x)
        placements = np.sort(law.tail(sample.y) + rng.random(_SUBJECTS) * law.mass(sample.y))
        curves.append(np.searchsorted(placements, FPF[1:], "right") / _SUBJECTS)
    healthy_gap, gap = np.abs(curves[0] - FPF[1:]).max(), np.abs(curves[1] - true_curve[1:]).max()
    informative = _DEGENERATE < aauc < 1 - _DEGENERATE
    apart = "; the groups hardly overlap, so every estimator will draw the same curve"
    return [
        Verdict("truth is accurate", error < 1e-3, f"numerical error {error:.0e}"),
        Verdict("truth matches simulation", gap < _BOUND + error, f"largest gap {gap:.4f} with {_SUBJECTS:,} subjects"),
        Verdict("the healthy follow their law", healthy_gap < _BOUND, f"largest gap {healthy_gap:.4f}"),
        Verdict(
            "not degenerate",
            informative,
            f"AAUC {aauc:.6g}, pooled AUC {pooled.pooled_auc:.4f}{'' if informative else apart}",
        ),
    ]
