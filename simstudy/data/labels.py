"""Value labels, which SPSS, Stata and R's haven attach to a column's codes."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import pandas as pd

from simstudy.data.columns import folded
from simstudy.errors import InputError

VALUE_LABELS = "value_labels"  # in a frame's attrs: {column: {code: label}}
Labels = Mapping[Any, str]


def in_use(column: pd.Series, labels: Labels) -> dict[Any, str]:
    """Those of the codes that occur. Two codes with one label stay apart."""
    present = set(column.unique()) if labels else set()
    own = {code: str(label) for code, label in labels.items() if code in present}
    counts = Counter(map(folded, own.values()))
    return {code: f"{label} ({_shown(code)})" if counts[folded(label)] > 1 else label for code, label in own.items()}


def names_every_value(column: pd.Series, labels: Labels) -> bool:
    return bool(labels) and bool(column.isin(list(labels)).all())


def by_label(column: pd.Series, labels: Labels) -> pd.Series:
    """With its codes, as numbers or as text, replaced by their labels."""
    known = {key: label for code, label in labels.items() for key in (code, _shown(code))}
    return column.astype(object).map(lambda cell: known.get(cell, cell)) if labels else column


def healthy_code(column: pd.Series, labels: Labels, healthy: Any) -> Any:
    """`healthy` may be a code or a label."""
    codes = [code for code, label in labels.items() if healthy is not None and folded(label) == folded(healthy)]
    if codes and any(_shown(code) == str(healthy) for code in labels.keys() - codes):
        raise InputError(f"in column {column.name!r}, {healthy!r} is both a code and the label of another; relabel it")
    return codes[0] if codes else healthy


def described(labels: Labels) -> str:
    return ", ".join(f"{_shown(code)} = {label}" for code, label in sorted(labels.items()))


def _shown(code: Any) -> str:
    return f"{code:.15g}" if isinstance(code, float) else str(code)
