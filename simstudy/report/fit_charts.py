"""The part of a summary that sets the fitted distributions beside the data: centiles, densities and residuals."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis import ranges
from simstudy.analysis.misfit import parts
from simstudy.analysis.result import Group, Result
from simstudy.analysis.summary import LabelledResult
from simstudy.core.estimate import Interval
from simstudy.errors import NotApplicable
from simstudy.report import fit_figures
from simstudy.report.analysis_report import interval_table
from simstudy.report.page import Plot, Section
from simstudy.report.tables import Table

_DENSITY_POINTS, _MOST_LEVELS = 80, 6


def charts(fits: Sequence[LabelledResult], groups: Sequence[Group]) -> Section:
    return Section("Centiles, densities and residuals", plots=[*_plots(fits, groups)], tables=[*_tables(fits, groups)])


def residual_rows(result: Result, group: Group) -> list[dict[str, Any]]:
    """The residuals' mean and sd in all of a group, and in each quarter or level of each covariate."""
    try:
        residuals, subjects = result.residuals(group)["residual"], getattr(result, group)
    except NotApplicable:
        return []
    return [
        {"group": group, "part": part, "n": len(own := residuals[rows]), "mean": own.mean(), "sd": own.std()}
        for part, rows in [("all", slice(None)), *parts(subjects)]
    ]


def _tables(fits: Sequence[LabelledResult], groups: Sequence[Group]) -> Iterator[Table]:
    rows = [
        fit.keys | {key.title(): value for key, value in row.items()}
        for fit in fits
        for group in groups
        for row in residual_rows(fit.result, group)
    ]
    if rows:
        yield interval_table(
            "residuals", "Quantile residuals. Where the model fits, their mean is 0 and their sd 1.", rows
        )


def _plots(fits: Sequence[LabelledResult], groups: Sequence[Group]) -> Iterator[Plot]:
    for k, fit in enumerate(fits):
        result, end = fit.result, f"_{k + 1}" if k else ""
        name, one = ", ".join(filter(None, [fit.estimator, fit.place()])), ranges.grid(result.healthy)[:1]
        for j, covariate in enumerate(result.healthy.continuous if _gives(result.thresholds, one) else ()):
            caption = f"{name}: centiles of the healthy along {covariate}, with pointwise intervals, over the data."
            caption += " Other covariates are at their median or commonest level." * (
                len(result.healthy.x) > 1 + bool(ranges.splitting_factor(result.healthy))
            )
            yield Plot(f"centiles{f'_covariate{j + 1}' * bool(j)}{end}", caption, partial(_centiles, fit, covariate))
        if not result.data.categories and _gives(
            result.density, one.assign(**{result.marker.name: _marker(result)[0]})
        ):
            yield Plot(
                f"densities{end}",
                f"{name}: the marker's density given the covariates.",
                partial(_densities, fit, groups),
            )
        for group in (group for group in groups if _gives(result.residuals, group)):
            caption = (
                f"{name}: quantile residuals of the {group}. Where the model fits, 95% lie between the dashed lines."
            )
            figure = partial(
                fit_figures.residuals, result.residuals(group), getattr(result, group).factors, fit.estimator
            )
            yield Plot(f"residuals{'_diseased' * (group == 'diseased')}{end}", caption, figure)


def _gives(method: Any, argument: Any) -> bool:
    try:
        method(argument)
    except NotApplicable:
        return False
    return True


def _marker(result: Result) -> np.ndarray:
    return result.data.values[result.marker.name]


def _centiles(fit: LabelledResult, covariate: str) -> Any:
    result, split = fit.result, ranges.splitting_factor(fit.result.healthy)
    x = _of_common_levels(result, ranges.grid(result.healthy, covariate))
    found = result.centiles(x)

    def panels(levels: Any) -> Any:
        return [f"{split} = {level}" for level in levels[split]] if split else ""

    lines = found[["centile", *Interval._fields]].assign(
        at=x[covariate].loc[found.index].to_numpy(), panel=panels(found)
    )
    data = {
        "at": result.healthy.x[covariate],
        "marker": _marker(result)[~result.data.diseased],
        "panel": panels(result.healthy.x),
    }
    return fit_figures.centile_chart(lines, pd.DataFrame(data), covariate, result.marker.name, fit.estimator)


def _densities(fit: LabelledResult, groups: Sequence[Group]) -> Any:
    result, found = fit.result, []
    x = _of_common_levels(result, ranges.grid(result.healthy, quantiles=ranges.TABULATED).drop_duplicates())
    values = np.unique(np.quantile(_marker(result), np.linspace(0.005, 0.95, _DENSITY_POINTS), method="nearest"))
    titles = [fit.place({name: x[name].iloc[k] for name in x if x[name].nunique() > 1}) for k in range(len(x))]
    rows = x.iloc[np.arange(len(x)).repeat(len(values))].assign(**{result.marker.name: np.tile(values, len(x))})
    for group in groups:
        own = result.density(rows, group)[list(Interval._fields)]
        found.append(own.assign(at=np.tile(values, len(x)), panel=np.repeat(titles, len(values)), line=group.title()))
    return fit_figures.bands(pd.concat(found), result.marker.name, "Density")


def _of_common_levels(result: Result, x: pd.DataFrame) -> pd.DataFrame:
    if not (split := ranges.splitting_factor(result.healthy)):
        return x
    return x[x[split].isin(pd.Series(result.healthy.x[split]).value_counts().index[:_MOST_LEVELS])]
