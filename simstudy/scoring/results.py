"""Everything that is derived from a folder's fits."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import TypeVar

import pandas as pd

from simstudy.errors import InputError, unknown
from simstudy.files import write_atomically
from simstudy.scoring.cells import replicates_of
from simstudy.scoring.columns import BUILT_IN_MEASURES, GROUP, SCORES, Parameters
from simstudy.scoring.diagnostics import numeric_diagnostics, summarised
from simstudy.scoring.measuring import SAVED_MEASURES, UsersMeasures, measures_of
from simstudy.scoring.scores import bands_of, estimates_of, scores_of
from simstudy.scoring.summary import summarise
from simstudy.simulation.record import Truth
from simstudy.store.folder import STUDY_FILE, read_study
from simstudy.store.parts import PartsMoved, Store, has_columns
from simstudy.store.truths import truth_of
from simstudy.study import plan
from simstudy.study.keys import CELL, KEY
from simstudy.study.spec import Study

T = TypeVar("T")
_ATTEMPTS = 5
_SAVED = "scores", "summary", "curves", "diagnostics"
_SCORE_COLUMNS = [*CELL, "estimator", "replicate", "estimand", *SCORES]
_CURVE_COLUMNS = [*GROUP, "at", "truth", "mean", "low", "high", "coverage", "point"]
_ESTIMATE_COLUMNS = [*KEY, "estimand", "status", "point", "at", "estimate", "se", "low", "high", "truth"]


@dataclass(frozen=True, repr=False)
class Results:
    """The tables of a study. docs/results.md describes their columns."""

    folder: Path
    study: Study
    truths: dict[str, Truth]
    counts: dict[str, int]  # of fits, by status
    versions: dict[str, list[str]]  # of each package that the fits ran under
    scores: pd.DataFrame
    summary: pd.DataFrame
    curves: pd.DataFrame
    diagnostics: pd.DataFrame
    fit_diagnostics: pd.DataFrame
    warnings: pd.DataFrame
    failures: pd.DataFrame

    def __repr__(self) -> str:
        return f"<Results of {self.study.name} in {self.folder}: {self.counts}>"

    @property
    def criteria(self) -> pd.DataFrame:
        """Each fit's WAIC and LPML."""
        own = (
            self.fit_diagnostics.reindex(columns=[*KEY, "waic", "lpml"])
            .dropna(subset=["waic", "lpml"], how="all")
            .reset_index(drop=True)
        )
        return Parameters(self.study).added_to(own)

    def estimates(self, *estimands: str) -> pd.DataFrame:
        """A row for each fit and point of these estimands, or of all: its estimate, SE and limits, and the truth."""
        return _retried(lambda: pd.concat(self.estimates_by_cell(estimands), ignore_index=True))

    def estimates_by_cell(self, estimands: Sequence[str]) -> Iterator[pd.DataFrame]:
        """The same in pieces, which have the same columns. The first is empty."""
        for label in (label for label in estimands if label not in self.study.estimands):
            raise unknown("estimand in this study,", label, self.study.estimands)
        labels = list(dict.fromkeys(estimands or self.study.estimands))
        store, parameters = Store(self.folder, repair=False), Parameters(self.study)
        places = _places(self.truths, labels)
        kinds = {**_kinds(self.study), "status": plan.STATUS, **places}
        columns = [*_ESTIMATE_COLUMNS, *places]
        yield parameters.added_to(_joined([], columns, kinds))
        for each in replicates_of(store, self.study, plan.ledger(self.study, store), self.truths, labels):
            yield parameters.added_to(_joined([estimates_of(each)], columns, kinds))

    def save(self) -> None:
        for name in _SAVED:
            table = getattr(self, name)
            text = dict.fromkeys(table.select_dtypes("category"), "str")
            write_atomically(self.folder / f"{name}.parquet", table.astype(text).to_parquet(index=False))


def require_own_tables(folder: Path) -> None:
    """Refuse a folder in which a file has the name of a derived table, and is none."""
    for path in (folder / f"{name}.parquet" for name in _SAVED):
        if path.exists() and not ((folder / STUDY_FILE).exists() and has_columns(path, [*CELL, "estimator"])):
            raise InputError(
                f"{path} is not a table of this study, which would replace it; move it, or choose another folder"
            )
    if (path := folder / SAVED_MEASURES).exists() and not (folder / STUDY_FILE).exists():
        raise InputError(f"{path} is not this study's, which would replace it; move it, or choose another folder")


