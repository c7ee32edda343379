"""A scenario's true ROC curve when covariates are ignored."""

from typing import Any

import numpy as np
from scipy.interpolate import PchipInterpolator

from simstudy.core import seeds
from simstudy.core.grids import FPF
from simstudy.core.quadrature import fpf_rule
from simstudy.core.samples import Array
from simstudy.simulation.expectation import expectation
from simstudy.simulation.population import Population
from simstudy.simulation.record import PooledTruth
from simstudy.simulation.scenario import Scenario

_TOLERANCE = 1e-4


def pooled_truth(scenario: Scenario) -> PooledTruth:
    """Both groups' marginal tails at many cuts, joined up."""
    groups = scenario.healthy, scenario.diseased
    markers = [group.draw(seeds.generator("cuts"), 20_000)[0] for group in groups]
    cuts = np.unique([np.quantile(y, fpf_rule(201)[0], method="inverted_cdf") for y in markers])[::-1, None]

    def marginal_tail(group: Population) -> tuple[Array, float]:
        def tails(x: dict[str, Any]) -> Array:
            law = group.marker.given(x)
            above = law.tail(cuts)
            return np.stack([above, above + law.mass(cuts)], axis=1).reshape(2 * len(cuts), -1)

        tail, error = expectation(group, group.marker.arguments, tails, _TOLERANCE)
        return np.maximum.accumulate(np.concatenate([[0], tail.clip(0, 1), [1]])), error

    (fpf, healthy_error), (tpf, diseased_error) = map(marginal_tail, groups)
    tied = (fpf[1:-1:2] < fpf[2::2]).any()

    def joined(fpf: Array, tpf: Array) -> tuple[Array, float]:
        rising = np.append(np.diff(fpf) > 1e-14, True)
        if tied or rising.sum() < 2:  # ties are spread evenly, along straight lines
            return np.interp(FPF, fpf, tpf), float(np.trapezoid(tpf, fpf))
        curve = PchipInterpolator(fpf[rising], tpf[rising])
        return curve(FPF).clip(0, 1), float(curve.integrate(0, 1))

    curve, auc = joined(fpf, tpf)
    sparser, _ = (curve, auc) if tied else joined(np.append(fpf[::4], 1), np.append(tpf[::4], 1))
    error = healthy_error + diseased_error + float(np.abs(curve - sparser)[1:].max())
    return PooledTruth(title=scenario.title, pooled_roc=curve.tolist(), pooled_auc=auc, pooled_error=error)
