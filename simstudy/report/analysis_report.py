"""What every result on a user's data can do: print itself, plot itself, and write its report."""

import dataclasses
import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from simstudy.analysis.method import Method
from simstudy.core.estimate import Interval
from simstudy.data.dataset import Dataset
from simstudy.data.labels import described
from simstudy.errors import InputError, unknown
from simstudy.files import STUDY_FILE
from simstudy.report import page, pickling
from simstudy.report.ownership import ReportFolder
from simstudy.report.page import Section
from simstudy.report.style import styled
from simstudy.report.tables import Table, with_limits

_LEVELS_SHOWN = 8


class Report:
    """A subclass also inherits from the frozen result that it presents."""

    @classmethod
    def of(cls, found: Any, **more: Any) -> Self:
        own: Any = cls
        values = vars(found) | more
        return own(**{field.name: values[field.name] for field in dataclasses.fields(own)})

    def title(self) -> str:
        raise NotImplementedError

    def sections(self) -> list[Section]:
        raise NotImplementedError

    def details(self) -> list[Section]:
        """What only the saved page has."""
        return []

    def fields(self) -> dict[str, Any]:
        raise NotImplementedError

    def notices(self) -> list[str]:
        raise NotImplementedError

    def warned(self) -> Self:
        """Itself, once its notices have reached the caller of the function that made it."""
        for notice in self.notices():
            warnings.warn(notice.removeprefix("Warning: "), stacklevel=3)
        return self

    def __reduce__(self) -> tuple:
        return pickling.reduced(self, Report)

    def __repr__(self) -> str:
        return page.text(self.title(), self.notices(), self.sections())

    def _repr_html_(self) -> str:
        return page.html(self.title(), self.notices(), self.sections())

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return _plain(self.fields())

    def plot(self, name: str | None = None) -> Any:
        """One of the report's figures, by default the first, as a matplotlib Figure."""
        plots = {plot.name: plot for section in self.sections() + self.details() for plot in section.plots}
        if name is not None and name not in plots:
            raise unknown("figure", name, plots)
        with styled():
            return plots[name or next(iter(plots))].draw()

    def save(self, folder: str | PathLike[str], owner: str | None = None) -> Path:
        """Write report.html, with its figures and tables beside it.

        It replaces only an earlier report of the same `owner`, which by default is its title.
        """
        if Path(folder, STUDY_FILE).exists():
            raise InputError(f"{folder} holds a study; choose another folder")
        return page.write_page(
            ReportFolder(Path(folder), owner or self.title()),
            self.title(),
            self.notices(),
            self.sections() + self.details(),
        )


class ReportWithWarnings(Report):
    """Of a result with one list of warnings, where a summary has one for each fit."""

    warnings: Sequence[str]

    def notices(self) -> list[str]:
        return [f"Warning: {text}" for text in self.warnings]


def _plain(value: Any) -> Any:
    """Lists, dicts and numbers, with None for what is not finite."""
    if isinstance(value, Interval):
        return _plain(value._asdict())
    if isinstance(value, pd.DataFrame):
        return _plain(value.to_dict("records"))
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def interval_table(name: str, caption: str, rows: Sequence[Mapping[str, Any]]) -> Table:
    """Each Interval is one cell for people, and three columns in the CSV file."""

    def shown(value: Any) -> Any:
        if isinstance(value, Interval):
            return with_limits(*value)
        return f"{value:.4g}" if isinstance(value, float) else value

    def spread(key: str, value: Any) -> dict[str, Any]:
        if isinstance(value, Interval):
            return {key: value.estimate, f"{key} low": value.low, f"{key} high": value.high}
        return {key: value}

    values = [{k: v for key, value in row.items() for k, v in spread(key, value).items()} for row in rows]
    return Table(
        name,
        caption,
        pd.DataFrame([{key: shown(value) for key, value in row.items()} for row in rows]),
        pd.DataFrame(values),
    )


def adjustment(data: Dataset) -> str:
    roles = data.roles
    others = [name for name in roles.adjusting if name != roles.by]
    terms = " by ".join(part for part in (", ".join(others), roles.by) if part)
    return f"adjusted for {terms}" if terms else "without covariates"


def settings(method: Method) -> dict[str, Any]:
    return {"estimator": method.estimator.name, "options": method.options, "seed": method.seed, "level": method.level}


def facts(data: Dataset) -> dict[str, Any]:
    """All that `describe_rows` and `adjustment` say."""
    cluster = data.roles.cluster
    return {
        "n_healthy": int((~data.diseased).sum()),
        "n_diseased": int(data.diseased.sum()),
        "n_dropped": data.dropped,
        **({"n_clusters": len(set(data.values[cluster]))} if cluster else {}),
        "status": data.roles.status,
        "adjusted_for": data.roles.adjusting,
        "by": data.roles.by,
        "levels": data.level_counts(),
        "missing": data.missing,
        "censored": {name: [each._asdict() for each in own] for name, own in data.censored.items()},
        "value_labels": data.labels,
        "categories": data.categories,
    }


def describe_rows(data: Dataset) -> str:
    n = facts(data)
    text = f"{n['n_healthy']:,} healthy and {n['n_diseased']:,} diseased"
    text += f" rows, in {n['n_clusters']:,} clusters." if "n_clusters" in n else " subjects."
    for name, counts in n["levels"].items():  # where a misspelling shows
        listed = ", ".join(f"{level} ({size:,})" for level, size in [*counts.items()][-_LEVELS_SHOWN:])
        text += (
            f" Levels of {name}: {listed}{f', and {more} larger' if (more := len(counts) - _LEVELS_SHOWN) > 0 else ''}."
        )
    gaps = ", ".join(f"{name}: {count:,}" for name, count in data.missing.items())
    text += f" Rows dropped for missing values: {data.dropped:,} ({gaps})." if data.dropped else ""
    return "\n".join([text, *_about_values(data)])


def _about_values(data: Dataset) -> Iterator[str]:
    for name, own in data.censored.items():
        for each in own:
            others = f", as do {each.absorbed:,} measured values beyond that" * bool(each.absorbed)
            count = f"Censored values of {name}: {each.count:,} {'is' if each.count == 1 else 'are'}"
            yield f"{count} {each.sign}{each.limit:g}. They tie at {each.value:.4g}{others}."
    for name, labels in data.labels.items():
        if name not in data.levels:
            yield f"The codes of {name} are used: {described(labels)}."
    for name, categories in data.categories.items():
        yield f"The categories of {name} are numbered: {described(dict(enumerate(categories, 1)))}."