def load(folder: str | PathLike[str]) -> Results:
    """What `run` returned for a results folder. It fits nothing, writes nothing, and runs none of the user's files."""
    return derive(Path(folder), read_study(Path(folder)), read_only=True)


def derive(folder: Path, study: Study, *, read_only: bool = False, store: Store | None = None) -> Results:
    """Score those of the folder's fits that belong to the study. With `read_only`, no file is written or run."""
    truths = {label: truth_of(study, label, folder) for label in study.scenarios}
    users = UsersMeasures(study, folder, run_files=not read_only)
    results = _retried(lambda: _derive(store or Store(folder, repair=not read_only), folder, study, truths, users))
    users.save()
    return results


def _retried(read: Callable[[], T]) -> T:
    for _ in range(_ATTEMPTS - 1):
        try:
            return read()
        except PartsMoved:
            continue
    return read()


def _derive(store: Store, folder: Path, study: Study, truths: dict[str, Truth], users: UsersMeasures) -> Results:
    fits, kinds = plan.ledger(study, store), _kinds(study)
    scores, curves, measures = [], [], list[dict]()
    for each in replicates_of(store, study, fits, truths, list(study.estimands)):
        scores.append(scores_of(each))
        measures += measures_of(each, study.versus, users)
        if len(each.truth.values) > 1 and not each.entry.part_of:
            curves.append(bands_of(each))
    made = fits[fits["current"]]
    notes = store.read(made["row"], ["diagnostics", "dropped", "warnings"])
    fits["dropped"] = pd.Series(notes["dropped"].to_numpy(), made.index)
    warned = pd.Series(notes["warnings"].to_pandas().array, made.index).explode().dropna()
    fits["warned"] = fits.index.isin(warned.index)
    keys, diagnostics = made[KEY].reset_index(drop=True), numeric_diagnostics(notes["diagnostics"].to_pylist())
    all_scores, places = _joined(scores, _SCORE_COLUMNS, kinds), _places(truths, study.estimands)
    measured = [name + end for name in [*BUILT_IN_MEASURES, *study.measures] for end in ("", "_mcse")]
    summary = summarise(study, truths, all_scores, fits).astype(kinds)
    tables = (
        all_scores,
        summary.merge(_joined([pd.DataFrame(measures)], [*GROUP, *measured], kinds), how="left", on=GROUP),
        _joined(curves, [*_CURVE_COLUMNS, *places], kinds | places),
        summarised(keys, diagnostics, study.level),
        keys.join(diagnostics.rename(columns={name: f"diagnostic_{name}" for name in KEY}))[
            diagnostics.notna().any(axis=1)
        ].reset_index(drop=True),
        fits.loc[warned.index, KEY].assign(message=warned.astype("str").array).reset_index(drop=True),
        store.read(plan.failed_rows(study, fits), [*KEY, "message", "traceback"]).to_pandas(),
    )
    return Results(
        folder, study, truths, plan.tally(fits), _versions(store, made), *map(Parameters(study).added_to, tables)
    )


def _versions(store: Store, fits: pd.DataFrame) -> dict[str, list[str]]:
    names = store.index["provenance"].iloc[fits["row"].astype(int)].dropna().unique()
    found = sorted({each for name in names for each in store.provenance[name].packages.items()})
    return {package: [version for _, version in own] for package, own in groupby(found, lambda each: each[0])}


def _kinds(study: Study) -> dict[str, object]:
    """The keys' types. Labels are in the study's order."""
    labels = {name: pd.CategoricalDtype(list(study.entries(name))) for name in ("scenario", "estimator", "estimand")}
    return {**labels, "n_healthy": int, "n_diseased": int}


def _places(truths: dict[str, Truth], estimands: Collection[str]) -> dict[str, object]:
    """The columns that say at which covariates a value lies, where `at` does not, with their types."""
    kinds: dict[str, object] = {}
    for truth in truths.values():
        for own in (truth.estimands[label] for label in estimands if label in truth.estimands):
            for name, column in own.other_places.items():
                kinds[name] = "str" if isinstance(column[0], str) or kinds.get(name) == "str" else float
    return kinds


def _joined(tables: list[pd.DataFrame], columns: list[str], kinds: dict[str, object]) -> pd.DataFrame:
    tables = [table for table in tables if len(table)] or [pd.DataFrame(columns=columns, dtype=float)]
    kinds = {**kinds, "replicate": int, "point": int}
    table = pd.concat(tables, ignore_index=True).reindex(columns=columns)
    return table.astype({name: kind for name, kind in kinds.items() if name in columns})
