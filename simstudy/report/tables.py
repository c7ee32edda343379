"""Tables as CSV, Markdown, LaTeX, HTML and plain text. Users' labels stay text in all of them."""

import itertools
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from tabulate import tabulate

from simstudy.files import as_text_cell
from simstudy.report.latex import ARTICLE, Column, latex_table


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
    """To the MCSE's first digit, or its second if the first is a 1. Further digits would be noise."""
    if not math.isfinite(value):
        return "" if math.isnan(value) else str(value)
    if not math.isfinite(mcse) or mcse <= 1e-12 * abs(value):
        return f"{value:z.3g}" + " (0)" * math.isfinite(mcse)
    rounded, _, power = f"{mcse:.1e}".partition("e")
    digits = -int(power) + rounded.startswith("1")
    if (digits > 6 and abs(value) < 1e-4) or max(abs(value), mcse) >= 1e7:
        return f"{value:.1e} ({mcse:.0e})"
    return "{0:z.{2}f} ({1:.{2}f})".format(round(float(value), digits), round(float(mcse), digits), max(digits, 0))


def with_limits(estimate: float, low: float, high: float) -> str:
    """To three decimals, or as many as show the interval's width."""
    if pd.isna(estimate):
        return ""
    digits = min(max(3, 1 - math.floor(math.log10(high - low))), 12) if high - low > 1e-9 else 3
    return f"{estimate:.{digits}f}" + ("" if pd.isna(low) else f" ({low:.{digits}f}, {high:.{digits}f})")


@dataclass(frozen=True, repr=False)
class Table:
    name: str  # of its files
    caption: str
    shown: pd.DataFrame  # as people read it. Its headings may have two levels
    values: pd.DataFrame | None = None  # in full precision, for the CSV file, if that differs
    keys: int = 1  # how many of the first columns say what a row is of
    bold: np.ndarray | None = None  # for each cell
    room: float = ARTICLE  # points of width, in LaTeX

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return rendered("table.html.jinja", table=self, has_caption=True)

    def headings(self) -> list[tuple[str, str]]:
        """Each column's spanner, which may be empty, and its own heading."""
        return [(str(name[0]), str(name[1])) if isinstance(name, tuple) else ("", str(name)) for name in self.shown]

    def spans(self) -> list[tuple[str, int]]:
        """Each spanner and how many columns it covers, or nothing if there is none."""
        spanners = [spanner for spanner, _ in self.headings()]
        return [(each, len(list(own))) for each, own in itertools.groupby(spanners) if any(spanners)]

    def rows(self) -> list[list[str]]:
        return self.shown.astype(object).where(self.shown.notna(), "").astype(str).to_numpy().tolist()

    def is_bold(self) -> np.ndarray:
        return np.zeros(self.shown.shape, bool) if self.bold is None else self.bold

    def text(self) -> str:
        rows = [[_one_line(cell) for cell in row] for row in self.rows()]
        return f"{self.caption}\n{tabulate(rows, self._names(_one_line), 'simple', disable_numparse=True)}"

    def markdown(self) -> str:
        rows = self.rows()
        known = {cell: in_markdown(cell) for cell in set(itertools.chain(*rows))}
        lines = [self._names(in_markdown), ["---"] * self.shown.shape[1]]
        for row, bold in zip(rows, self.is_bold(), strict=True):
            lines.append([f"**{known[c]}**" if is_bold else known[c] for c, is_bold in zip(row, bold, strict=True)])
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        table = "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in lines)
        return f"{in_markdown(self.caption)}\n\n{table}"

    def latex(self) -> str:
        rows, columns = self.rows(), []
        for k, (spanner, heading) in enumerate(self.headings()):
            cells = [_one_line(row[k]) for row in rows]
            columns.append(Column(_one_line(spanner), _one_line(heading), cells, self.is_bold()[:, k].tolist()))
        return latex_table(_one_line(self.caption), columns, self.keys, self.room)

    def csv(self) -> str:
        frame = self.shown if self.values is None else self.values
        frame = frame.apply(lambda each: each if each.dtype.kind in "fiu" else each.astype(object).map(as_text_cell))
        return frame.rename(columns=as_text_cell).to_csv(index=False, lineterminator="\n")

    def _names(self, escape: Callable[[str], str]) -> list[str]:
        return [escape(": ".join(filter(None, each))) for each in self.headings()]


def in_markdown(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", _one_line(text))


def rendered(template: str, **values: Any) -> str:
    """One of the HTML templates beside this file."""
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    return environment.get_template(template).render(**values)


def _one_line(cell: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f]+", " ", cell)
