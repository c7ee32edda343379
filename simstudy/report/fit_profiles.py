"""The parts of a summary that run along the covariates: thresholds, and covariate-specific accuracy."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import pandas as pd

from simstudy.analysis import ranges
from simstudy.analysis.result import Result
from simstudy.analysis.summary import LabelledResult
from simstudy.core.estimate import Interval
from simstudy.core.grids import FPF
from simstudy.errors import NotApplicable
from simstudy.report import fit_figures
from simstudy.report.analysis_report import interval_table
from simstudy.report.page import Plot
from simstudy.report.tables import Table

_LIMITS = list(Interval._fields)


@dataclass
class Profile:
    """A quantity that results compute for rows of covariates. Estimators that lack it are left out."""

    name: str
    label: str
    compute: Callable[[Result, pd.DataFrame], pd.DataFrame]
    fits: Sequence[LabelledResult]

    def _along(
        self, covariate: str | None, quantiles: Sequence[float] | None = None
    ) -> Iterator[tuple[LabelledResult, pd.DataFrame, pd.DataFrame]]:
        """Each fit, its covariates, and the quantity there."""
        for fit in self.fits:
            with suppress(NotApplicable):
                x = ranges.grid(fit.result.healthy, covariate, quantiles)
                yield fit, x, self.compute(fit.result, x)[_LIMITS]

    @cached_property
    def tabulated(self) -> list[tuple[LabelledResult, dict, Interval]]:
        return [
            (fit, {name: x[name].iloc[k] for name in x}, Interval(*values))
            for fit, x, found in self._along(None, ranges.TABULATED)
            for k, values in enumerate(found.itertuples(index=False))
        ]

    def records(self, fit: LabelledResult) -> list[dict]:
        return [{**x, **values._asdict()} for each, x, values in self.tabulated if each is fit]

    def tables(self, heading: str, caption: str) -> list[Table]:
        rows = [{**fit.keys, **x, heading: values} for fit, x, values in self.tabulated]
        return [interval_table(self.name, caption, rows)] if rows else []

    def plots(self) -> Iterator[Plot]:
        """One for each continuous covariate, with a panel for each level; without any, one across the levels."""
        healthy = self.fits[0].result.healthy
        split = ranges.splitting_factor(healthy)
        for k, covariate in enumerate(healthy.continuous or [None]):
            caption = f"{self.label}, with pointwise intervals."
            if healthy.x.keys() - {covariate, split}:
                caption += " Other covariates are at their median or commonest level."
            figure = partial(self._figure, covariate, split)
            yield Plot(f"{self.name}_{k + 1}" if k else self.name, caption, figure)

    def _figure(self, covariate: str | None, split: str | None) -> Any:
        parts = []
        for fit, x, found in self._along(covariate):
            at = x[covariate] if covariate else x[split].astype(str) if split else ""
            panel = [fit.place({split: level}) for level in x[split]] if covariate and split else fit.place()
            parts.append(found.assign(at=at, panel=panel, line=fit.estimator))
        return fit_figures.bands(pd.concat(parts), covariate or split or "", self.label)


def specific_curves(fits: Sequence[LabelledResult]) -> pd.DataFrame:
    """Covariate-specific ROC curves, with a panel for each row of the table of AUCs."""
    parts = []
    for fit in fits:
        x = ranges.grid(fit.result.healthy, quantiles=ranges.TABULATED).drop_duplicates()
        varied = [name for name in x if x[name].nunique() > 1]
        titles = [fit.place({name: x[name].iloc[k] for name in varied}) for k in range(len(x))]
        with suppress(NotApplicable):
            curves = fit.result.specific_roc(x)[["fpf", *_LIMITS]]
            parts.append(curves.assign(panel=[title for title in titles for _ in FPF], line=fit.estimator))
    return pd.concat(parts)
