"""Tables as CSV, Markdown, LaTeX and plain text. Users' labels stay text in all of them."""

import math
import re
from dataclasses import dataclass
from typing import Any

import pandas as pd
from tabulate import tabulate

from simstudy.files import as_text_cell


def number(value: float, digits: int = 3) -> str:
    """With `digits` decimals, or more if the value would otherwise show as 0."""
    if pd.isna(value):
        return ""
    if 0 < abs(value) < 10**-digits / 2:
        return f"{value:.0e}"
    return f"{value:.{digits}f}"


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the other letters alone."""
    return text[:1].upper() + text[1:]


def p_text(p_value: float) -> str:
    return "<0.0001" if p_value < 1e-4 else f"{p_value:.2g}"


def with_mcse(value: float, mcse: float) -> str:
    return f"{number(value, 4)} ({number(mcse, 4)})" if pd.notna(mcse) else number(value, 4)


def with_limits(estimate: float, low: float, high: float) -> str:
    """To three decimals, or as many as show the interval's width."""
    digits = min(max(3, 1 - math.floor(math.log10(high - low))), 12) if high - low > 1e-9 else 3
    return f"{estimate:.{digits}f}" + ("" if pd.isna(low) else f" ({low:.{digits}f}, {high:.{digits}f})")


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    caption: str
    shown: pd.DataFrame  # as people read it
    values: pd.DataFrame | None = None  # in full precision, for the CSV file, if that differs

    def rows(self) -> list[list[str]]:
        return self.shown.astype(object).where(self.shown.notna(), "").astype(str).to_numpy().tolist()

    def text(self) -> str:
        return f"{self.caption}\n{self._tabulate('simple', _one_line)}"

    def markdown(self) -> str:
        def escape(cell: str) -> str:
            return re.sub(r"([\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", _one_line(cell))

        return f"{escape(self.caption)}\n\n{self._tabulate('pipe', escape)}\n"

    def latex(self) -> str:
        # After a row's \\, LaTeX would take a leading [ or * as an argument.
        body = re.sub(r"(?m)^ ([\[*])", r" {}\1", self._tabulate("latex_longtable", _one_line))
        (caption,) = tabulate([[_one_line(self.caption)]], tablefmt="latex").splitlines()[2:3]
        first, rest = body.split("\n", 1)
        return f"{first}\n\\caption{{{caption[:-2].strip()}}} \\\\\n{rest}\n"

    def csv(self) -> str:
        frame = self.shown if self.values is None else self.values
        return (
            frame.astype(object).map(as_text_cell).rename(columns=as_text_cell).to_csv(index=False, lineterminator="\n")
        )

    def _tabulate(self, form: str, escape: Any) -> str:
        rows = [[escape(cell) for cell in row] for row in self.rows()]
        return tabulate(rows, [escape(str(name)) for name in self.shown], form, disable_numparse=True)


def _one_line(cell: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f]+", " ", cell)
