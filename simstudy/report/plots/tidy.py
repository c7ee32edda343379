"""From results, a view or a tidy table to the rows that a plot draws."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import pandas as pd
import seaborn as sns

from simstudy.errors import InputError, require_known
from simstudy.report import style
from simstudy.report.selection import LEVEL, SCENARIO_NAME, SIZE, TOLERANCE, Selection, setting, size_labels
from simstudy.scoring.columns import BUILT_IN_MEASURES, TABLE_COLUMNS
from simstudy.scoring.ranking import RESOLUTION
from simstudy.scoring.results import Results
from simstudy.study.view import Width, inches
from simstudy.validation import validated

Data: TypeAlias = Results | Selection | pd.DataFrame
Facet = str | Sequence[str] | None
Palette = str | Sequence[Any] | Mapping[str, Any] | None
SIZE_LABEL = "Sample size (healthy, diseased)"
MOST_REPLICATES, _MOST_ROWS = 2000, 500_000  # that a plot draws of a cell, and in all
_KEYS = ["scenario", "n_healthy", "n_diseased", "estimator"]
_NO_FACTORS = {*TABLE_COLUMNS, SIZE, LEVEL, SCENARIO_NAME, TOLERANCE, RESOLUTION}


def replicates_drawn(view: Selection) -> int:
    """Of each cell, by the plots that show single fits."""
    groups = len(view.scenarios) * len(view.sizes) * len(view.estimators)
    return min(view.study.replicates, MOST_REPLICATES, max(_MOST_ROWS // groups, 100))


def table_of(view: Selection, name: str, estimands: Sequence[str]) -> pd.DataFrame:
    """The view's titled rows of `summary`, `curves`, `scores` or `estimates`."""
    results = view.results
    if name == "summary":
        rows = pd.concat(map(view.means, estimands))
    elif name == "scores":
        rows = view.rows(pd.concat(results.scores_in_parts(view.cells(*estimands), replicates_drawn(view))))
    elif name == "estimates":
        rows = view.rows(results.estimates(*estimands, replicates=replicates_drawn(view)))
        rows[TOLERANCE] = view.tolerances(rows)
    else:
        rows = view.rows(results.curves[results.curves["estimand"].isin(estimands)])
    return view.titled(rows)


