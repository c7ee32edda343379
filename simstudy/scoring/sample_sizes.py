"""The sample size at which power, or interval width, reaches a target. It is interpolated, and never extrapolated."""

import math

import numpy as np
import pandas as pd
from scipy.special import ndtri

from simstudy.core.samples import Array

GROUPS = ["n_healthy", "n_diseased"]
REACHED, ALREADY, NOT_REACHED = "reached", "at the smallest size", "not reached"


def allocations(rows: pd.DataFrame) -> pd.Series:
    """Which sizes lie along one line: all, if neither group shrinks as the other grows, or else those of a ratio."""
    if rows[GROUPS].drop_duplicates().sort_values(GROUPS)["n_diseased"].is_monotonic_increasing:
        return pd.Series("", rows.index)
    return (rows["n_healthy"] / rows["n_diseased"]).map("{:.2g}:1".format)


def sizes_reaching(rows: pd.DataFrame, measure: str, target: float) -> pd.DataFrame:
    """A row for each scenario, estimator and allocation that has several sizes, from the summary of one estimand.

    `measure` is rejection or width. `total_low` and `total_high` are where it reaches the target give or take 2 MCSE.
    """
    rows = rows.dropna(subset=measure)
    rows, found = rows.assign(allocation=allocations(rows)).sort_values(GROUPS), []
    for keys, line in rows.groupby(["scenario", "estimator", "allocation"], observed=True):
        if len(line) < 2:
            continue
        sizes, values = line[GROUPS].to_numpy(float), line[measure].to_numpy()
        margin = 2 * line[f"{measure}_mcse"].to_numpy() * (1 if measure == "rejection" else -1)
        (outcome, size), *limits = (_crossing(sizes, values + k, measure, target) for k in (0, margin, -margin))
        totals = (sum(each) if how == REACHED else np.nan for how, each in limits)
        found.append([*keys, measure, target, outcome, *size, *totals])
    columns = ["scenario", "estimator", "allocation", "measure", "target", "outcome", *GROUPS]
    return pd.DataFrame(found, columns=[*columns, "total_low", "total_high"])


def _crossing(sizes: Array, values: Array, measure: str, target: float) -> tuple[str, list[int]]:
    """After the last size that falls short. A power's probit is linear in sqrt(n), and log(width) in log(n)."""
    short = np.flatnonzero(~(values >= target if measure == "rejection" else values <= target))
    if not len(short):
        return ALREADY, sizes[0].astype(int).tolist()
    if (last := short[-1]) == len(sizes) - 1:
        return NOT_REACHED, sizes[-1].astype(int).tolist()
    (before, after), heights = sizes[last : last + 2], np.array([values[last], target, values[last + 1]])
    if measure == "rejection":  # an observed rate of 0 or 1 has no finite probit
        low, goal, high = ndtri(heights.clip(min(0.001, target / 2), max(0.999, (1 + target) / 2)))
        size = (np.sqrt(before) + (goal - low) / (high - low) * (np.sqrt(after) - np.sqrt(before))) ** 2
    else:
        low, goal, high = np.log(heights.clip(target / 1000))
        size = before * (after / before) ** ((goal - low) / (high - low))
    return REACHED, [math.ceil(n - 1e-9) for n in size] if np.isfinite(size).all() else after.astype(int).tolist()
