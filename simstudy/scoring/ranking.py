"""Which estimator has the least error, and whether Monte Carlo error could account for that.

The functions take the summary's rows of one estimand.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from simstudy.core.samples import Array
from simstudy.scoring.scores import Scores
from simstudy.scoring.summary import linearised
from simstudy.study.keys import CELL

RESOLUTION = "resolution of the truth"  # a column: the error below which a ratio of errors means nothing


def has_enough_fits(rows: pd.DataFrame) -> pd.Series:
    """To compete in its cell: at least half as many as any other estimator, since fewer may be the easy datasets."""
    counts = rows.get("n", pd.Series(1, rows.index))
    return 2 * counts >= counts.groupby([rows[name] for name in CELL], observed=True).transform("max")


def relative_errors(rows: pd.DataFrame) -> pd.Series:
    """Each ERMSE over the least in its cell. NaN without enough fits, or if the least is too small to tell from 0."""
    errors = rows["ermse"].where(has_enough_fits(rows))
    least = errors.groupby([rows[name] for name in CELL], observed=True).transform("min")
    return errors / least.where(least > rows.get(RESOLUTION, 0))


def geometric_mean(values: pd.Series) -> float:
    return np.exp(np.log(values).mean())


def undercovers(rows: pd.DataFrame, level: float | pd.Series, among: int | pd.Series = 1) -> pd.Series:
    """Whether coverage is below the level by more than chance allows `among` so many cells (2.5%, Bonferroni)."""
    return rows["coverage"] + stdtrit(rows["n_intervals"] - 1, 1 - 0.025 / among) * rows["coverage_mcse"] < level


@dataclass(frozen=True)
class _Contest:
    """The logarithms of the estimators' relative errors in one cell, and their Monte Carlo covariance."""

    logs: dict[str, float]
    covariance: Array

    @classmethod
    def of(cls, scores: Scores, ratios: dict[str, float]) -> "_Contest":
        influence = []
        for label in ratios:
            errors = linearised(np.asarray(scores.of[label][:, :1])[:, 0], scores.is_number)
            n = np.count_nonzero(~np.isnan(errors))
            influence.append(np.nan_to_num(errors / np.nanmean(errors) - 1) / (np.sqrt(n * (n - 1)) or np.nan))
        return cls({label: np.log(ratio) for label, ratio in ratios.items()}, np.inner(influence, influence))

    @property
    def best(self) -> str:
        return min(self.logs, key=self.logs.__getitem__)

    def difference(self, first: str, second: str) -> tuple[float, float]:
        """The logarithm of the ratio of their errors, and its variance: small, since they saw the same datasets."""
        i, j, both = list(self.logs).index(first), list(self.logs).index(second), self.covariance
        return self.logs[first] - self.logs[second], np.maximum(both[i, i] + both[j, j] - 2 * both[i, j], 0)


class Ranking:
    """`table` has a row for each estimator, the most accurate first. docs/reports.md describes its columns."""

    def __init__(self, rows: pd.DataFrame, cells: Iterable[Scores], level: float) -> None:
        ratios: dict[tuple, dict[str, float]] = {}
        for *cell, label, ratio in rows[[*CELL, "estimator"]].assign(ratio=relative_errors(rows)).dropna().to_numpy():
            ratios.setdefault(tuple(cell), {})[label] = ratio
        self._contests = [_Contest.of(each, ratios[each.cell]) for each in cells if each.cell in ratios]
        self.cells = len(self._contests)
        self.cells_without_error = len(rows.loc[rows["n"] > 0, CELL].drop_duplicates()) - self.cells
        standings = [self._standing(str(label), own, level) for label, own in rows.groupby("estimator", observed=True)]
        self.table = pd.DataFrame(standings).sort_values("relative_error", kind="stable", ignore_index=True)

    def head_to_head(self, first: str, second: str) -> tuple[float, float]:
        """The first's error relative to the second's, over the cells that have both, and its MCSE."""
        shared = (each for each in self._contests if first in each.logs and second in each.logs)
        return _mean_ratio([each.difference(first, second) for each in shared])

    def _standing(self, label: str, rows: pd.DataFrame, level: float) -> dict[str, object]:
        gaps = [each.difference(label, each.best) for each in self._contests if label in each.logs]
        ratio, mcse = _mean_ratio(gaps)
        covered = rows.dropna(subset="coverage")
        worst = covered.loc[covered["coverage"].idxmin()] if len(covered) else None
        return {
            "estimator": label,
            "relative_error": ratio,
            "relative_error_mcse": mcse,
            "cells": len(gaps),
            "best": sum(gap == 0 for gap, _ in gaps),
            "tied": sum(gap > 0 and not gap > 2 * np.sqrt(variance) for gap, variance in gaps),
            "worst_coverage": np.nan if worst is None else worst["coverage"],
            "worst_coverage_mcse": np.nan if worst is None else worst["coverage_mcse"],
            "worst_scenario": None if worst is None else worst["scenario"],
            "worst_size": None if worst is None else f"{worst['n_healthy']}x{worst['n_diseased']}",
            "undercovers": bool(len(covered) and undercovers(covered, level, len(covered)).any()),
            "n_failed": rows["n_failed"].sum(),
            "seconds": rows["seconds"].mean(),
        }


def _mean_ratio(gaps: list[tuple[float, float]]) -> tuple[float, float]:
    """The geometric mean, from logarithms and their variances. Cells have independent datasets."""
    if not gaps:
        return np.nan, np.nan
    logs, variances = np.transpose(gaps)
    return (ratio := np.exp(logs.mean())), ratio * np.sqrt(variances.sum()) / len(gaps)
