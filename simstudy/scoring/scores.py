"""Scores of single fits against the truth, and their course along a curve."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy.core import matrices
from simstudy.core.matrices import Matrix, blocks, each_replicate, mean_curve, present, quantile_curves
from simstudy.core.samples import Array
from simstudy.scoring.cells import Fits, Replicates
from simstudy.scoring.columns import SCORES
from simstudy.study.keys import Cell
from simstudy.study.plan import STATES

Columns = dict[str, Any]  # a piece of a table: arrays of one length, and values that all its rows share
_ROWS_IN_A_PIECE = 2**17


@dataclass(frozen=True)
class Scores:
    """Those of one estimand in one scenario and size."""

    cell: Cell
    estimand: str
    is_number: bool
    of: dict[str, Matrix]  # (replicates, SCORES), for each estimator that has any; NaN where a fit has no value

    def pieces(self, replicates: int) -> Iterator[Columns]:
        """A row for each fit that has a value among the first `replicates`, replicate by replicate."""
        labels, step = np.array(list(self.of), object), max(_ROWS_IN_A_PIECE // len(self.of), 1)
        for start in range(0, replicates, step):
            rows = slice(start, min(start + step, replicates))
            values = np.stack([np.asarray(each[rows]) for each in self.of.values()], axis=1)
            replicate, estimator = np.nonzero(~np.isnan(values[..., 0]))
            keys = {"estimator": labels[estimator], "replicate": start + replicate, "estimand": self.estimand}
            yield self.cell._asdict() | keys | dict(zip(SCORES, values[replicate, estimator].T, strict=True))


def holds(low: Array, high: Array, truth: Array, tolerance: Array) -> np.ndarray:
    """Whether each interval holds the truth, to its numerical accuracy."""
    return (low <= truth + tolerance) & (high >= truth - tolerance)


def scores_of(fits: Fits, truth: Array, tolerance: Array) -> Array:
    """(replicates, SCORES)."""

    def scores(estimate: Array, low: Array, high: Array) -> Array:
        error, covered = estimate - truth, np.where(np.isnan(low), np.nan, holds(low, high, truth, tolerance))
        means = [each.mean(axis=1) for each in (error**2, error, covered, high - low)]
        return np.column_stack([np.sqrt(means[0]), *means[1:]])

    return each_replicate(scores, fits.estimate, fits.low, fits.high)


def band_of(replicates: Replicates, estimator: str) -> Columns:
    """An estimator's mean curve, 95% simulation band and pointwise coverage."""
    fits, truth = replicates.fits[estimator], replicates.true_values
    estimates, rows = fits.estimate[np.flatnonzero(present(fits.estimate))], np.flatnonzero(present(fits.low))
    limits = blocks(fits.low[rows], fits.high[rows])
    held = sum(holds(low, high, truth, replicates.tolerance).sum(axis=0) for low, high in limits)
    low, high = quantile_curves(estimates, [0.025, 0.975])
    band = {
        "mean": mean_curve(estimates),
        "low": low,
        "high": high,
        "coverage": held / len(rows) if len(rows) else np.nan,
    }
    return _keys(replicates, estimator) | replicates.places() | band | {"along": replicates.truth.axis}


def estimates_of(replicates: Replicates) -> Iterator[Columns]:
    """A row for each point of each fit. An estimator that has any value has every replicate, so that rows pair up."""
    places, points = replicates.places(), len(replicates.true_values)
    step = max(min(matrices.BLOCK, _ROWS_IN_A_PIECE) // points, 1)
    for estimator, fits in replicates.fits.items():
        for start in range(0, len(fits.estimate), step):
            status = np.array(STATES, object)[replicates.status[estimator][start : start + step]]
            piece = {"replicate": np.arange(start, start + len(status)).repeat(points), "status": status.repeat(points)}
            piece |= {name: np.tile(column, len(status)) for name, column in places.items()}
            piece |= {name: np.asarray(each[start : start + step]).ravel() for name, each in fits._asdict().items()}
            yield _keys(replicates, estimator) | piece


def _keys(replicates: Replicates, estimator: str) -> Columns:
    return replicates.cell._asdict() | {"estimator": estimator, "estimand": replicates.estimand}
