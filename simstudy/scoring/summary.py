"""Averages over replicates, with their Monte Carlo standard errors (MCSE)."""

import numpy as np
import pandas as pd

from simstudy.scoring.scores import SCALARS, SCORES
from simstudy.study.plan import unfinished
from simstudy.study.spec import CELL

GROUP = [*CELL, "estimator", "estimand"]


def linearised(scores: pd.DataFrame, column: str = "ermse") -> pd.Series:
    """ERMSEs whose mean is the summary's value, and whose standard error is its MCSE.

    A scalar's summary is R = sqrt(mean(e^2)). By the delta method a replicate counts as (R + e^2 / R) / 2.
    """
    squares = scores[column] ** 2
    root = np.sqrt(squares.groupby([scores[name] for name in GROUP], observed=True).transform("mean"))
    return scores[column].where(~scores["estimand"].isin(SCALARS) | (root == 0), (root + squares / root) / 2)


def _means(scores: pd.DataFrame) -> pd.DataFrame:
    groups = scores.groupby(GROUP, observed=True)[SCORES]
    mean, mcse, count = groups.mean(), groups.sem(), groups.count()
    columns = {name: values for s in SCORES for name, values in [(s, mean[s]), (f"{s}_mcse", mcse[s])]}
    return pd.DataFrame({**columns, "n": count["ermse"], "n_intervals": count["coverage"]}).reset_index()


def summarise(scores: pd.DataFrame, fits: pd.DataFrame, estimands: pd.DataFrame) -> pd.DataFrame:
    """A row for each scenario, size, estimator and estimand, even one that no fit has scored."""
    status, keys = fits["status"], [*CELL, "estimator"]
    counts = fits[keys].assign(
        n_failed=status == "failed",
        n_not_applicable=status == "not_applicable",
        n_missing=unfinished(fits),
        seconds=fits["seconds"].where(status == "ok"),
    )
    how = {name: "mean" if name == "seconds" else "sum" for name in counts.columns.drop(keys)}
    rows = counts.groupby(keys, observed=True, sort=False).agg(how).reset_index().merge(estimands)
    means = _means(scores.assign(ermse=linearised(scores)))
    summary = rows.merge(means, how="left")[[*means.columns, *how]]
    return summary.fillna({"n": 0, "n_intervals": 0}).astype({"n": int, "n_intervals": int})


def paired(scores: pd.DataFrame, reference: str) -> pd.DataFrame:
    """Each estimator's scores less the reference's, over the replicates that both have."""
    keys, is_reference = [*CELL, "replicate", "estimand"], scores["estimator"] == reference
    pairs = scores[~is_reference].merge(scores.loc[is_reference, keys + SCORES], on=keys, suffixes=("", "_other"))
    pairs = pairs.assign(ermse=linearised(pairs), ermse_other=linearised(pairs, "ermse_other"))
    return _means(pairs.assign(**{name: pairs[name] - pairs[f"{name}_other"] for name in SCORES}))


def model_choice(criteria: pd.DataFrame, reference: str) -> pd.DataFrame:
    """The share of replicates in which WAIC, and LPML, prefer the reference to each other estimator."""
    keys, is_reference = [*CELL, "replicate"], criteria["estimator"] == reference
    pairs = criteria[~is_reference].merge(criteria[is_reference], on=keys, suffixes=("", "_other"))
    pairs = pairs.assign(waic=pairs["waic_other"] < pairs["waic"], lpml=pairs["lpml_other"] > pairs["lpml"])
    shares = pairs.groupby([*CELL, "estimator"], observed=True).agg(
        waic=("waic", "mean"),
        waic_mcse=("waic", "sem"),
        lpml=("lpml", "mean"),
        lpml_mcse=("lpml", "sem"),
        n=("waic", "size"),
    )
    return shares.reset_index()
