"""Scores of single fits against the truth, and their course along a curve."""

import numpy as np
import pandas as pd

from simstudy.core.samples import Array
from simstudy.scoring.cells import Replicates
from simstudy.scoring.columns import GROUP


def _covered(replicates: Replicates) -> Array:
    """Whether each interval holds the truth, to its numerical accuracy, (fits, points); NaN without an interval."""
    true, slack, (*_, low, high) = np.array(replicates.truth.values), replicates.tolerance, replicates.values
    return np.where(np.isnan(low), np.nan, (low <= true + slack) & (high >= true - slack))


def scores_of(replicates: Replicates) -> pd.DataFrame:
    """The SCORES of each fit that has the estimand."""
    estimate, _, low, high = replicates.values
    error = estimate - replicates.truth.values
    return replicates.keys.assign(
        ermse=np.sqrt(np.mean(error**2, axis=1)),
        bias=error.mean(axis=1),
        coverage=_covered(replicates).mean(axis=1),
        width=(high - low).mean(axis=1),
    )[replicates.scored]


def bands_of(replicates: Replicates) -> pd.DataFrame:
    """Each estimator's mean curve, 95% simulation band and pointwise coverage."""
    covered, places, scored = _covered(replicates), replicates.places(), replicates.scored
    firsts, bands = [], []
    for rows in replicates.by_estimator().values():
        estimates, held = replicates.values[0, rows[scored[rows]]], covered[rows][~np.isnan(covered[rows, 0])]
        coverage = held.mean(axis=0) if len(held) else np.full(len(places), np.nan)
        firsts.append(rows[0])
        bands.append([estimates.mean(axis=0), *np.quantile(estimates, [0.025, 0.975], axis=0), coverage])
    values = np.reshape(bands, (len(bands), 4, len(places))).transpose(1, 0, 2).reshape(4, -1)
    table = replicates.keys.iloc[firsts][GROUP].merge(places, how="cross")
    return table.assign(**dict(zip(["mean", "low", "high", "coverage"], values, strict=True)))


def estimates_of(replicates: Replicates) -> pd.DataFrame:
    """A row for each point of each fit. An estimator that has any value has every replicate, so that rows pair up."""
    rows = np.concatenate([np.empty(0, int), *replicates.by_estimator().values()])
    table = replicates.keys.iloc[rows].merge(replicates.places(), how="cross")
    return table.assign(
        **dict(zip(["estimate", "se", "low", "high"], replicates.values[:, rows].reshape(4, -1), strict=True))
    )
