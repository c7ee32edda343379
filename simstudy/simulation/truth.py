"""True curves, areas and thresholds of any scenario."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.interpolate import PchipInterpolator

from simstudy.core import seeds
from simstudy.core.grids import FPF, threshold_name
from simstudy.core.quadrature import fpf_rule
from simstudy.core.samples import Array
from simstudy.errors import InputError
from simstudy.simulation.expectation import expectation
from simstudy.simulation.population import Population
from simstudy.simulation.record import Truth
from simstudy.simulation.scenario import Scenario

_TOLERANCE, _POOLED_TOLERANCE = 2e-6, 1e-4
_RULES = 97, 1537  # nodes for the areas; the second is for curves with corners, as ties give
_AREA_TOLERANCE = 1e-5


def derive_truth(scenario: Scenario, paauc_fpf: float, threshold_fpfs: Sequence[float]) -> Truth:
    """The curve and areas by `_adjusted_roc`, and the thresholds straight from the healthy law."""
    for nodes in _RULES:
        (shares, fine), (_, coarse) = fpf_rule(nodes), fpf_rule(nodes // 2 + 1)
        tpf, error = _adjusted_roc(scenario, np.concatenate([FPF[:-1], shares, paauc_fpf * shares]))
        on_nodes = tpf[len(FPF) - 1 :].reshape(2, -1) * [[1], [paauc_fpf]]
        aauc, paauc = areas = on_nodes @ fine
        if (area_error := np.abs(areas - on_nodes[:, ::2] @ coarse).max()) < max(_AREA_TOLERANCE, error):
            break
    values = {"aroc": np.append(tpf[: len(FPF) - 1].clip(0, 1), 1), "aauc": [aauc], "paauc": [paauc]}
    if grid := scenario.threshold_grid:
        for share in threshold_fpfs:
            threshold = scenario.healthy.marker.given(grid).upper_quantile(np.full(grid.size, share))
            values[threshold_name(share)] = threshold
    pooled, pooled_auc, pooled_error = _pooled_roc(scenario)
    return Truth(
        title=scenario.title,
        values={name: np.asarray(each, dtype=float).tolist() for name, each in values.items()},
        error=error + area_error,
        threshold_grid={name: column.tolist() for name, column in (grid or {}).items()},
        pooled_roc=pooled.tolist(),
        pooled_auc=pooled_auc,
        pooled_error=pooled_error,
    )


def _adjusted_roc(scenario: Scenario, fpf: Array) -> tuple[Array, float]:
    """The mean of ROC(t | x) over the diseased covariates (the paper's equation 6), and its error."""
    healthy, diseased, column = scenario.healthy.marker, scenario.diseased.marker, fpf[:, None]

    def conditional_roc(x: dict[str, Any]) -> Array:
        reference, law = healthy.given(x), diseased.given(x)
        with np.errstate(invalid="ignore", divide="ignore"):
            cut = reference.upper_quantile(column)
            if not (tied := reference.mass(cut)).any():
                return law.tail(cut)
            share_of_ties = np.where(tied > 0, (column - reference.tail(cut)) / tied, 1).clip(0, 1)
            return law.tail(cut) + law.mass(cut) * share_of_ties

    tpf, error = expectation(scenario.diseased, healthy.arguments + diseased.arguments, conditional_roc, _TOLERANCE)
    if not np.isfinite(tpf).all():
        raise InputError("the true curve holds NaN: a distribution's parameters are invalid for some covariates")
    return tpf, error


def _pooled_roc(scenario: Scenario) -> tuple[Array, float, float]:
    """The ROC curve that ignores covariates: both groups' marginal tails at many cuts, joined up."""
    groups = scenario.healthy, scenario.diseased
    markers = [group.draw(seeds.generator("cuts"), 20_000)[0] for group in groups]
    cuts = np.unique([np.quantile(y, fpf_rule(201)[0], method="inverted_cdf") for y in markers])[::-1, None]

    def marginal_tail(group: Population) -> tuple[Array, float]:
        def tails(x: dict[str, Any]) -> Array:
            law = group.marker.given(x)
            above = law.tail(cuts)
            return np.stack([above, above + law.mass(cuts)], axis=1).reshape(2 * len(cuts), -1)

        tail, error = expectation(group, group.marker.arguments, tails, _POOLED_TOLERANCE)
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
    return curve, auc, healthy_error + diseased_error + float(np.abs(curve - sparser)[1:].max())
