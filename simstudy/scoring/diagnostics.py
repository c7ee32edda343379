"""What the estimators said of their own fits."""

import json
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from simstudy.store.parts import Store
from simstudy.study.keys import CELL

_P_VALUE = "p_value"  # a diagnostic whose name ends so is a test's
_AT_ONCE = 2**15  # fits


class Notes(NamedTuple):
    """Each is indexed by the fits' places in the ledger, and has only the fits that have something to say."""

    dropped: pd.Series
    warnings: pd.Series  # a fit may have several
    diagnostics: pd.DataFrame


def notes_of(store: Store, fits: pd.DataFrame) -> Notes:
    """`fits` is the ledger."""
    rows, parts = fits.loc[fits["current"], "row"].sort_values(), []
    for start in range(0, max(len(rows), 1), _AT_ONCE):
        own = rows.iloc[start : start + _AT_ONCE]
        table = store.read(own, ["diagnostics", "dropped", "warnings"])
        warnings = pd.Series(table["warnings"].to_pandas().array, own.index).explode().dropna().astype("str")
        diagnostics = numeric_diagnostics(table["diagnostics"].to_pylist()).set_axis(own.index).dropna(how="all")
        parts.append(Notes(pd.Series(table["dropped"].to_numpy(), own.index, float), warnings, diagnostics))
    notes = Notes(*(pd.concat(each).sort_index(kind="stable") for each in zip(*parts, strict=True)))
    return notes._replace(diagnostics=notes.diagnostics.sort_index(axis=1))


def numeric_diagnostics(stored: Iterable[str | None]) -> pd.DataFrame:
    """A row for each fit's JSON, and a column for each diagnostic that is one number or truth value."""
    rows: list[dict] = [json.loads(text) if text else {} for text in stored]
    numbers = [{name: value for name, value in row.items() if isinstance(value, int | float)} for row in rows]
    return pd.DataFrame(numbers, range(len(rows)), dtype=float)


def summarised(keys: pd.DataFrame, diagnostics: pd.DataFrame, level: float) -> pd.DataFrame:
    """A row for each scenario, size, estimator and diagnostic. A p-value rejects if it is at most 1 - level."""
    groups, tables = keys.groupby([*CELL, "estimator"], observed=True), []
    group, names = groups.ngroup(), groups.size().index.to_frame(index=False)
    for diagnostic, column in diagnostics.items():
        values = column.dropna()
        table = values.groupby(group).agg(mean="mean", mean_mcse="sem", median="median", n="size")
        is_test = str(diagnostic).endswith(_P_VALUE)
        rate = (values <= round(1 - level, 12)).groupby(group).mean() if is_test else np.nan
        table = table.assign(rejection=rate, rejection_mcse=np.sqrt(rate * (1 - rate) / table["n"]))
        tables.append(names.join(table, how="inner").assign(diagnostic=diagnostic))
    columns = [*CELL, "estimator", "diagnostic", "mean", "mean_mcse", "median", "rejection", "rejection_mcse", "n"]
    if not tables:
        return names[:0].reindex(columns=columns).astype({"diagnostic": "str", "n": int})
    return pd.concat(tables)[columns].sort_values(columns[:5], ignore_index=True)
