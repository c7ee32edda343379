"""Checks of a performance measure, on made-up replicates."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from simstudy.checks.verdict import Verdict
from simstudy.core import seeds
from simstudy.core.samples import Array
from simstudy.errors import InputError
from simstudy.plugins.measure import Measure

_REPLICATES, _STUDIES = 100, 200
_MOST_OFF = 1.5  # the factor by which an MCSE may miss the spread between studies


def _made_up(rng: np.random.Generator, points: int) -> dict[str, Array]:
    truth, (shared, own, other) = np.linspace(0.6, 0.8, points), rng.normal(0, 0.025, (3, _REPLICATES, points))
    estimate, se = truth + 0.02 + shared + own, 0.03 * np.exp(rng.normal(0, 0.1, own.shape))
    limits = {"low": estimate - 1.96 * se, "high": estimate + 1.96 * se}
    by_point = {"truth": truth, "tolerance": np.full(points, 1e-6), "h0": truth - 0.05}
    return {"estimate": estimate, "se": se, "reference": truth + shared + other, **limits, **by_point}


def try_measure(measure: Measure, options: Mapping[str, Any]) -> None:
    """Refuse one that fails, or gives no number, for a single value or for a curve."""
    for points in 1, 3:
        if not np.isfinite(measure.measured(_made_up(seeds.generator("measure"), points), options)).all():
            raise InputError(f"{measure.where}: it or its MCSE is NaN or infinite on ordinary estimates")


def check_measure(measure: Measure, options: Mapping[str, Any]) -> list[Verdict]:
    try_measure(measure, options)
    rng = seeds.generator("studies")
    values, mcses = np.transpose([measure.measured(_made_up(rng, 1), options) for _ in range(_STUDIES)])
    spread, claimed = values.std(ddof=1), np.sqrt(np.mean(mcses**2))
    return [
        Verdict("gives a number", True, f"from {', '.join(measure.needs)}"),
        Verdict(
            "has a sound MCSE",
            spread / _MOST_OFF <= claimed <= spread * _MOST_OFF,
            f"{claimed:.2g}, against an sd of {spread:.2g} between {_STUDIES} made-up studies",
        ),
    ]
