"""Averages over replicates, with their Monte Carlo standard errors (MCSE)."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from simstudy.core.samples import Array
from simstudy.scoring.columns import GROUP, SCORES
from simstudy.scoring.scores import Scores
from simstudy.simulation.record import Truth
from simstudy.study.keys import CELL
from simstudy.study.plan import UNFINISHED, by_cell, has_values, status_of
from simstudy.study.spec import Study

MEANS = [*(score + end for score in SCORES for end in ("", "_mcse")), "n", "n_intervals"]


def linearised(ermse: Array, is_number: bool) -> Array:
    """ERMSEs whose mean is the summary's value, and whose standard error is its MCSE.

    A single value's summary is R = sqrt(mean(e^2)). By the delta method a replicate counts as (R + e^2 / R) / 2.
    """
    root = np.sqrt(mean_and_mcse(ermse**2)[0]) if is_number else 0
    return (root + ermse**2 / root) / 2 if root else ermse


def mean_and_mcse(values: Array) -> tuple[float, float]:
    """Of those that are not NaN."""
    if (n := len(values := values[~np.isnan(values)])) < 2:
        return values[0] if n else np.nan, np.nan
    mean = values[0] + (values - values[0]).mean()  # exact if they are all the same
    return mean, np.sqrt(np.square(values - mean).sum() / (n - 1) / n)


def means_of(scores: Array, is_number: bool, less: Array | None = None) -> dict[str, Any]:
    """The MEANS of (replicates, SCORES), or of their differences from another estimator's on the same datasets."""
    both = ~np.isnan(scores[:, 0] if less is None else scores[:, 0] + less[:, 0])

    def column(of: Array, k: int) -> Array:
        return linearised(of[both, k], is_number) if SCORES[k] == "ermse" else of[both, k]

    row: dict[str, Any] = {"n": both.sum()}
    for k, score in enumerate(SCORES):
        values = column(scores, k) if less is None else column(scores, k) - column(less, k)
        row[score], row[f"{score}_mcse"] = mean_and_mcse(values)
        if score == "coverage":
            row["n_intervals"] = np.count_nonzero(~np.isnan(values))
    return row


def counts_of(study: Study, truths: Mapping[str, Truth], fits: pd.DataFrame) -> pd.DataFrame:
    """A row for each scenario, size, estimator and estimand, even one that no fit has scored. `fits` is the ledger."""

    def total(column: pd.Series) -> np.ndarray:
        return by_cell(study, column).sum(axis=2).ravel()

    groups, valued = fits.loc[fits["replicate"] == 0, [*CELL, "estimator"]], has_values(study, fits)
    costs = {}
    for name in "seconds", "dropped":
        known = valued & fits[name].notna()
        costs[name] = pd.Series(total(fits[name].where(known, 0))) / total(known)
    parts, costs["n_warned"] = [], total(fits["warned"])
    for label in study.estimands:
        status = fits[status_of(study.stored_as(label))]
        own = groups.assign(
            estimand=label,
            n_failed=total(status == "failed"),
            n_not_applicable=total(status == "not_applicable"),
            n_missing=total(status.isin(UNFINISHED)),
            **costs,
        )
        parts.append(own[own["scenario"].isin([s for s, truth in truths.items() if label in truth.estimands])])
    return pd.concat(parts).sort_index(kind="stable")


def paired(cells: Iterable[Scores], reference: str) -> pd.DataFrame:
    """Each estimator's scores less the reference's, over the replicates that both have."""
    rows = []
    for each in (each for each in cells if reference in each.of):
        theirs, keys = np.asarray(each.of[reference]), each.cell._asdict() | {"estimand": each.estimand}
        for label in (label for label in each.of if label != reference):
            rows.append(keys | {"estimator": label} | means_of(np.asarray(each.of[label]), each.is_number, theirs))
    return pd.DataFrame([row for row in rows if row["n"]], columns=[*GROUP, *MEANS])


def model_choice(criteria: pd.DataFrame, reference: str) -> pd.DataFrame:
    """The share of replicates in which WAIC, and LPML, prefer the reference to each other estimator that has it."""
    criteria = criteria[[*CELL, "replicate", "estimator", "waic", "lpml"]]
    keys, is_reference = [*CELL, "replicate"], criteria["estimator"] == reference
    pairs = criteria[~is_reference].merge(criteria[is_reference], on=keys, suffixes=("", "_other"))
    gains = {"waic": pairs["waic"] - pairs["waic_other"], "lpml": pairs["lpml_other"] - pairs["lpml"]}
    pairs = pairs.assign(**{name: (gain > 0).astype(float).where(gain.notna()) for name, gain in gains.items()})
    pairs = pairs.dropna(subset=list(gains), how="all")
    shares = pairs.groupby([*CELL, "estimator"], observed=True).agg(
        waic=("waic", "mean"),
        waic_mcse=("waic", "sem"),
        lpml=("lpml", "mean"),
        lpml_mcse=("lpml", "sem"),
        n=("waic", "size"),
    )
    return shares.reset_index()
