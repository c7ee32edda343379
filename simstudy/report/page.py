"""A self-contained HTML page, with its figures and tables as files beside it."""

import base64
import io
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from simstudy.progress import with_progress
from simstudy.report.ownership import PAGE, ReportFolder
from simstudy.report.style import styled
from simstudy.report.tables import Table, rendered

MADE_BY = "simstudy"  # in a picture's metadata
_SAVING: dict[str, dict[str, Any]] = {  # without dates, so that the same report has the same bytes
    "png": {"metadata": {"Software": MADE_BY}, "pil_kwargs": {"compress_level": 3}},
    "pdf": {"metadata": {"CreationDate": None}},
    "svg": {"metadata": {"Date": None}},
    "tiff": {"pil_kwargs": {"compression": "tiff_lzw"}},
}
_PAGE_DPI = 200


@dataclass(frozen=True)
class Plot:
    name: str  # of its files
    caption: str
    draw: Callable[[], Any]  # returns a matplotlib Figure


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    plots: Sequence[Plot] = field(default_factory=list)
    tables: Sequence[Table] = field(default_factory=list)
    paragraphs: Sequence[tuple[str, str]] = ()  # each with its opening words
    layout: str = "open"  # or "folded", or "abreast" for tables side by side


class Drawing(NamedTuple):
    files: dict[str, bytes]  # by format
    png: str  # for the page, in base 64
    inches: float  # of width


def render(plot: Plot, formats: Sequence[str] = ("png", "pdf"), dpi: int = _PAGE_DPI) -> Drawing:
    saved = {}
    with styled():
        figure = plot.draw()
        figure.get_layout_engine().execute(figure)  # once, and not again for each format
        figure.set_layout_engine(None)
        for form, dots in dict.fromkeys([("png", _PAGE_DPI), *((form, dpi) for form in formats)]):
            figure.savefig(file := io.BytesIO(), format=form, dpi=dots, **_SAVING[form])
            saved[form, dots] = file.getvalue()
    png = base64.b64encode(saved["png", _PAGE_DPI]).decode()
    return Drawing({form: saved[form, dpi] for form in formats}, png, figure.get_figwidth())


def html(
    title: str, notices: Sequence[str], sections: Sequence[Section], drawings: Mapping[str, Drawing] | None = None
) -> str:
    """A fragment, for a notebook, with those plots that have been drawn."""
    return rendered("sections.html.jinja", title=title, notices=notices, sections=sections, drawings=drawings or {})


def text(title: str, notices: Sequence[str], sections: Sequence[Section]) -> str:
    """The page's words and tables, for a terminal."""
    parts = [title]
    for each in sections:
        own = [*map(" ".join, each.paragraphs), *(table.text() for table in each.tables)]
        parts += [*own, each.text] if each.layout == "abreast" else [each.text, *own]
    return "\n\n".join([*filter(None, parts), *notices])


def _files_of(table: Table) -> dict[str, str]:
    forms = {"csv": table.csv(), "md": table.markdown(), "tex": table.latex()}
    return {f"tables/{table.name}.{suffix}": content for suffix, content in forms.items()}


def write_page(
    folder: ReportFolder,
    title: str,
    notices: Sequence[str],
    sections: Sequence[Section],
    each: Callable[..., Iterable[Any]] = map,
    *,
    formats: Sequence[str] = ("png", "pdf"),
    dpi: int = _PAGE_DPI,
    others: Mapping[str, str] = {},
) -> Path:
    """Write report.html, figures/ and tables/, and remove what only an earlier report wrote.

    `each` is `map`, or the same over several processes. `others` holds further files, by their paths.
    """
    plots = [plot for section in sections for plot in section.plots]
    tasks: list[Callable[[], Any]] = [partial(render, plot, formats, dpi) for plot in plots]
    tasks += [partial(_files_of, table) for section in sections for table in section.tables]
    done = list(with_progress(each(operator.call, tasks), len(tasks), "figures and tables"))
    drawings = {plot.name: drawing for plot, drawing in zip(plots, done, strict=False)}
    files = {f"figures/{name}.{form}": own for name, each in drawings.items() for form, own in each.files.items()}
    for texts in [others, *done[len(plots) :]]:
        files |= {name: content.encode() for name, content in texts.items()}
    page = rendered("page.html.jinja", title=title, notices=notices, sections=sections, drawings=drawings, is_page=True)
    folder.write(files | {PAGE: page.encode()})
    return folder.page
