"""Averages over replicates, with their Monte Carlo standard errors (MCSE)."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from simstudy.scoring.columns import COUNTS, GROUP, SCORES
from simstudy.simulation.record import Truth
from simstudy.study.keys import CELL
from simstudy.study.plan import UNFINISHED, has_values, status_of
from simstudy.study.spec import Study


def linearised(scores: pd.DataFrame, truths: Mapping[str, Truth], column: str = "ermse") -> pd.Series:
    """ERMSEs whose mean is the summary's value, and whose standard error is its MCSE.

    A single value's summary is R = sqrt(mean(e^2)). By the delta method a replicate counts as (R + e^2 / R) / 2.
    """
    kinds = scores.groupby(["scenario", "estimand"], observed=True)
    is_curve = np.array([len(truths[s].estimands[label].values) > 1 for s, label in kinds.size().index], bool)
    squares = scores[column] ** 2
    root = np.sqrt(squares.groupby([scores[name] for name in GROUP], observed=True).transform("mean"))
    return scores[column].where(is_curve[kinds.ngroup()] | (root == 0), (root + squares / root) / 2)


def _means(scores: pd.DataFrame) -> pd.DataFrame:
    groups = scores.groupby(GROUP, observed=True)[SCORES]
    mean, mcse, count = groups.mean(), groups.sem(), groups.count()
    columns = {name: values for s in SCORES for name, values in [(s, mean[s]), (f"{s}_mcse", mcse[s])]}
    return pd.DataFrame({**columns, "n": count["ermse"], "n_intervals": count["coverage"]}).reset_index()


def summarise(study: Study, truths: Mapping[str, Truth], scores: pd.DataFrame, fits: pd.DataFrame) -> pd.DataFrame:
    """A row for each scenario, size, estimator and estimand, even one that no fit has scored. `fits` is the ledger."""
    keys, counted = [*CELL, "estimator"], {}
    groups = fits.groupby(keys, observed=True, sort=False)
    group, cells = groups.ngroup(), groups.size().index.to_frame(index=False)
    costs = fits[["seconds", "dropped"]].where(has_values(study, fits)).groupby(group).mean()
    costs["n_warned"] = groups["warned"].sum().to_numpy()
    for label in study.stored_estimands():
        status = fits[status_of(label)]
        states = [status == "failed", status == "not_applicable", status.isin(UNFINISHED)]
        counts = pd.concat(states, axis=1, keys=COUNTS[2:5]).groupby(group).sum()
        counted[label] = cells.join([counts, costs])
    parts = []
    for label in study.estimands:
        own = counted[study.stored_as(label)].assign(estimand=label)
        parts.append(own[own["scenario"].isin([s for s, truth in truths.items() if label in truth.estimands])])
    rows = pd.concat(parts).sort_index(kind="stable").astype({"estimand": scores["estimand"].dtype})
    means = _means(scores.assign(ermse=linearised(scores, truths)))
    summary = rows.merge(means, how="left")[[*means.columns, *COUNTS[2:]]]
    return summary.fillna({"n": 0, "n_intervals": 0}).astype({"n": int, "n_intervals": int})


def paired(scores: pd.DataFrame, truths: Mapping[str, Truth], reference: str) -> pd.DataFrame:
    """Each estimator's scores less the reference's, over the replicates that both have."""
    scores = scores[[*GROUP, "replicate", *SCORES]]
    keys, is_reference = [*CELL, "replicate", "estimand"], scores["estimator"] == reference
    pairs = scores[~is_reference].merge(scores.loc[is_reference, keys + SCORES], on=keys, suffixes=("", "_other"))
    pairs = pairs.assign(ermse=linearised(pairs, truths), ermse_other=linearised(pairs, truths, "ermse_other"))
    return _means(pairs.assign(**{name: pairs[name] - pairs[f"{name}_other"] for name in SCORES}))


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
