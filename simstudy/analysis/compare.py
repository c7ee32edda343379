"""Comparing two markers that were measured on the same subjects."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from simstudy.analysis.estimands import CURVE, Asked
from simstudy.analysis.method import Method, one_thread
from simstudy.analysis.misfit import plain_misfit
from simstudy.core.estimate import Estimate, Interval
from simstudy.core.grids import FPF
from simstudy.data.dataset import Dataset, Marker
from simstudy.errors import InputError
from simstudy.inference.fitted import Fitted
from simstudy.inference.intervals import Values, estimated


class Difference(NamedTuple):
    first: Interval
    second: Interval
    difference: Interval
    p_value: float  # Wald's, with the bootstrap's standard error


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    data: Dataset
    markers: Sequence[str]
    method: Method
    indices: Sequence[tuple[Asked, Difference]]
    curves: Sequence[pd.DataFrame]  # of each marker
    warnings: Sequence[str]

    @property
    def differences(self) -> pd.DataFrame:
        """A row for each index: both markers' values, and the first less the second, with its p-value."""
        rows = {index.name: (one.estimate, other.estimate, *gap, p) for index, (one, other, gap, p) in self.indices}
        return pd.DataFrame(rows, ["first", "second", *Interval._fields, "p_value"]).T


def compare_markers(data: Dataset, markers: Sequence[Marker], method: Method, indices: Sequence[Asked]) -> Comparison:
    quantities, found, fits, warnings = {each.name: each.quantity() for each in [*indices, CURVE]}, [], [], []
    with one_thread():
        for marker in markers:  # one seed gives both the same resamples
            healthy, diseased = data.samples(marker)
            fits.append(estimate := method.fit(healthy, diseased))
            found.append(Fitted(estimate, diseased).values(quantities))
            if misfit := plain_misfit(estimate, healthy):
                warnings.append(f"{marker.name}: {misfit.warning(method.estimator.name)}")
        _require_paired(method, *fits)
    first, second = found
    differences = [(each, _difference(first[each.name], second[each.name], method.level)) for each in indices]
    bands = (estimated(each[CURVE.name], method.level).interval for each in found)
    curves = [pd.DataFrame({"fpf": FPF, **band._asdict()}) for band in bands]
    return Comparison(data, [marker.name for marker in markers], method, differences, curves, warnings)


def _require_paired(method: Method, first: Estimate, second: Estimate) -> None:
    """As far as the diseased subjects' weights in the first resamples show."""
    one, other = (next(iter(each.batches()), None) for each in (first, second))
    if one is None or other is None or not np.array_equal(np.asarray(one.weights), np.asarray(other.weights)):
        raise InputError(
            f"{method.estimator.name} does not give both markers the same resamples, so they are not paired"
        )


def _difference(first: Values, second: Values, level: float) -> Difference:
    if not first.batches or [*map(len, first.batches)] != [*map(len, second.batches)]:
        raise InputError("a comparison needs as many resamples of each marker's curve")
    one, other = estimated(first, level), estimated(second, level)
    gap = estimated(Values(one.estimate - other.estimate, [first.draws() - second.draws()]), level)
    size, error = abs(gap.estimate.item()), gap.se.item()
    p_value = float(2 * ndtr(-size / error)) if error > 1e-12 else float(size < 1e-12)
    return Difference(one.scalar, other.scalar, gap.scalar, p_value)
