"""The data files of Stata, SPSS, SAS and R. Labelled numbers stay numbers, with their labels in the frame's attrs."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simstudy.data.columns import MOST_ROWS, folded
from simstudy.data.labels import VALUE_LABELS

_READERS = {".dta": "read_dta", ".sav": "read_sav", ".zsav": "read_sav", ".por": "read_por"}
_READERS |= {".sas7bdat": "read_sas7bdat", ".xpt": "read_xport"}
OF_READSTAT, OF_R = tuple(_READERS), (".rds", ".rda", ".rdata")


def read_readstat(path: Path, columns: Sequence[str], encoding: str | None) -> pd.DataFrame:
    """Declared missing codes become NaN. It stops one row past the limit."""
    import pyreadstat

    read, wanted = getattr(pyreadstat, _READERS[path.suffix.lower()]), set(map(folded, columns))
    options = {"encoding": encoding} if encoding else {}
    names = read(path, metadataonly=True, **options)[1].column_names
    used = [name for name in names if folded(name) in wanted]
    frame, about = read(path, usecols=used if len(used) >= len(wanted) else None, row_limit=MOST_ROWS + 1, **options)
    frame.attrs[VALUE_LABELS] = about.variable_value_labels
    return frame


class _Labelled(np.ndarray):
    labels: dict[Any, str]


def read_r(path: Path, encoding: str | None) -> dict[str, pd.DataFrame]:
    """The data frames in it, by name."""
    import rdata
    from rdata.conversion import DEFAULT_CLASS_MAP

    def data_frame(columns: Any, attributes: Mapping[str, Any]) -> pd.DataFrame:
        plain = {str(name): each for name, each in columns.items() if np.ndim(each) == 1}
        frame = pd.DataFrame(
            {name: each.view(np.ndarray) if isinstance(each, _Labelled) else each for name, each in plain.items()}
        )
        frame.attrs[VALUE_LABELS] = {name: each.labels for name, each in plain.items() if isinstance(each, _Labelled)}
        return frame

    classes: Any = {**DEFAULT_CLASS_MAP, "data.frame": data_frame, "haven_labelled": _labelled}
    classes |= {"Date": _dates("D"), "POSIXct": _dates("s")}
    with warnings.catch_warnings(action="ignore"):  # of classes, such as a tibble's, that add nothing to their values
        read = rdata.read_rds if path.suffix.lower() == ".rds" else rdata.read_rda
        found = read(path, constructor_dict=classes, default_encoding=encoding or "utf-8")
    objects = found if isinstance(found, dict) else {path.stem: found}
    return {str(name): each for name, each in objects.items() if isinstance(each, pd.DataFrame)}


def _labelled(values: Any, attributes: Mapping[str, Any]) -> Any:
    """haven's, with any missing codes that SPSS declared."""
    if np.asarray(values).dtype.kind not in "fi":
        return values
    numbers, (low, high) = _numbers(values), attributes.get("na_range", (np.nan, np.nan))
    declared = np.isin(numbers, attributes.get("na_values", [])) | ((numbers >= low) & (numbers <= high))
    column, labels = np.where(declared, np.nan, numbers).view(_Labelled), attributes.get("labels")
    column.labels = {} if labels is None else {float(code): str(name) for name, code in labels.to_series().items()}
    return column


def _numbers(values: Any) -> np.ndarray:
    return np.ma.filled(np.ma.asarray(values, float), np.nan)


def _dates(unit: Any) -> Any:
    return lambda values, _: pd.to_datetime(_numbers(values), unit=unit, errors="coerce")
