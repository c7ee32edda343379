"""Covariates that are whole rows of a user's table, for plasmode simulation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from simstudy.core.samples import Array
from simstudy.errors import InputError
from simstudy.simulation.laws import Law


class Table:
    """Each row is equally likely. Columns of text, categories or truth values are factors."""

    def __init__(self, frame: pd.DataFrame, names: Sequence[str]) -> None:
        for name in names:
            if not isinstance(name, str) or list(frame.columns).count(name) != 1:
                raise InputError(f"the table of covariates must have one column called {name!r}, named by text")
        if not len(frame):
            raise InputError("the table of covariates has no rows")
        self.columns = {name: _values(frame[name]) for name in names}
        self.factors = [
            name
            for name, values in self.columns.items()
            if values.dtype.kind != "f" or isinstance(frame[name].dtype, pd.CategoricalDtype)
        ]
        self.size = len(frame)

    def rows(self, shares: Array) -> dict[str, Any]:
        """The rows that uniform numbers choose."""
        chosen = (shares * self.size).astype(int).clip(max=self.size - 1)
        return {name: values[chosen] for name, values in self.columns.items()}

    def distinct(self, names: Sequence[str]) -> tuple[dict[str, Any], Array]:
        """The distinct rows of some columns, and each one's share."""
        groups = pd.DataFrame({name: self.columns[name] for name in names}).groupby(list(names)).ngroup()
        _, first, counts = np.unique(groups, return_index=True, return_counts=True)
        return {name: self.columns[name][first] for name in names}, counts / self.size


def _values(column: pd.Series) -> Any:
    numeric = pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)
    unusable = ~np.isfinite(column.to_numpy(float, na_value=np.nan)) if numeric else column.isna().to_numpy()
    if unusable.any():
        raise InputError(
            f"column {column.name!r} of the table of covariates is missing or infinite in {unusable.sum():,} rows,"
            f" the first at index {column.index[unusable.argmax()]}; drop or fill them"
        )
    values = column.to_numpy(float) if numeric else np.array(column.tolist())
    if values.dtype.kind not in "fiubU":
        raise InputError(f"column {column.name!r} of the table of covariates holds neither numbers nor text")
    return values


class Column(Law):
    """One column's own distribution."""

    discrete = True

    def __init__(self, values: Any) -> None:
        self._ordered = np.sort(values)

    def upper_quantile(self, share: Array) -> Any:
        size = len(self._ordered)
        return self._ordered[size - 1 - (share * size).astype(int).clip(max=size - 1)]

    def atoms(self) -> tuple[Any, Array]:
        values, counts = np.unique(self._ordered, return_counts=True)
        return values, counts / len(self._ordered)
