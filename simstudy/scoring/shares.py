"""Scoring a study's cells, in shares that several processes can take."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from simstudy.core.matrices import Matrix, Scratch
from simstudy.progress import with_progress
from simstudy.scoring.cells import replicates_of
from simstudy.scoring.measuring import UsersMeasures, measures_of
from simstudy.scoring.scores import Columns, Scores, band_of, scores_of
from simstudy.scoring.summary import means_of
from simstudy.simulation.record import Truth
from simstudy.store.parts import Store
from simstudy.study import plan
from simstudy.study.spec import Study

_SHARE, _LARGEST_SHARE = 20_000, 250_000  # fits: worth a process's while, and what it may hold


class Scored(NamedTuple):
    """One estimand in one cell."""

    scores: Scores
    means: list[Columns]  # each estimator's row of the summary
    bands: list[Columns]


@dataclass(frozen=True)
class Share:
    """Some of a study's scenarios, with all that it takes to score them."""

    study: Study
    store: Store
    fits: pd.DataFrame  # the ledger
    truths: dict[str, Truth]
    users: UsersMeasures

    def narrowed_to(self, scenarios: list[str]) -> "Share":
        study = self.study.model_copy(update={"scenarios": {label: self.study.scenarios[label] for label in scenarios}})
        fits = self.fits[self.fits["scenario"].isin(scenarios)]
        used = plan.rows_in_use(study, fits)
        names = ["row", *map(plan.row_of, study.stored_estimands())]
        fits = fits.assign(**{name: pd.Series(range(len(used)), used).reindex(fits[name]).to_numpy() for name in names})
        return Share(study, self.store.only(used), fits, {label: self.truths[label] for label in scenarios}, self.users)

    def scored(self, keep: Callable[[Matrix], Matrix]) -> Iterator[Scored]:
        """`keep` puts away each estimator's scores."""
        for each in replicates_of(self.store, self.study, self.fits, self.truths, list(self.study.estimands)):
            is_number, kept, means = len(each.true_values) == 1, {}, []
            for estimator, fits in each.fits.items():
                kept[estimator] = keep(scores := scores_of(fits, each.true_values, each.tolerance))
                keys = each.cell._asdict() | {"estimator": estimator, "estimand": each.estimand}
                measures = measures_of(each, estimator, self.study.versus, self.users)
                means.append(keys | means_of(scores, is_number) | measures)
            bands = [band_of(each, estimator) for estimator in each.fits if not is_number and not each.entry.part_of]
            yield Scored(Scores(each.cell, each.estimand, is_number, kept), means, bands)


def scored(whole: Share, each: Callable[..., Any]) -> list[Scored]:
    """In the study's order. `each` is `map`, or the same over several processes."""
    scratch, labels, found = Scratch(), list(whole.study.scenarios), list[Scored]()
    count = min(len(whole.fits) // _SHARE, len(labels))
    # A user's measures stay here, where their files are watched, and so do cells that need a temporary file.
    if each is map or count < 2 or whole.study.measures or len(whole.fits) > count * _LARGEST_SHARE:
        total = sum(len(whole.truths[cell.scenario].estimands) for cell in whole.study.cells)
        with _one_thread():
            return list(with_progress(whole.scored(scratch.kept), total, "estimands of cells scored"))
    step = math.ceil(len(labels) / count)
    shares = [whole.narrowed_to(labels[start : start + step]) for start in range(0, len(labels), step)]
    for part in with_progress(each(_scored_whole, shares), len(shares), "shares scored"):
        for one in part:
            one.scores.of.update({label: scratch.kept(values) for label, values in one.scores.of.items()})
        found += part
    return found


def _scored_whole(share: Share) -> list[Scored]:
    with _one_thread():
        return list(share.scored(np.asarray))


def _one_thread() -> threadpool_limits:
    """More would only slow the small products, and change their last bits."""
    return threadpool_limits(1)
