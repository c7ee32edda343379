"""The stored fits of each scenario and size, beside the truth. What memory cannot hold waits in a temporary file."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from simstudy.core import matrices
from simstudy.core.matrices import Matrix, Scratch, present
from simstudy.core.samples import Array, Indices
from simstudy.progress import with_progress
from simstudy.simulation.record import EstimandTruth, Truth
from simstudy.store.parts import Store
from simstudy.store.values import read_values
from simstudy.study.keys import Cell
from simstudy.study.plan import by_cell, status_of
from simstudy.study.spec import EstimandEntry, Study

_MOST_AT_ONCE = 2**16  # fits


class Fits(NamedTuple):
    """One estimator's values, each (replicates, points). A replicate without a value has NaN."""

    estimate: Matrix
    se: Matrix
    low: Matrix
    high: Matrix


@dataclass(frozen=True)
class Replicates:
    """One estimand in one scenario and size."""

    cell: Cell
    estimand: str
    fits: dict[str, Fits]  # of the estimators that have any value
    status: dict[str, np.ndarray]  # of each of their replicates, as its place in STATES
    truth: EstimandTruth
    entry: EstimandEntry

    @cached_property
    def true_values(self) -> Array:
        return np.array(self.truth.values)

    @cached_property
    def tolerance(self) -> Array:
        return self.truth.tolerance(self.entry.on_marker_scale)

    def places(self) -> dict[str, np.ndarray]:
        """For each point: its number from 1, where it lies, and the truth there."""
        point = np.arange(1, len(self.true_values) + 1)
        at = np.array(self.truth.at or (point if len(point) > 1 else [np.nan]), float)
        others = {name: np.array(values) for name, values in self.truth.other_places.items()}
        return {"point": point, "at": at, "truth": self.true_values, **others}


def replicates_of(
    store: Store, study: Study, fits: pd.DataFrame, truths: Mapping[str, Truth], estimands: Sequence[str]
) -> Iterator[Replicates]:
    """`fits` is the ledger. A cell in which no estimator has a value is left out."""
    stored_as, cells, count = {label: study.stored_as(label) for label in estimands}, study.cells, study.replicates
    status = {label: by_cell(study, fits[status_of(label)].cat.codes) for label in stored_as.values()}

    def sizes_in(cell: int) -> dict[str, int]:
        truth = truths[cells[cell].scenario]
        return {stored_as[k]: truth.stored_sizes[stored_as[k]] for k in estimands if k in truth.estimands}

    for sizes, alike in itertools.groupby(range(len(cells)), sizes_in):
        for batch in _batches(list(alike), count * len(study.estimators) * sum(sizes.values())):
            places = _places_in_ledger(batch, len(cells), len(study.estimators), count)
            values = _values(store, study, fits, places, sizes)
            for (k, cell), label in itertools.product(enumerate(batch), estimands):
                if (truth := truths[cells[cell].scenario].estimands.get(label)) is None:
                    continue
                entry, found, states = study.estimands[label], {}, {}
                for j, estimator in enumerate(study.estimators):
                    first = (k * len(study.estimators) + j) * count
                    own = Fits(
                        *(each[first : first + count, slice(*entry.scored)] for each in values[stored_as[label]])
                    )
                    if present(own.estimate).any():
                        found[estimator], states[estimator] = own, status[stored_as[label]][cell, j]
                if found:
                    yield Replicates(cells[cell], label, found, states, truth, entry)


def _batches(cells: list[int], points: int) -> list[list[int]]:
    """Small cells are read together, which is quicker. Each has `points` estimates in all."""
    if not points:
        return []
    step = max(matrices.IN_MEMORY // (len(Fits._fields) * points), 1)
    return [cells[start : start + step] for start in range(0, len(cells), step)]


def _places_in_ledger(batch: list[int], cells: int, estimators: int, replicates: int) -> Indices:
    """Of these cells' fits, by cell, then estimator, then replicate."""
    cell, estimator, replicate = np.ix_(batch, range(estimators), range(replicates))
    return ((replicate * cells + cell) * estimators + estimator).ravel()


def _values(
    store: Store, study: Study, fits: pd.DataFrame, places: Indices, sizes: Mapping[str, int]
) -> dict[str, Fits]:
    """With a row for each of `places`. They are read in the order in which they are stored."""
    scratch, order = Scratch(), np.argsort(fits["row"].to_numpy()[places])
    values = {label: Fits(*(scratch.matrix(len(places), size) for _ in Fits._fields)) for label, size in sizes.items()}
    step = min(max(matrices.BLOCK // sum(sizes.values()), 1), _MOST_AT_ONCE)
    starts = range(0, len(order), step)
    for rows in (order[start : start + step] for start in with_progress(starts, len(starts), "blocks of fits read")):
        for label, read in read_values(store, study, fits.take(places[rows]), sizes).items():
            for matrix, part in zip(values[label], read, strict=True):
                matrix[rows] = part
    return values
