"""Design matrices. Each is set up on the healthy sample and then applies to any covariates."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from simstudy.core.samples import Array, Covariates, Levels, Sample
from simstudy.errors import InputError, require_known

Design = Callable[[Covariates], Array]  # m rows -> (m, Q)
MAX_COLUMNS = 500
_FARTHEST = 1e6  # covariate ranges; the boundary cubic is held there, short of overflow


def _dummies(levels: Levels, x: Covariates) -> Array:
    return np.equal.outer(levels.codes(x), np.arange(1, len(levels))).astype(float)


def limit_columns(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"the model has {columns:,} columns; the limit is {MAX_COLUMNS}. Use fewer levels or knots")


def linear_design(healthy: Sample) -> Design:
    """An intercept and covariates * by: standardised continuous covariates and treatment dummies."""
    levels = {name: Levels(healthy, name) for name in healthy.factors}
    scales = {name: (healthy.x[name].mean(), healthy.x[name].std(ddof=1)) for name in healthy.continuous}
    for name in scales:
        if np.ptp(healthy.x[name]) == 0:
            raise InputError(f"{name} is constant among the healthy")
    main_columns = 1 + len(scales) + sum(len(levels[name]) - 1 for name in levels if name != healthy.by)
    limit_columns(main_columns * (len(levels[healthy.by]) if healthy.by else 1))

    def design(x: Covariates) -> Array:
        main = np.column_stack(
            [np.ones(x.size)]
            + [(x[name] - centre) / scale for name, (centre, scale) in scales.items()]
            + [_dummies(levels[name], x) for name in levels if name != healthy.by]
        )
        interactions: Any = _dummies(levels[healthy.by], x).T if healthy.by else []
        return np.column_stack([main, *(main * dummy[:, None] for dummy in interactions)])

    return design


def _basis(values: Array, knots: int) -> Callable[[Array], Array]:
    """Cubic B-splines less the first, with interior knots at quantiles. Knots that coincide count once."""
    from scipy.interpolate import BSpline  # takes a quarter of a second to load, which a linear model is spared

    low, high = values.min(), values.max()
    if low == high:
        return lambda at: np.empty((len(at), 0))
    inner = np.unique(np.quantile(values, np.arange(1, knots + 1) / (knots + 1)))
    sequence = np.concatenate([[low] * 4, inner[(inner > low) & (inner < high)], [high] * 4])
    splines, reach = BSpline(sequence, np.eye(len(sequence) - 4)[:, 1:], 3), _FARTHEST * (high - low)
    return lambda at: splines(at.clip(low - reach, high + reach))


def knots_by_covariate(healthy: Sample, knots: int | Mapping[str, int]) -> dict[str, int]:
    counts = dict.fromkeys(healthy.continuous, knots) if isinstance(knots, int) else dict(knots)
    require_known("continuous covariate in knots,", counts, healthy.continuous)
    for name in set(healthy.continuous) - counts.keys():
        raise InputError(f"knots gives no number for {name}")
    return {name: counts[name] for name in healthy.continuous}


def spline_design(healthy: Sample, knots: int | Mapping[str, int]) -> Design:
    """An intercept, treatment dummies, and a spline of each continuous covariate in each level of `by`."""
    counts = knots_by_covariate(healthy, knots)
    levels = {name: Levels(healthy, name) for name in healthy.factors}
    groups = len(levels[healthy.by]) if healthy.by else 1
    limit_columns(1 + sum(len(each) - 1 for each in levels.values()) + groups * sum(k + 3 for k in counts.values()))

    def group_of(x: Covariates) -> Array:
        return levels[healthy.by].codes(x) if healthy.by else np.zeros(x.size)  # type: ignore[return-value]

    healthy_group = group_of(healthy.x)
    splines = [
        (name, group, _basis(healthy.x[name][healthy_group == group].astype(float), counts[name]))
        for name in healthy.continuous
        for group in range(groups)
    ]

    def design(x: Covariates) -> Array:
        groups_of_x = group_of(x)
        return np.column_stack(
            [np.ones(x.size)]
            + [_dummies(each, x) for each in levels.values()]
            + [basis(x[name]) * (groups_of_x == group)[:, None] for name, group, basis in splines]
        )

    return design
