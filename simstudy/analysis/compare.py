"""Comparing markers that were measured on the same subjects."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from simstudy.analysis.estimands import CURVE, Asked
from simstudy.analysis.method import Method, one_thread
from simstudy.analysis.misfit import plain_misfit, reversed_marker
from simstudy.core.estimate import Estimate, Interval
from simstudy.core.grids import FPF
from simstudy.core.samples import Array
from simstudy.data.dataset import Dataset, Marker
from simstudy.errors import InputError
from simstudy.inference.fitted import Fitted
from simstudy.inference.intervals import Estimated, Values, estimated, wald_test


class Difference(NamedTuple):
    first: Interval
    second: Interval
    difference: Interval
    p_value: float  # Wald's, with the bootstrap's standard error


class JointTest(NamedTuple):
    """Wald's, that all the markers have one value."""

    chi_square: float
    df: int
    p_value: float


class Compared(NamedTuple):
    """One index of accuracy."""

    asked: Asked
    values: dict[str, Interval]  # by marker
    pairs: dict[tuple[str, str], Difference]
    test: JointTest

    @property
    def holm(self) -> list[float]:
        """The pairs' p-values, adjusted for their number."""
        p = np.array([each.p_value for each in self.pairs.values()])
        order = p.argsort()
        return np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)[order.argsort()].tolist()


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    data: Dataset
    markers: Sequence[str]
    method: Method
    indices: Sequence[Compared]
    curves: Sequence[pd.DataFrame]  # of each marker
    warnings: Sequence[str]

    @property
    def differences(self) -> pd.DataFrame:
        """A row for each index and pair: both markers' values, and the first less the second, with its p-value.

        Of more than two markers it also names the pair, and gives Holm's adjusted p-value.
        """
        rows, names = [], []
        for each in self.indices:
            for (pair, (one, other, gap, p)), holm in zip(each.pairs.items(), each.holm, strict=True):
                row = {"first": one.estimate, "second": other.estimate, **gap._asdict(), "p_value": p}
                several = {"first_marker": pair[0], "second_marker": pair[1], **row, "p_holm": holm}
                rows.append(several if self.markers[2:] else row)
                names.append(each.asked.name)
        return pd.DataFrame(rows, names)

    @property
    def tests(self) -> pd.DataFrame:
        """For each index, the joint test that the markers do not differ."""
        return pd.DataFrame([each.test for each in self.indices], [each.asked.name for each in self.indices])


def compare_markers(data: Dataset, markers: Sequence[Marker], method: Method, indices: Sequence[Asked]) -> Comparison:
    quantities = {each.name: each.quantity() for each in [*indices, CURVE]}
    found, fits, warnings = {}, [], data.warnings
    with one_thread():
        for marker in markers:  # one seed gives all the same resamples
            healthy, diseased = data.samples(marker)
            fits.append(estimate := method.fit(healthy, diseased))
            found[marker.name] = Fitted(estimate, diseased).values(quantities)
            doubts = reversed_marker(
                _shown(found[marker.name][indices[0].name], method.level).scalar, marker.scale.lower_is_diseased
            )
            doubts += [misfit.warning(method.estimator.name)] if (misfit := plain_misfit(estimate, healthy)) else []
            warnings += [f"{marker.name}: {text}" for text in doubts]
            _require_paired(method, fits[0], estimate)
    compared = [
        _compared(each, {name: own[each.name] for name, own in found.items()}, method.level) for each in indices
    ]
    bands = (_shown(own[CURVE.name], method.level).interval for own in found.values())
    curves = [pd.DataFrame({"fpf": FPF, **band._asdict()}) for band in bands]
    return Comparison(data, list(found), method, compared, curves, warnings)


def _shown(values: Values, level: float) -> Estimated:
    return estimated(values, level).holding_estimate()


def _compared(index: Asked, values: dict[str, Values], level: float) -> Compared:
    lengths = {tuple(map(len, own.batches)) for own in values.values()}
    if len(lengths) > 1 or not all(lengths):
        raise InputError("a comparison needs as many resamples of each marker's curve")
    shown = {name: _shown(own, level).scalar for name, own in values.items()}
    draws = {name: own.draws() for name, own in values.items()}
    pairs = {
        (one, other): _difference(shown[one], shown[other], draws[one] - draws[other], level)
        for one, other in combinations(values, 2)
    }
    gaps = np.diff([each.estimate for each in shown.values()])
    return Compared(index, shown, pairs, JointTest(*wald_test(gaps, np.diff(np.hstack(list(draws.values()))))))


def _require_paired(method: Method, first: Estimate, second: Estimate) -> None:
    """As far as the diseased subjects' weights in the first resamples show."""
    one, other = (next(iter(each.batches()), None) for each in (first, second))
    if one is None or other is None or not np.array_equal(np.asarray(one.weights), np.asarray(other.weights)):
        raise InputError(
            f"{method.estimator.name} does not give the markers the same resamples, so they are not paired"
        )


def _difference(first: Interval, second: Interval, draws: Array, level: float) -> Difference:
    """`draws` are those of the first less the second."""
    gap = _shown(Values(np.array([first.estimate - second.estimate]), [draws]), level)
    *_, p_value = wald_test(gap.estimate, draws)
    return Difference(first, second, gap.scalar, p_value)
