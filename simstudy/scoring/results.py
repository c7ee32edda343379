"""Everything that is derived from a folder's fits. They are read one scenario and size at a time."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simstudy.core.grids import FPF
from simstudy.core.samples import Array
from simstudy.files import write_atomically
from simstudy.scoring import scores as scoring
from simstudy.scoring.summary import summarise
from simstudy.simulation.record import Truth
from simstudy.store.parts import PartsMoved, Store
from simstudy.store.truths import truth_of
from simstudy.study.plan import ledger, tally
from simstudy.study.spec import CELL, KEY, Study

_ATTEMPTS = 5
_SCORE_COLUMNS = [*CELL, "estimator", "replicate", "estimand", *scoring.SCORES]
_CURVE_COLUMNS = [*CELL, "estimator", "estimand", "at", "truth", "mean", "low", "high", "coverage"]


@dataclass(frozen=True, repr=False)
class Results:
    """The tables of a study. docs/results.md describes their columns."""

    folder: Path
    study: Study
    truths: dict[str, Truth]
    counts: dict[str, int]  # of fits, by status
    scores: pd.DataFrame
    summary: pd.DataFrame
    curves: pd.DataFrame
    criteria: pd.DataFrame
    failures: pd.DataFrame

    def __repr__(self) -> str:
        return f"<Results of {self.study.name} in {self.folder}: {self.counts}>"

    def save(self) -> None:
        for name in "scores", "summary", "curves":
            table = getattr(self, name)
            text = dict.fromkeys(table.select_dtypes("category"), "str")
            write_atomically(self.folder / f"{name}.parquet", table.astype(text).to_parquet(index=False))


def derive(folder: Path, study: Study) -> Results:
    """Score those of the folder's fits that belong to the study."""
    truths = {label: truth_of(study, label, folder) for label in study.scenarios}
    for _ in range(_ATTEMPTS - 1):
        try:
            return _derive(folder, study, truths)
        except PartsMoved:
            continue
    return _derive(folder, study, truths)


def _derive(folder: Path, study: Study, truths: dict[str, Truth]) -> Results:
    store = Store(folder)
    fits = ledger(study, store.index)
    pairs = [(label, name) for label, truth in truths.items() for name in scoring.true_values(truth)]
    kinds = {
        "scenario": fits["scenario"].dtype,
        "estimator": fits["estimator"].dtype,
        "estimand": pd.CategoricalDtype(list(dict.fromkeys(name for _, name in pairs))),
    }
    scores, curves, criteria = [], [], []
    for (label, *_), cell in fits[fits["status"] == "ok"].groupby(CELL, observed=True, sort=False):
        table, keys = store.read(cell, [*scoring.COLUMNS, "diagnostics"]), cell[KEY].reset_index(drop=True)
        for estimand, values in scoring.estimates(table, truths[label]):
            named = keys.assign(estimand=pd.Categorical([estimand], dtype=kinds["estimand"]).repeat(len(keys)))
            scores.append(named.assign(**scoring.score(estimand, values, truths[label])).dropna(subset="ermse"))
            if estimand == "aroc" or estimand.startswith("threshold"):
                curves += _bands(named, estimand, values, truths[label])
        criteria.append(keys.join(_criteria(table["diagnostics"].to_pylist())).dropna())

    def joined(tables: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
        table = pd.concat(tables, ignore_index=True)[columns] if tables else pd.DataFrame(columns=columns, dtype=float)
        return table.astype({name: kind for name, kind in kinds.items() if name in columns})

    all_scores, failed = joined(scores, _SCORE_COLUMNS), fits[fits["status"] == "failed"]
    estimands = joined([pd.DataFrame(pairs, columns=["scenario", "estimand"])], ["scenario", "estimand"])
    return Results(
        folder,
        study,
        truths,
        tally(fits),
        all_scores,
        summarise(all_scores, fits, estimands),
        joined(curves, _CURVE_COLUMNS),
        joined(criteria, [*KEY, "waic", "lpml"]),
        store.read(failed, [*KEY, "message", "traceback"]).to_pandas(),
    )


def _bands(keys: pd.DataFrame, estimand: str, values: Array, truth: Truth) -> list[pd.DataFrame]:
    """Each estimator's mean curve, 95% simulation band and pointwise coverage."""
    at = FPF if estimand == "aroc" else next(iter(truth.threshold_grid.values()))
    covered, bands = scoring.covered(estimand, values, truth), []
    for rows in keys.groupby("estimator", observed=True).indices.values():
        if len(rows := rows[~np.isnan(values[0, rows, 0])]):
            low, high = np.quantile(values[0, rows], [0.025, 0.975], axis=0)
            coverage = pd.DataFrame(covered[rows]).mean().to_numpy()
            band = {"at": at, "truth": truth.values[estimand], "mean": values[0, rows].mean(axis=0)}
            bands.append(pd.DataFrame({**keys.iloc[rows[0]], **band, "low": low, "high": high, "coverage": coverage}))
    return bands


def _criteria(diagnostics: list[str]) -> pd.DataFrame:
    found: list[Any] = [json.loads(text) if "waic" in text else {} for text in diagnostics]
    return pd.DataFrame(
        {name: pd.to_numeric([each.get(name) for each in found], "coerce") for name in ("waic", "lpml")}
    )
