"""`simstudy.view`: a chosen part of a study's results, for a paper or a notebook."""

from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from simstudy.config.views import checked, view_settings
from simstudy.engine.pool import parallel_map
from simstudy.errors import InputError, require_known
from simstudy.files import STUDY_FILE
from simstudy.report import answers, page
from simstudy.report.design import design
from simstudy.report.figure_list import Figures, kinds_of_figure
from simstudy.report.ownership import ReportFolder
from simstudy.report.score_tables import estimand_table, require_known_layout
from simstudy.report.selection import Selection
from simstudy.report.study_page import first_screen, notices_of, title_of, write_report
from simstudy.report.tables import Table
from simstudy.scoring.results import Results, derive
from simstudy.store.folder import read_study
from simstudy.study.spec import Study
from simstudy.study.view import TableSettings


class View(Selection):
    """It prints as the rankings, and in a notebook shows the heat maps too. `simstudy.plots` draw it."""

    def __repr__(self) -> str:
        return page.text(title_of(self), notices_of(self), first_screen(self, Figures(self)))

    def _repr_html_(self) -> str:
        sections = first_screen(self, Figures(self))
        drawings = {plot.name: page.render(plot, ()) for section in sections for plot in section.plots}
        return page.html(title_of(self), notices_of(self), sections, drawings)

    def ranking(self, estimand: str | None = None) -> pd.DataFrame:
        """A row for each estimator, the most accurate first."""
        return self.ranked(self.estimand(estimand)).table.copy()

    def sizes_needed(self, estimand: str | None = None) -> pd.DataFrame:
        """The sample sizes at which power and width reach the view's `targets`."""
        return answers.sizes_needed(self, self.estimand(estimand))

    def table(self, estimand: str | None = None, **layout: Any) -> Table:
        """For a journal. `rows`, `columns` and `measures` replace the view's. It has `.latex()` and `.markdown()`."""
        layout = checked(TableSettings, self.settings.table.model_dump() | layout, "table")
        return estimand_table(self, self.estimand(estimand), layout)

    def design(self) -> str:
        """In the ADEMP form."""
        return "\n\n".join(map(" ".join, design(self)))

    def save(self, folder: str | PathLike[str], *, jobs: int | None = None) -> Path:
        """Write report.html, with its figures and tables beside it. It replaces only an earlier view of this study."""
        return write_report(self, view_folder(Path(folder), self.study), partial(parallel_map, jobs=jobs))


def view_folder(folder: Path, study: Study) -> ReportFolder:
    if (folder / STUDY_FILE).exists():
        raise InputError(f"{folder} holds a study, whose full report stays as it is; choose another folder for a view")
    return ReportFolder(folder, f"a view of {study.name}")


def view(results: Results | str | PathLike[str], /, *overrides: str | PathLike[str], **settings: Any) -> View:
    """A part of a study's results, chosen, ordered and titled. It fits nothing, and changes nothing in their folder.

    Overrides are a YAML file, words such as "titles.bnp=BNP", or keywords such as `estimators=["bnp", "kernel"]`.
    """
    folder = results.folder if isinstance(results, Results) else Path(results)
    study = results.study if isinstance(results, Results) else read_study(folder)
    chosen = view_settings(study, overrides, settings)
    require_known("estimator", [chosen.versus] if chosen.versus else [], study.estimators)
    if not isinstance(results, Results) or chosen.versus not in (None, study.versus):
        results = derive(folder, study.model_copy(update={"versus": chosen.versus or study.versus}), read_only=True)
    shown = View(results, chosen)
    kinds_of_figure(shown)
    require_known_layout(shown, chosen.table)
    require_known("facet", chosen.facet or (), ["scenario", "size", "estimator", *shown.scenario_parameters])
    require_known("estimand", chosen.targets.width if isinstance(chosen.targets.width, dict) else (), study.estimands)
    return shown
