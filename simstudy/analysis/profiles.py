"""The parts of a summary that run along the covariates: thresholds, and covariate-specific accuracy."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

import pandas as pd

from simstudy.analysis import ranges
from simstudy.analysis.entry import Entry
from simstudy.analysis.result import Result
from simstudy.analysis.shown import drawn, interval_table
from simstudy.core.estimate import Interval
from simstudy.core.grids import FPF
from simstudy.errors import NotApplicable
from simstudy.report.page import Plot
from simstudy.report.tables import Table

_LIMITS = list(Interval._fields)


@dataclass
class Profile:
    """A quantity that results compute for rows of covariates. Estimators that lack it are left out."""

    name: str
    label: str
    compute: Callable[[Result, pd.DataFrame], pd.DataFrame]
    entries: Sequence[Entry]

    def _along(
        self, covariate: str | None, quantiles: Sequence[float] | None = None
    ) -> Iterator[tuple[Entry, pd.DataFrame, pd.DataFrame]]:
        """Each entry, its covariates, and the quantity there."""
        for entry in self.entries:
            with suppress(NotApplicable):
                x = ranges.grid(entry.result.healthy, covariate, quantiles)
                yield entry, x, self.compute(entry.result, x)[_LIMITS]

    @cached_property
    def _tabulated(self) -> list[tuple[Entry, dict, Interval]]:
        return [
            (entry, {name: x[name].iloc[k] for name in x}, Interval(*values))
            for entry, x, found in self._along(None, ranges.TABULATED)
            for k, values in enumerate(found.itertuples(index=False))
        ]

    def records(self, entry: Entry) -> list[dict]:
        return [{**x, **values._asdict()} for each, x, values in self._tabulated if each is entry]

    def tables(self, heading: str, caption: str) -> list[Table]:
        rows = [{**entry.keys, **x, heading: values} for entry, x, values in self._tabulated]
        return [interval_table(self.name, caption, rows)] if rows else []

    def plots(self) -> Iterator[Plot]:
        """One for each continuous covariate, with a panel for each level; without any, one across the levels."""
        healthy = self.entries[0].result.healthy
        split = ranges.splitting_factor(healthy)
        for k, covariate in enumerate(healthy.continuous or [None]):
            caption = f"{self.label}, with pointwise intervals."
            if healthy.x.keys() - {covariate, split}:
                caption += " Other covariates are at their median or commonest level."
            figure = drawn("bands", partial(self._bands, covariate, split), covariate or split or "", self.label)
            yield Plot(f"{self.name}_{k + 1}" if k else self.name, caption, figure)

    def _bands(self, covariate: str | None, split: str | None) -> pd.DataFrame:
        parts = []
        for entry, x, found in self._along(covariate):
            at = x[covariate] if covariate else x[split].astype(str) if split else ""
            panel = [entry.place({split: level}) for level in x[split]] if covariate and split else entry.place()
            parts.append(found.assign(at=at, panel=panel, line=entry.estimator))
        return pd.concat(parts)


def specific_curves(entries: Sequence[Entry]) -> pd.DataFrame:
    """Covariate-specific ROC curves, with a panel for each row of the table of AUCs."""
    parts = []
    for entry in entries:
        x = ranges.grid(entry.result.healthy, quantiles=ranges.TABULATED).drop_duplicates()
        varied = [name for name in x if x[name].nunique() > 1]
        titles = [entry.place({name: x[name].iloc[k] for name in varied}) for k in range(len(x))]
        with suppress(NotApplicable):
            curves = entry.result.specific_roc(x)[["fpf", *_LIMITS]]
            parts.append(curves.assign(panel=[title for title in titles for _ in FPF], line=entry.estimator))
    return pd.concat(parts)
