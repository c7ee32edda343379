"""The stored fits of one scenario and size, beside the truth. No more than that is in memory at once."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from simstudy.core.samples import Array, Indices, Mask
from simstudy.simulation.record import EstimandTruth, Truth
from simstudy.store.parts import Store
from simstudy.store.values import read_values
from simstudy.study.keys import CELL, KEY
from simstudy.study.plan import status_of
from simstudy.study.spec import EstimandEntry, Study


@dataclass(frozen=True)
class Replicates:
    """One estimand in one scenario and size. A fit without a value has NaN."""

    keys: pd.DataFrame  # of the fits, replicate by replicate, with the `estimand` and its `status`
    values: Array  # estimate, SE and limits, (4, fits, points)
    truth: EstimandTruth
    entry: EstimandEntry

    @property
    def tolerance(self) -> Array:
        return self.truth.tolerance(self.entry.on_marker_scale)

    @property
    def scored(self) -> Mask:
        return ~np.isnan(self.values[0, :, 0])

    def by_estimator(self) -> dict[str, Indices]:
        """The rows of each estimator that has any value."""
        rows, scored = self.keys.groupby("estimator", observed=True).indices, self.scored
        return {label: own for label, own in rows.items() if scored[own].any()}

    def places(self) -> pd.DataFrame:
        """A row for each point: its number from 1, where it lies, and the truth there."""
        size, truth = len(self.truth.values), self.truth
        at = truth.at or (np.arange(1.0, size + 1) if size > 1 else np.nan)
        return pd.DataFrame({"point": range(1, size + 1), "at": at, "truth": truth.values, **truth.other_places})


def replicates_of(
    store: Store, study: Study, fits: pd.DataFrame, truths: Mapping[str, Truth], estimands: Sequence[str]
) -> Iterator[Replicates]:
    """`fits` is the ledger."""
    kind = pd.CategoricalDtype(list(study.estimands))
    stored_as = {label: study.stored_as(label) for label in estimands}
    for (scenario, *_), cell in fits.groupby(CELL, observed=True, sort=False):
        truth = truths[str(scenario)]
        labels = [label for label in estimands if label in truth.estimands]
        if not labels or cell["row"].isna().all():
            continue
        values = read_values(store, study, cell, {stored_as[k]: truth.stored_sizes[stored_as[k]] for k in labels})
        keys = cell[KEY].reset_index(drop=True)
        for label in labels:
            entry, status = study.estimands[label], cell[status_of(stored_as[label])].array
            named = keys.assign(estimand=pd.Categorical([label], dtype=kind).repeat(len(keys)), status=status)
            yield Replicates(named, values[stored_as[label]][..., slice(*entry.scored)], truth.estimands[label], entry)
