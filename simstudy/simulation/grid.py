"""The covariates at which an estimand is scored."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from simstudy.core import seeds
from simstudy.core.samples import Covariates
from simstudy.errors import InputError, require_known
from simstudy.simulation.scenario import Scenario

MOST_POINTS = 10_000
_SPANNED = np.array([0.1, 0.9])  # the quantiles between which a default grid runs
_SUBJECTS = 20_000  # from which the quantiles of a covariate that depends on others are taken


def grid_of(scenario: Scenario, given: Mapping[str, Any] | None, points: int) -> Covariates:
    """Every combination of the given values, with the other covariates at their median or commonest level.

    By default the first continuous covariate runs over `points`, in each level of `by` or else of the first factor.
    """
    values = {name: np.ravel(each) for name, each in (_default(scenario, points) if given is None else given).items()}
    require_known("covariate in grid,", values, scenario.healthy.covariates)
    for name in values.keys() - scenario.factors:
        if values[name].dtype.kind not in "fiu" or not np.isfinite(values[name]).all():
            raise InputError(f"the grid of {name} must be numbers, not {values[name].tolist()}")
        values[name] = values[name].astype(float)
    if not 0 < (size := math.prod(map(len, values.values()))) <= MOST_POINTS:
        raise InputError(f"the grid has {size:,} points; give 1 to {MOST_POINTS:,}")
    values |= {name: _typical(scenario, name) for name in scenario.healthy.covariates if name not in values}
    # The covariate with the most values runs fastest, so that neighbouring rows make a line.
    order = sorted(values, key=lambda name: (name not in scenario.factors, len(values[name]), name))
    rows = np.array(list(itertools.product(*(range(len(values[name])) for name in order))), int)
    return Covariates({name: values[name][rows[:, order.index(name)]] for name in scenario.healthy.covariates}, size)


def _default(scenario: Scenario, points: int) -> dict[str, Any]:
    values: dict[str, Any] = {}
    if split := scenario.by or next(iter(scenario.factors), None):
        values[split] = scenario.levels[split]
    if along := next((name for name in scenario.healthy.covariates if name not in scenario.factors), None):
        low, high = _quantiles(scenario, along, _SPANNED)
        values[along] = np.linspace(low, high, points)
    return values


def _quantiles(scenario: Scenario, name: str, shares: Any) -> Any:
    if law := scenario.healthy.covariates[name].fixed:
        return law.upper_quantile(np.round(1 - shares, 12)).astype(float)
    return np.quantile(_drawn(scenario, name), shares)


def _typical(scenario: Scenario, name: str) -> Any:
    if name not in scenario.factors:
        return _quantiles(scenario, name, np.array([0.5]))
    law = scenario.healthy.covariates[name].fixed
    levels, shares = law.atoms() if law else np.unique(_drawn(scenario, name), return_counts=True)
    return levels[[shares.argmax()]]


def _drawn(scenario: Scenario, name: str) -> Any:
    return scenario.healthy.draw(seeds.generator("grid"), _SUBJECTS)[1][name]