@dataclass(frozen=True)
class Tidy:
    """Rows whose `scenario`, SIZE and `estimator` are categories, and how they are to look."""

    rows: pd.DataFrame
    palette: dict[str, Any]
    width: float  # inches, at the report's size of font
    facets: list[str]  # columns

    @classmethod
    def of(
        cls,
        data: Data,
        table: str,
        needs: Sequence[str],
        estimand: str | Sequence[str] | None = None,
        facet: Facet = None,
        width: int | str | None = None,
        palette: Palette = None,
    ) -> "Tidy":
        """Rows that lack any of the columns it `needs` are left out. The estimand is by default the first."""
        estimands, titles = [estimand] if isinstance(estimand, str) else list(estimand or ()), {}
        if isinstance(data, Results | Selection):
            view = data if isinstance(data, Selection) else Selection(data)
            data = table_of(view, table, [view.estimand(each) for each in estimands] or [view.estimand(None)])
            facet, width, titles = facet or view.settings.facet, width or view.settings.width, view.parameters
        elif not isinstance(data, pd.DataFrame):
            raise InputError(f"a plot takes results, a view or a DataFrame, not a {type(data).__name__}")
        elif "estimand" in data and len(data):
            require_known("estimand", estimands, list(data["estimand"].unique()))
            data = data[data["estimand"].isin(estimands or data["estimand"].iloc[:1])]
        require_known(f"column of a table like `{table}`,", [*_KEYS, *needs], list(data))
        rows = _categorised(data.dropna(subset=list(needs)).reset_index(drop=True))
        if not len(rows):
            raise InputError(f"there is nothing to draw: no row of `{table}` has {' and '.join(needs)}")
        if table == "summary" and rows.duplicated([*_KEYS, *(["estimand"] if "estimand" in rows else [])]).any():
            raise InputError("this plot is of means, as in `summary`, but has several rows for one cell and estimator")
        inches_wide = inches(validated(Width, width, "width")) / style.font_scale() if width else style.WIDTH
        tidy = cls(rows, colours_of(list(rows["estimator"].cat.categories), palette), inches_wide, [])
        facets = [titles.get(name, name) for name in ([facet] if isinstance(facet, str) else facet or ["scenario"])]
        if not set(facets) <= set(keys := ["scenario", "size", "estimator"]):
            require_known("facet", facets, [*keys, *tidy.factors("scenario", varying=False)])
        return replace(tidy, facets=[SIZE if name == "size" else name for name in facets])

    @property
    def estimators(self) -> list[str]:
        return list(self.rows["estimator"].cat.categories)

    @property
    def level(self) -> float | None:
        return float(self.rows[LEVEL].iloc[0]) if LEVEL in self.rows else None

    def ideal(self, score: str) -> float | None:
        """Where its guide line is. A rate has none unless the level is known."""
        if score in ("coverage", "bias_eliminated_coverage"):
            return self.level
        return (self.level and round(1 - self.level, 12)) if score == "rejection" else 0.0

    def label(self, quantity: str) -> str:
        """Such as "Bias of the AAUC"."""
        return f"{quantity} of the {self.rows['estimand'].iloc[0]}" if "estimand" in self.rows else quantity

    def factors(self, key: str, *, varying: bool = True) -> list[str]:
        """The columns that hold a parameter of the `scenario`, or an option of the `estimator`."""
        names = [str(name) for name in self.rows if name not in _NO_FACTORS and not str(name).startswith("at_")]
        names = [name for name in names if not name.endswith("_mcse") and f"{name}_mcse" not in self.rows]
        names = [name for name in names if self.rows[name].nunique(dropna=False) > varying]
        return [name for name in names if self.rows.groupby(key, observed=True)[name].nunique(dropna=False).max() == 1]

    def rest_of_cell(self, taken: Sequence[str]) -> list[str]:
        """The columns that it still takes to tell cells apart, beside these."""
        own = [] if "scenario" in taken else ["scenario"]
        if own and set(factors := self.factors("scenario")) & set(taken):
            alike = self.rows.groupby([SCENARIO_NAME, *factors], observed=True, dropna=False)["scenario"]
            own = [SCENARIO_NAME, *factors] if alike.nunique().max() == 1 else own
        return [name for name in [*own, SIZE] if name not in taken and self.rows[name].nunique(dropna=False) > 1]

    def described(self, columns: Sequence[str], joint: str = ", ") -> pd.Categorical:
        """Each row's values of these columns, as text."""
        if not columns:
            return pd.Categorical([""]).repeat(len(self.rows))
        groups = self.rows.groupby(list(columns), observed=True, dropna=False)
        keys = groups.size().index.to_frame().itertuples(index=False)
        texts = [joint.join(filter(None, map(_in_words, columns, key))) for key in keys]
        return pd.Categorical(texts, list(dict.fromkeys(texts)))[groups.ngroup().to_numpy()]


def score_title(score: str) -> str:
    return style.SCORES.get(score) or getattr(BUILT_IN_MEASURES.get(score), "title", None) or score


def colours_of(labels: list[str], palette: Palette) -> dict[str, Any]:
    """From the palette, or else from the caller's theme. No two are the same."""
    if isinstance(palette, Mapping):
        require_known("key of the palette,", labels, palette)
        return {label: palette[label] for label in labels}
    colours = sns.color_palette(palette, len(labels) if isinstance(palette, str) else None)
    return dict(zip(labels, style.distinct(list(dict.fromkeys(colours)), len(labels)), strict=True))


def _in_words(column: str, value: Any) -> str:
    if column == SIZE:
        return f"n = {value}"
    if column == "scenario" and re.fullmatch(r"[A-Z]{1,4}|\d+", value):
        return f"Scenario {value}"
    if column in ("scenario", "estimator", "estimand", "method", SCENARIO_NAME):
        return str(value)
    return "" if pd.isna(value) else setting(column.removeprefix("at_"), value)


def _categorised(rows: pd.DataFrame) -> pd.DataFrame:
    """Text that has no order of its own keeps the order in which it comes."""
    if SIZE not in rows:
        rows[SIZE] = size_labels(rows)
    if SCENARIO_NAME not in rows:
        rows[SCENARIO_NAME] = rows["scenario"].map(lambda label: str(label).partition("(")[0])
    for name in "scenario", "estimator", SIZE, SCENARIO_NAME:
        has_order = isinstance(rows[name].dtype, pd.CategoricalDtype)
        column = rows[name] if has_order else rows[name].astype(pd.CategoricalDtype(rows[name].unique()))
        rows[name] = column.cat.remove_unused_categories().cat.rename_categories(str)
    return rows
