"""Everything that is derived from a folder's fits."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from simstudy.errors import InputError, require_known
from simstudy.files import STUDY_FILE, replaced_file
from simstudy.scoring.assembling import Assembler
from simstudy.scoring.cells import replicates_of
from simstudy.scoring.columns import BUILT_IN_MEASURES, COUNTS, GROUP, SCORES
from simstudy.scoring.diagnostics import notes_of, summarised
from simstudy.scoring.measuring import SAVED_MEASURES, UsersMeasures
from simstudy.scoring.scores import Scores, estimates_of
from simstudy.scoring.shares import Share, scored
from simstudy.scoring.summary import MEANS, counts_of
from simstudy.simulation.record import Truth
from simstudy.store.folder import read_study
from simstudy.store.parts import PartsMoved, Store, has_columns
from simstudy.store.truths import truth_of
from simstudy.study import plan
from simstudy.study.keys import CELL, KEY
from simstudy.study.spec import Study

T = TypeVar("T")
_ATTEMPTS = 5
_SAVED = "scores", "summary", "curves", "diagnostics"
_SCORE_COLUMNS = [*CELL, "estimator", "replicate", "estimand", *SCORES]
_CURVE_COLUMNS = [*GROUP, "at", "truth", "mean", "low", "high", "coverage", "point", "along"]
_FAILURE_COLUMNS = [*KEY, "message", "traceback"]
_ESTIMATE_COLUMNS = [*KEY, "estimand", "status", "point", "at", "estimate", "se", "low", "high", "truth"]


@dataclass(frozen=True, repr=False)
class Results:
    """The tables of a study. docs/results.md describes their columns."""

    folder: Path
    study: Study
    truths: dict[str, Truth]
    counts: dict[str, int]  # of fits, by status
    versions: dict[str, list[str]]  # of each package that the fits ran under
    cells: list[Scores]  # what `scores` is made from, when it is asked for
    summary: pd.DataFrame
    curves: pd.DataFrame
    diagnostics: pd.DataFrame
    fit_diagnostics: pd.DataFrame
    warnings: pd.DataFrame
    failures: pd.DataFrame

    def __repr__(self) -> str:
        return f"<Results of {self.study.name} in {self.folder}: {self.counts}>"

    @cached_property
    def assembler(self) -> Assembler:
        return Assembler(self.study, self.truths)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each fit and estimand."""
        return pd.concat(self.scores_in_parts(self.cells, self.study.replicates), ignore_index=True)

    def scores_in_parts(self, cells: Sequence[Scores], replicates: int) -> Iterator[pd.DataFrame]:
        """Those of some cells' first replicates, in parts that have the same columns."""
        return self.assembler.in_parts((piece for each in cells for piece in each.pieces(replicates)), _SCORE_COLUMNS)

    @property
    def criteria(self) -> pd.DataFrame:
        """Each fit's WAIC and LPML."""
        own = self.fit_diagnostics.reindex(columns=[*KEY, "waic", "lpml"]).dropna(subset=["waic", "lpml"], how="all")
        return self.assembler.finished(own.reset_index(drop=True))

    def estimates(self, *estimands: str, replicates: int | None = None) -> pd.DataFrame:
        """A row for each fit and point of these estimands, or of all: its estimate, SE and limits, and the truth.

        With `replicates`, of just the first so many.
        """
        return _retried(lambda: pd.concat(self.estimates_by_cell(estimands, replicates), ignore_index=True))

    def estimates_by_cell(self, estimands: Sequence[str], replicates: int | None = None) -> Iterator[pd.DataFrame]:
        """The same in parts, which have the same columns. The first is empty."""
        require_known("estimand in this study,", estimands, self.study.estimands)
        labels, store = list(dict.fromkeys(estimands or self.study.estimands)), Store(self.folder, repair=False)
        if replicates is not None and replicates < 1:
            raise InputError(f"replicates cannot be {replicates}: give 1 or more")
        study = self.study.model_copy(update={"replicates": min(self.study.replicates, replicates or plan.MOST_FITS)})
        cells = replicates_of(store, study, plan.ledger(study, store), self.truths, labels)
        pieces, places = (piece for each in cells for piece in estimates_of(each)), self.assembler.places(labels)
        return self.assembler.in_parts(pieces, [*_ESTIMATE_COLUMNS, *places], places)

    def save(self) -> None:
        for name in _SAVED:
            is_long = name == "scores"
            parts = self.scores_in_parts(self.cells, self.study.replicates) if is_long else [getattr(self, name)]
            tables = map(_as_arrow, parts)
            first = next(tables)
            with replaced_file(self.folder / f"{name}.parquet") as file, pq.ParquetWriter(file, first.schema) as writer:
                for table in chain([first], tables):
                    writer.write_table(table)


