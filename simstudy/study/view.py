"""The keys of a view: what a report shows of a study, and how. docs/reports.md describes them."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PositiveFloat

from simstudy.core.options import Fraction
from simstudy.errors import unknown
from simstudy.study.settings import Line, Names, Sizes, Whole

_COLUMNS = {"1": 3.5, "2": 7.2}
_INCHES_IN = {"mm": 1 / 25.4, "cm": 1 / 2.54, "in": 1.0}


def inches(width: Any) -> float:
    """Of 1 or 2 journal columns, or of a length such as 85mm."""
    length = re.fullmatch(r"(\d+(?:\.\d*)?) ?(mm|cm|in)", text := str(width).strip())
    found = float(length[1]) * _INCHES_IN[length[2]] if length else _COLUMNS.get(text, 0)
    if not 2.5 <= found <= 20:
        raise ValueError("give 1 or 2 journal columns, or a length from 2.5in to 20in, such as 85mm")
    return found


def _checked_width(width: Any) -> Any:
    inches(width)
    return width


def _formats(value: Any) -> Any:
    return [str(each).lower().lstrip(".") for each in (value if isinstance(value, list | tuple) else [value])]


Width = Annotated[int | str, BeforeValidator(_checked_width)]
Chosen = Annotated[Names, Field(min_length=1)]
Formats = Annotated[list[Literal["png", "pdf", "svg", "tiff"]], Field(min_length=1), BeforeValidator(_formats)]


class _Keys(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class TableSettings(_Keys):
    rows: Names = []
    columns: Names = []
    measures: Chosen | None = None


class Targets(_Keys):
    power: Fraction = 0.8
    width: PositiveFloat | dict[Line, PositiveFloat] = {}  # for every estimand, or by label


class ViewSettings(_Keys):
    scenarios: Chosen | None = None
    sizes: Sizes | None = None
    estimators: Chosen | None = None
    estimands: Chosen | None = None
    where: dict[Line, Any] = {}
    titles: dict[Line, Annotated[Line, AfterValidator(str.strip), Field(min_length=1)]] = {}
    versus: Line | None = None
    facet: Chosen | None = None
    figures: Names | None = None
    width: Width | None = None
    format: Formats = ["png", "pdf"]
    dpi: Annotated[Whole, Field(ge=50, le=1200)] = 200
    targets: Targets = Targets()
    table: TableSettings = TableSettings()


def labels_of(kind: str, name: str, entries: Mapping[str, Any]) -> list[str]:
    """The label itself, or else those of that file, or of that sweep."""
    found = [label for label, entry in entries.items() if name in (entry.name, label.partition("(")[0])]
    if name not in entries and not found:
        raise unknown(kind, name, dict.fromkeys([*entries, *(entry.name for entry in entries.values())]))
    return [name] if name in entries else found
