"""A table as LaTeX that fits the page, and that pdflatex compiles with no packages but booktabs and longtable.

A table that is too wide gets a smaller font, then headings in place of its first columns, then wrapped text, and at
last is split. Widths are estimated from above, in ems of Computer Modern.
"""

import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pylatexenc.latexencode import unicode_to_latex

ARTICLE, COLUMN = 345.0, 229.0  # points: the text of an article, and one of its two columns
_SIZES = {10: 1.0, 9: 1.03, 8: 1.07}  # points, and how much wider the letters of a small font are cut
_GAP, _MOST_IN_A_FLOAT = 8.0, 36  # points between columns; lines
_NARROWEST, _LONGEST_WORD = 8.0, 12  # of a column that wraps, in ems; letters that need no place to break
_EMS = {" ": 0.334, "il.,;:!'|[]`": 0.28, "ftrsjI()": 0.395, "0123456789aceozg": 0.5, "mwMW%@&": 1.03}
_IN_BASIC_FONTS = re.compile(
    "(?![«»ÐÞðþĄąĐđĘęĮįŉŊŋŲų\xb8\u017f\u03a2])[ -~\xa0-\u017f\u0391-\u03a9\u03b1-\u03c9\u2080-\u2089"
    "\u2074-\u207b\u2010\u2013\u2014\u2018\u2019\u201c\u201d\u2032\u2212†‡•…‰€™←↑→↓↔⇒∂∆∈∑√∝∞≈≠≡≤≥≪≫\u223c]"
)
_NUMBER = re.compile(r"[-<]?[\d.,]+(e[-+]?\d+)?( \([-+\d.,e ]+\))?", re.ASCII)
_MINUS, _SPECIAL = re.compile(r"(?<![\de])-"), re.compile(r"[^A-Za-z0-9 .,()=:;/+-]")


def escaped(text: str) -> str:
    """A letter that the basic fonts lack shows as its code under pdflatex, and as itself under XeLaTeX or LuaLaTeX."""

    def letter(each: str) -> str:
        if not _IN_BASIC_FONTS.fullmatch(each):
            return rf"\ifdefined\Umathchar {each}\else[U+{ord(each):04X}]\fi{{}}"
        # After a row's \\, LaTeX would take a [ or a * as an argument.
        return {"|": "$|$", "[": "{[}", "]": "{]}", "*": "{*}", "`": "{`}"}.get(each) or unicode_to_latex(each)

    return _SPECIAL.sub(lambda found: letter(found[0]), _normal(text)).replace("--", "-{}-")


def breakable(text: str) -> str:
    """Escaped, with places to break within its long words."""
    return " ".join(r"\allowbreak{}".join(map(escaped, _pieces(word))) for word in _normal(text).split(" "))