def _as_arrow(table: pd.DataFrame) -> pa.Table:
    text = dict.fromkeys(table.select_dtypes("category"), "str")
    return pa.Table.from_pandas(table.astype(text), preserve_index=False)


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


def derive(
    folder: Path, study: Study, *, read_only: bool = False, store: Store | None = None, each: Callable[..., Any] = map
) -> Results:
    """Score those of the folder's fits that belong to the study. With `read_only`, no file is written or run.

    `each` may map over several processes.
    """
    truths = {label: truth_of(study, label, folder) for label in study.scenarios}
    users = UsersMeasures(study, folder, run_files=not read_only)

    def read() -> Results:
        own = store or Store(folder, repair=not read_only)
        return _derive(folder, Share(study, own, plan.ledger(study, own), truths, users), each)

    results = _retried(read)
    users.save()
    return results


def _retried(read: Callable[[], T]) -> T:
    for _ in range(_ATTEMPTS - 1):
        try:
            return read()
        except PartsMoved:
            continue
    return read()


def _derive(folder: Path, whole: Share, each: Callable[..., Any]) -> Results:
    study, store, fits, truths = whole.study, whole.store, whole.fits, whole.truths
    found, assembler = scored(whole, each), Assembler(study, truths)
    means, bands = [row for one in found for row in one.means], [band for one in found for band in one.bands]
    notes = notes_of(store, fits)
    counts = counts_of(study, truths, fits.assign(dropped=notes.dropped, warned=fits.index.isin(notes.warnings.index)))
    measured = [name + end for name in [*BUILT_IN_MEASURES, *study.measures] for end in ("", "_mcse")]
    kinds = {name: assembler.kinds[name] for name in GROUP}
    values = pd.DataFrame(means, columns=[*GROUP, *MEANS, *measured]).astype(dict.fromkeys(MEANS + measured, float))
    summary = counts.astype(kinds).merge(values.astype(kinds), how="left", on=GROUP).fillna({"n": 0, "n_intervals": 0})
    places, diagnostics = assembler.places(study.estimands), notes.diagnostics
    named = diagnostics.rename(columns={name: f"diagnostic_{name}" for name in KEY})
    return Results(
        folder,
        study,
        truths,
        counts=plan.tally(fits),
        versions=_versions(store, fits.loc[fits["current"], "row"]),
        cells=[one.scores for one in found],
        summary=assembler.finished(summary[[*GROUP, *MEANS, *COUNTS[2:], *measured]], {"n": int, "n_intervals": int}),
        curves=assembler.whole(bands, [*_CURVE_COLUMNS, *places], places | {"along": "str"}),
        diagnostics=assembler.finished(summarised(fits.loc[diagnostics.index, KEY], diagnostics, study.level)),
        fit_diagnostics=assembler.finished(fits.loc[diagnostics.index, KEY].join(named).reset_index(drop=True)),
        warnings=assembler.finished(
            fits.loc[notes.warnings.index, KEY].assign(message=notes.warnings.array).reset_index(drop=True)
        ),
        failures=assembler.finished(store.read(plan.failed_rows(study, fits), _FAILURE_COLUMNS).to_pandas()),
    )


def _versions(store: Store, rows: pd.Series) -> dict[str, list[str]]:
    names = store.index["provenance"].array.take(rows.to_numpy(int)).dropna().unique()
    found = sorted({each for name in names for each in store.provenance[name].packages.items()})
    return {package: [version for _, version in own] for package, own in groupby(found, lambda each: each[0])}
