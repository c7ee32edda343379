"""Where in the covariates to show a result, and who lies beyond the healthy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from simstudy.core.samples import Sample

TABULATED = [0.1, 0.5, 0.9]  # the quantiles of a covariate at which tables give values
_PLOTTED = 25


def typical(sample: Sample) -> dict[str, Any]:
    """Each covariate's median or commonest level."""
    x = pd.DataFrame(sample.x)
    return {name: x[name].mode()[0] if name in sample.factors else x[name].median() for name in sample.x}


def splitting_factor(sample: Sample) -> str | None:
    return sample.by or next(iter(sample.factors), None)


def grid(sample: Sample, along: str | None = None, quantiles: Sequence[float] | None = None) -> pd.DataFrame:
    """Rows that run along one covariate, the first by default, in each level of `by` or else of the first factor.

    They span the middle 95% of that level, unless `quantiles` are given. The other covariates are typical.
    """
    x, split, parts = pd.DataFrame(sample.x), splitting_factor(sample), []
    along, held = along or next(iter(sample.continuous), None), typical(sample)
    for level, rows in x.groupby(split) if split else [(None, x)]:
        varied: dict[str, Any] = {split: level} if split else {}
        if along and quantiles:
            varied[along] = rows[along].quantile(quantiles).to_numpy()
        elif along:
            varied[along] = np.linspace(rows[along].quantile(0.025), rows[along].quantile(0.975), _PLOTTED)
        parts.append(pd.DataFrame(held | varied, range(len(varied[along]) if along else 1)))
    return pd.concat(parts, ignore_index=True)


def count_outside(healthy: Sample, diseased: Sample) -> int:
    """How many diseased subjects have a covariate beyond the healthy range, of their level of `by`."""
    beyond = np.zeros(len(diseased), bool)
    levels = [group.x[healthy.by] if healthy.by else np.zeros(len(group)) for group in (healthy, diseased)]
    for name in healthy.continuous:
        low, high = pd.Series(healthy.x[name]).groupby(levels[0]).agg(["min", "max"]).loc[levels[1]].to_numpy().T
        beyond |= (diseased.x[name] < low) | (diseased.x[name] > high)
    return int(beyond.sum())
