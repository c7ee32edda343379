"""A self-contained HTML page, with its figures and tables as files beside it."""

import base64
import io
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2

from simstudy.report.ownership import PAGE, ReportFolder
from simstudy.report.style import styled
from simstudy.report.tables import Table

MADE_BY = "simstudy"  # in a picture's metadata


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


def render(plot: Plot) -> tuple[bytes, bytes]:
    """A plot as PNG and PDF."""
    png, pdf = io.BytesIO(), io.BytesIO()
    with styled():
        figure = plot.draw()
        figure.get_layout_engine().execute(figure)  # once, and not again for each format
        figure.set_layout_engine(None)
        figure.savefig(png, format="png", metadata={"Software": MADE_BY}, pil_kwargs={"compress_level": 3})
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return png.getvalue(), pdf.getvalue()


def html(title: str, notices: Sequence[str], sections: Sequence[Section], images: dict[str, str] | None = None) -> str:
    """The whole page if `images` holds its plots, or else a fragment with the tables alone."""
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    template = environment.get_template("sections.html.jinja" if images is None else "page.html.jinja")
    return template.render(title=title, notices=notices, sections=sections, images=images or {})


def text(title: str, notices: Sequence[str], sections: Sequence[Section]) -> str:
    """The page's words and tables, for a terminal."""
    parts = [part for each in sections for part in [each.text, *(table.text() for table in each.tables)] if part]
    return "\n\n".join([title, *parts, *notices])


def write_page(
    folder: ReportFolder,
    title: str,
    notices: Sequence[str],
    sections: Sequence[Section],
    each: Callable[..., Iterable[tuple[bytes, bytes]]] = map,
) -> Path:
    """Write report.html, figures/ and tables/, and remove what only an earlier report wrote.

    `each` maps `render` over the plots, perhaps in parallel.
    """
    plots = [plot for section in sections for plot in section.plots]
    files, images = dict[str, bytes](), {}
    for plot, (png, pdf) in zip(plots, each(render, plots), strict=True):
        files |= {f"figures/{plot.name}.png": png, f"figures/{plot.name}.pdf": pdf}
        images[plot.name] = base64.b64encode(png).decode()
    for table in (table for section in sections for table in section.tables):
        forms = {"csv": table.csv(), "md": table.markdown(), "tex": table.latex()}
        files |= {f"tables/{table.name}.{suffix}": content.encode() for suffix, content in forms.items()}
    files[PAGE] = html(title, notices, sections, images).encode()
    folder.write(files)
    return folder.page
