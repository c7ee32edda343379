"""Columns as people type them, turned into numbers, labels and a status. Errors name the column and the row."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from datetime import date, time, timedelta
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from simstudy.core.samples import Array, Indices
from simstudy.errors import InputError, unknown

MOST_ROWS = 2_000_000
_MISSING = {"", ".", "na", "n/a", "nan", "null", "#n/a", "<na>"}
_GROUPING = {".": ", '\u2019", ",": ". '\u2019"}  # the marks between thousands that go with each decimal mark
_LARGEST = 1e100
_CENSORING = "^(?:<=?|>=?|[\u2264\u2265]) ?"


def folded(text: Any) -> str:
    """Without the differences of letter case and spacing that people do not mean."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).strip("\ufeff\u200b").casefold().split())


def find_column(frame: pd.DataFrame, name: str) -> pd.Series:
    return frame.iloc[:, place_of(frame, name)].rename(name)


def place_of(frame: pd.DataFrame, name: str) -> int:
    """Of the column of that name, or else the one that differs only in case and spacing."""
    exact = [k for k, column in enumerate(frame.columns) if str(column).strip() == name]
    places = exact or [k for k, column in enumerate(frame.columns) if folded(column) == folded(name)]
    if not places:
        raise unknown("column", name, frame.columns)
    if places[1:]:
        raise InputError(f"{len(places)} columns are named {name!r}; rename all but one")
    return places[0]


def _holds_numbers(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)


def _typed(column: pd.Series) -> Any:
    """Which cells of a column of text are numbers already, as a workbook's may be."""
    if column.dtype != object or pd.api.types.infer_dtype(column) == "string":
        return np.zeros(len(column), bool)
    return np.array([isinstance(cell, Real) and not isinstance(cell, bool) for cell in column.array], bool)


def _text(column: pd.Series) -> pd.Series:
    return column.astype(object).astype("str").str.replace("[\\s\u00a0\u202f]+", " ", regex=True).str.strip()


def is_missing(column: pd.Series) -> Any:
    if _holds_numbers(column):
        return column.array.isna()
    codes, labels = _labels(column)
    return np.array([*(label.lower() in _MISSING for label in labels), True])[codes]


def refuse(column: pd.Series, bad: Any, problem: str) -> None:
    """Raise for the first bad row, if there is one."""
    if len(rows := np.flatnonzero(bad)):
        others = f" ({len(rows) - 1:,} more rows too)" if len(rows) > 1 else ""
        value = str(column.iloc[rows[0]])[:60]
        raise InputError(f"column {column.name!r}, row {column.index[rows[0]]}: {value!r} {problem}{others}")


def _digits(column: pd.Series) -> pd.Series:
    """Its text, without any < or >. A cell that is a number already shows no decimal mark."""
    text = _text(column).str.replace("\u2212", "-").str.replace(_CENSORING, "", regex=True)
    return text.mask(_typed(column), "0")


def _readable(column: pd.Series) -> dict[str, pd.Series]:
    """Which cells are numbers under each decimal mark."""
    text = _digits(column)

    def pattern(mark: str) -> str:
        whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{_GROUPING[mark]}][0-9]{{3}})+)"
        return rf"(?i)[+-]?(?:(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity)"

    return {mark: text.str.fullmatch(pattern(mark)) for mark in _GROUPING}


def looks_numeric(column: pd.Series) -> bool:
    """Whether it is meant as numbers, though it may hold a stray word. Otherwise it is a factor."""
    is_dated = column.dtype == object and pd.api.types.infer_dtype(column) != "string"
    if column.dtype.kind in "mM" or (
        is_dated and any(isinstance(each, date | time | timedelta) for each in column.array)
    ):
        raise InputError(f"column {column.name!r} holds dates or times; turn it into a number, such as years")
    if _holds_numbers(column):
        return True
    point, comma = _readable(column).values()
    is_number = (point | comma).to_numpy()
    is_plain = is_number & ~_text(column).str.contains(_CENSORING).to_numpy()  # "<50" and ">=50" are two levels
    if isinstance(column.dtype, pd.CategoricalDtype):  # as pandas reads a number that has a label or two
        return column[is_plain].nunique() > 10 and not is_number.all()
    return bool((is_number.mean() >= 0.5 and is_plain.any()) or column[is_plain].nunique() > 10)


def usual_mark(columns: Iterable[pd.Series], separator: str | None) -> str | None:
    """The decimal mark of a file's numeric columns, if their cells or its separator show it."""
    marks, any_comma = set(), False
    for column in (column for column in columns if not _holds_numbers(column)):
        point, comma = _readable(column).values()
        marks |= {mark for mark, only in [(".", point & ~comma), (",", comma & ~point)] if only.any()}
        any_comma |= bool(_digits(column).str.contains(",").any())
    if not marks and not any_comma and separator != ";":
        return "."
    return marks.pop() if len(marks) == 1 else None


