"""Setting a scenario's truth, which comes from quantile functions, against placement values of simulated subjects."""

import math
from typing import NamedTuple

import numpy as np

from simstudy.core import seeds
from simstudy.core.grids import FPF
from simstudy.errors import InputError
from simstudy.simulation.truth import TrueModel

SUBJECTS = 50_000
_CHANCE = math.sqrt(math.log(2 / 1e-5) / (2 * SUBJECTS))  # a sound scenario exceeds it once in 100,000 (DKW)


class Gaps(NamedTuple):
    """The largest, along the FPFs."""

    healthy: float  # between their own placement values and a uniform law
    diseased: float  # between theirs and the true curve
    error: float  # the truth's numerical error

    @property
    def healthy_agree(self) -> bool:
        return self.healthy < _CHANCE

    @property
    def diseased_agree(self) -> bool:
        return self.diseased < _CHANCE + self.error


def gaps_of(model: TrueModel) -> Gaps:
    model.forget_answers()
    scenario, (true_curve,), rng, curves = model.scenario, model.curve(FPF), seeds.generator("check"), []
    for sample in scenario.draw_unobserved(rng, SUBJECTS, SUBJECTS):
        law = scenario.healthy.marker.given(sample.x)
        placements = np.sort(law.tail(sample.y) + rng.random(SUBJECTS) * law.mass(sample.y))
        curves.append(np.searchsorted(placements, FPF[1:], "right") / SUBJECTS)
    healthy, diseased = np.abs(np.subtract(curves, [FPF[1:], true_curve[1:]])).max(axis=1)
    return Gaps(healthy, diseased, max(model.integrals.errors.values()))


def require_agreement(model: TrueModel) -> None:
    if not ((gaps := gaps_of(model)).healthy_agree and gaps.diseased_agree):
        raise InputError(
            f"its truth does not match what it draws: with {SUBJECTS:,} subjects they are"
            f" {max(gaps.healthy, gaps.diseased):.3f} apart. A distribution's draws, tail and quantiles must agree"
        )
