"""Checks of a scenario."""

from simstudy.checks.verdict import Verdict
from simstudy.simulation.agreement import SUBJECTS, gaps_of
from simstudy.simulation.record import PooledTruth
from simstudy.simulation.truth import TrueModel

_DEGENERATE = 0.005


def check_scenario(model: TrueModel, pooled: PooledTruth) -> list[Verdict]:
    gaps, (aauc,) = gaps_of(model), model.area()
    error = max(model.integrals.errors.values())
    informative = _DEGENERATE < aauc < 1 - _DEGENERATE
    apart = "; the groups hardly overlap, so every estimator will draw the same curve"
    return [
        Verdict("truth is accurate", error < 1e-3, f"numerical error {error:.0e}"),
        Verdict(
            "truth matches simulation",
            gaps.diseased_agree,
            f"largest gap {gaps.diseased:.4f} with {SUBJECTS:,} subjects",
        ),
        Verdict("the healthy follow their law", gaps.healthy_agree, f"largest gap {gaps.healthy:.4f}"),
        Verdict(
            "not degenerate",
            informative,
            f"AAUC {aauc:.6g}, pooled AUC {pooled.pooled_auc:.4f}{'' if informative else apart}",
        ),
    ]