def numbers(column: pd.Series, decimal: str | None = None, usual: str | None = None) -> Array:
    """Finite numbers. A censored cell, such as <4, gives its limit.

    The decimal mark is `decimal`, or the one that the cells show, or else the one `usual` in the file.
    """
    if _holds_numbers(column):
        values = column.to_numpy(float)
    else:
        readable, text = _readable(column), _digits(column)
        point, comma = readable.values()
        refuse(column, ~point & ~comma, "is not a number; correct it, or leave it empty to drop the row")
        shown = None if (point & comma).all() else "," if comma.sum() > point.sum() else "."
        if not (mark := decimal or shown or usual):
            refuse(
                column, text.str.contains("[.,]"), "may have a decimal or a thousands mark; say which with --decimal"
            )
            mark = "."
        refuse(column, ~readable[mark], f"does not have the decimal mark {mark!r}")
        plain = text.str.replace(f"[{_GROUPING[mark]}]", "", regex=True).str.replace(mark, ".")
        values = np.where(_typed(column), column.to_numpy(object), plain.to_numpy(object)).astype(float)
    refuse(column, ~np.isfinite(values), "is infinite")
    refuse(column, np.abs(values) > _LARGEST, "is too large to be a measurement")
    return values


def censoring(column: pd.Series) -> Any:
    """For each cell: "<", "<=", ">", ">=" or ""."""
    if _holds_numbers(column):
        return np.full(len(column), "")
    text = _text(column).str.replace("\u2264", "<=").str.replace("\u2265", ">=")
    return np.select([text.str.startswith(sign) for sign in ("<=", ">=", "<", ">")], ["<=", ">=", "<", ">"], "")


def _label_key(label: Any) -> str:
    """What tells labels apart: not case, spacing, or the .0 that a spreadsheet adds."""
    return re.sub(r"^([+-]?[0-9]+)[.,]0$", r"\1", folded(label))


def _labels(column: pd.Series) -> tuple[Indices, list[str]]:
    """Each row's place in a list of the labels as they are spelt."""
    codes, distinct = pd.factorize(column)
    return codes, [" ".join(str(label).split()) for label in distinct.tolist()]


def levels(column: pd.Series) -> dict[str, Any]:
    """Each label's key and its level, in order: whole numbers if all are, or else the commonest spellings."""
    (codes, labels), found = _labels(column), dict[str, str]()
    for code in np.argsort(-np.bincount(codes), kind="stable"):
        label, key = labels[code], _label_key(labels[code])
        usual = found.setdefault(key, label if folded(label) == key else key)
        if label != usual and len(key) <= 2 and key.isalpha():  # as in the genotypes AA, Aa and aa
            refuse(column, codes == code, f"differs from {usual!r} only in case; spell them alike, or rename one")
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,14}", key) for key in found):
        return {key: int(key) for key in sorted(found, key=int)}
    return dict(sorted(found.items()))


def as_levels(column: pd.Series, known: Mapping[str, Any]) -> Any:
    """Each row's level, among those that `levels` found."""
    codes, labels = _labels(column)
    keys = [_label_key(label) for label in labels]
    refuse(column, np.array([key not in known for key in keys], bool)[codes], "is not a level in the data")
    return np.array([known[key] for key in keys])[codes]


def _status_key(label: Any) -> str:
    key = re.sub(r"^([0-9])[.,]0+$", r"\1", _label_key(label))
    return {"false": "0", "true": "1"}.get(key, key)


def diseased_rows(column: pd.Series, healthy: Any) -> Any:
    """Whether each row is diseased. Only 0/1 and false/true need no `healthy` label."""
    codes, labels = _labels(column)
    keys, first, of_label = np.unique([*map(_status_key, labels)], return_index=True, return_inverse=True)
    status, found = of_label[codes], ", ".join(repr(labels[k]) for k in first[:5])
    if len(keys) > 2:
        refuse(column, ~np.isin(status, np.bincount(status).argsort()[-2:]), f"is a third status; found {found}")
    if len(keys) < 2:
        raise InputError(f"column {column.name!r} holds only {found}, but both healthy and diseased rows are needed")
    if healthy is None and keys.tolist() != ["0", "1"]:
        raise InputError(f"column {column.name!r} holds {found}; say which is healthy with --healthy (healthy=...)")
    if (key := _status_key(0 if healthy is None else healthy)) not in keys:
        raise InputError(f"column {column.name!r} holds {found}, and not the healthy label {healthy!r}")
    return (keys != key)[status]
