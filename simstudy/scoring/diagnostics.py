"""What the estimators said of their own fits."""

import json
from collections.abc import Iterable

import numpy as np
import pandas as pd

from simstudy.study.keys import CELL

_P_VALUE = "p_value"  # a diagnostic whose name ends so is a test's


def numeric_diagnostics(stored: Iterable[str | None]) -> pd.DataFrame:
    """A row for each fit's JSON, and a column for each diagnostic that is one number or truth value."""
    rows: list[dict] = [json.loads(text) if text else {} for text in stored]
    numbers = [{name: value for name, value in row.items() if isinstance(value, int | float)} for row in rows]
    return pd.DataFrame(numbers, range(len(rows)), dtype=float)


def summarised(keys: pd.DataFrame, diagnostics: pd.DataFrame, level: float) -> pd.DataFrame:
    """A row for each scenario, size, estimator and diagnostic. A p-value rejects if it is at most 1 - level."""
    values = diagnostics.rename_axis(columns="diagnostic").stack().dropna().rename("value").reset_index(level=1)
    values = values.join(keys[[*CELL, "estimator"]])
    is_test = values["diagnostic"].astype(str).str.endswith(_P_VALUE)
    values["rejects"] = (values["value"] <= round(1 - level, 12)).astype(float).where(is_test)
    table = values.groupby([*CELL, "estimator", "diagnostic"], observed=True).agg(
        mean=("value", "mean"),
        mean_mcse=("value", "sem"),
        median=("value", "median"),
        rejection=("rejects", "mean"),
        n=("value", "size"),
    )
    table.insert(4, "rejection_mcse", np.sqrt(table["rejection"] * (1 - table["rejection"]) / table["n"]))
    return table.reset_index()