def _normal(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _pieces(word: str) -> list[str]:
    if _ems(word) <= 0.55 * _LONGEST_WORD:
        return [word]
    pieces = []
    for part in re.findall(r"[^_(/=]*[_(/=]*", word)[:-1]:
        step = len(part) if _ems(part) <= _NARROWEST else max(int(_NARROWEST / max(map(_ems, part))), 1)
        pieces += [part[start : start + step] for start in range(0, len(part), step)]
    return pieces


_EM_OF = {letter: ems for letters, ems in _EMS.items() for letter in letters}


def _ems(text: str) -> float:
    def of(letter: str) -> float:
        if not letter.isascii():
            return 1.1 if _IN_BASIC_FONTS.fullmatch(letter) else 5.5
        return 0.56 if letter.islower() else 0.8

    return sum(_EM_OF.get(letter) or of(letter) for letter in _normal(text))


def _longest_piece(text: str) -> float:
    return max((_ems(piece) for word in text.split(" ") for piece in _pieces(word)), default=0)


@dataclass(frozen=True)
class Column:
    spanner: str  # a heading that it may share with its neighbours
    heading: str
    cells: Sequence[str]
    bold: Sequence[bool]

    @property
    def is_numeric(self) -> bool:
        return all(_NUMBER.fullmatch(cell) for cell in set(self.cells) if cell)

    def ems(self) -> tuple[float, float]:
        """Its least width, and that at which nothing wraps."""
        cells = set(zip(self.cells, self.bold, strict=True))
        sign = 0.8 * (self.is_numeric and any(cell.startswith("-") for cell in self.cells))
        body = max(
            (
                _ems(cell.removeprefix("-" * bool(sign))) + 0.08 * len(cell.partition(" ")[0]) * bold
                for cell, bold in cells
            ),
            default=0,
        )
        least = max(
            sign + body if self.is_numeric else min(body, _NARROWEST),
            *map(_longest_piece, [self.heading, self.spanner]),
        )
        return least, max(least, sign + body, _ems(self.heading))

    def typeset(self, width: float, em: float) -> list[str]:
        """Its cells, within that many points."""
        if not self.is_numeric:
            known = {cell: _within(cell, width, em) for cell in set(self.cells)}
            return [known[cell] for cell in self.cells]
        room, typeset = r"\phantom{$-$}" * any(cell.startswith("-") for cell in self.cells), []
        for cell, bold in zip(self.cells, self.bold, strict=True):
            value, space, rest = _MINUS.sub("$-$", escaped(cell)).partition(" ")
            typeset.append(
                ("" if cell[:1] in "-" else room) + (rf"\textbf{{{value}}}" if bold else value) + space + rest
            )
        return typeset


def _within(text: str, width: float, em: float, place: str = "t") -> str:
    if _ems(text) * em <= width + 0.01:
        return escaped(text)
    return rf"\parbox[{place}]{{{width:.1f}pt}}{{\raggedright\strut {breakable(text)}\strut}}"


def latex_table(caption: str, columns: Sequence[Column], keys: int, room: float = ARTICLE) -> str:
    """The first `keys` columns say what a row is of."""
    least, full = zip(*(column.ems() for column in columns), strict=True)

    def fits(ems: Sequence[float], size: int) -> bool:
        return sum(ems) * size * _SIZES[size] + _GAP * (len(ems) - 1) <= room

    plans: list[tuple[Sequence[float], int, int]] = [(full, 0, size) for size in _SIZES] + [
        (full, k, 8) for k in range(1, keys)
    ]
    # Text wraps only once headings have taken the place of all columns that they can.
    plans += [([*full[:keys], *least[keys:]], k, 8) for k in range(max(keys, 1))]
    folded, size = next(((k, size) for ems, k, size in plans if fits(ems[k:], size)), (max(keys - 1, 0), 8))
    own, parts = list(range(folded, keys)), [list[int]()]
    for _, alike in itertools.groupby(range(keys, len(columns)), lambda k: columns[k].spanner or k):
        together = list(alike)
        for group in [together] if fits([least[k] for k in own + together], size) else [[k] for k in together]:
            if parts[-1] and not fits([least[k] for k in own + parts[-1] + group], size):
                parts.append([])
            parts[-1] += group
    tables, em = [], size * _SIZES[size]
    for number, part in enumerate(own + part for part in parts):
        widths = _shared([least[k] * em for k in part], [full[k] * em for k in part], room - _GAP * (len(part) - 1))
        head = _head([columns[k] for k in part], widths, em)
        body = list(_body(columns[:folded], [columns[k] for k in part], len(own), widths, em))
        tables.append(_environment(caption + " Continued." * bool(number), len(part), head, body, size, room))
    return "\n".join(tables)


def _shared(least: list[float], full: list[float], room: float) -> list[float]:
    """Room beyond the least widths goes first to the columns that want little of it."""
    widths, wants = list(least), sorted(range(len(least)), key=lambda k: full[k] - least[k])
    for served, k in enumerate(wants):
        widths[k] += max(min(full[k] - least[k], (room - sum(widths)) / (len(wants) - served)), 0)
    return widths


def _head(columns: Sequence[Column], widths: Sequence[float], em: float) -> list[str]:
    spans, rules = [], []
    for spanner, alike in itertools.groupby(range(len(columns)), lambda k: columns[k].spanner):
        first, last = (own := list(alike))[0], own[-1]
        text = _within(spanner, sum(widths[first : last + 1]), em, "b")
        spans.append(
            rf"\multicolumn{{{len(own)}}}{{{'@{}' * (first == 0)}c{'@{}' * (last == len(columns) - 1)}}}{{{text}}}"
        )
        rules += [rf"\cmidrule(lr){{{first + 1}-{last + 1}}}"] * bool(spanner)
    names = " & ".join(_within(column.heading, width, em, "b") for column, width in zip(columns, widths, strict=True))
    return [r"\toprule", *[" & ".join(spans) + r" \\", " ".join(rules)] * bool(rules), names + r" \\", r"\midrule"]


def _body(
    folded: Sequence[Column], columns: Sequence[Column], keys: int, widths: Sequence[float], em: float
) -> Iterator[str]:
    """A key shows only where it changes."""
    cells, before = [column.typeset(width, em) for column, width in zip(columns, widths, strict=True)], list[str]()
    for row in range(len(columns[0].cells)):
        labels = [column.cells[row] for column in [*folded, *columns[:keys]]]
        same = next((k for k, (now, then) in enumerate(zip(labels, before, strict=False)) if now != then), len(before))
        if before and same < len(labels) - 1:
            yield r"\addlinespace"
        if same < len(folded):
            heading = "; ".join(f"{column.heading}: {column.cells[row]}" for column in folded)
            text = _within(heading, sum(widths) + _GAP * (len(widths) - 1), 1.1 * em)
            yield rf"\multicolumn{{{len(columns)}}}{{@{{}}l@{{}}}}{{\itshape {text}}} \\*"
        hidden = min(same - len(folded), keys - 1)
        yield " & ".join("" if k < hidden else column[row] for k, column in enumerate(cells)) + r" \\"
        before = labels


def _environment(caption: str, count: int, head: list[str], body: list[str], size: int, room: float) -> str:
    """A float if it is short, and else a table that runs over pages."""
    look = rf"\sloppy\fontsize{{{size}}}{{{size + 2}}}\selectfont\setlength{{\tabcolsep}}{{{_GAP / 2:g}pt}}"
    columns, title = "{@{}" + "l" * count + "@{}}", rf"\caption{{{breakable(caption)}}}"
    # A wrapped cell takes more lines than its row.
    wrapped = sum(
        len(text) * 0.55 * size / float(width)
        for width, text in re.findall(r"{([\d.]+)pt}{(.*?)\\strut}", "".join(body))
    )
    if sum(0.5 if line == r"\addlinespace" else 1 for line in body) + wrapped <= _MOST_IN_A_FLOAT:
        kind = "table" if room < ARTICLE else "table*"
        start, end = [rf"\begin{{{kind}}}", r"\centering", title, r"\smallskip", look], [rf"\end{{{kind}}}"]
        lines = [*start, rf"\begin{{tabular}}{columns}", *head, *body, r"\bottomrule", r"\end{tabular}", *end]
    else:
        start = [r"\begingroup" + look, rf"\begin{{longtable}}{columns}", title + r" \\", *head, r"\endfirsthead"]
        lines = [*start, *head, r"\endhead", r"\bottomrule", r"\endfoot", *body, r"\end{longtable}", r"\endgroup"]
    return "\n".join(lines) + "\n"
