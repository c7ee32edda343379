"""Tables of means with their MCSE, laid out for a journal."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from simstudy.errors import InputError, require_known
from simstudy.report.latex import ARTICLE, COLUMN
from simstudy.report.selection import SIZE, Selection, shown_value
from simstudy.report.style import SCORES, WIDTH
from simstudy.report.tables import Table, with_mcse
from simstudy.scoring.columns import BUILT_IN_MEASURES
from simstudy.scoring.ranking import has_enough_fits, undercovers
from simstudy.study.keys import CELL
from simstudy.study.view import TableSettings, inches

_BEST = {"ermse": "lowest", "bias": 0, "coverage": "level", "width": "lowest"}
_BEST |= {name: each.best for name, each in BUILT_IN_MEASURES.items()}
_COUNTS = {"n": "Fits", "n_failed": "Failed", "n_not_applicable": "Not applicable", "n_missing": "Missing"}
_COUNTS |= {"n_warned": "Warned"}
_KEYS = "scenario", "size", "estimator"


def room_of(view: Selection) -> float:
    """The width of its LaTeX tables."""
    return COLUMN if inches(view.settings.width or 2) < 0.75 * WIDTH else ARTICLE


def key_columns(view: Selection, rows: pd.DataFrame) -> dict[str, pd.Series]:
    """What may head a table's rows or columns, by its name in a view. Each has its heading as its name."""
    titled = view.titled(rows)
    keys = {name: titled[name].rename(name.title()) for name in ("scenario", "estimator", "estimand") if name in rows}
    keys["size"] = titled[SIZE].cat.rename_categories(lambda size: size.replace(", ", "x")).rename("Size")
    for name, title in view.parameters.items():
        codes, levels = pd.factorize(rows[name], sort=True, use_na_sentinel=False)
        keys[name] = pd.Series(
            pd.Categorical.from_codes(codes, [shown_value(k) for k in levels]), rows.index, name=title
        )
    return keys


def require_known_layout(view: Selection, layout: TableSettings) -> None:
    require_known(
        "key for a table's rows or columns,", layout.rows + layout.columns, [*_KEYS, "measure", *view.parameters]
    )
    require_known("measure", layout.measures or (), view.measures)
    for name in set(layout.rows) & set(layout.columns):
        raise InputError(f"{name} cannot be in both the rows and the columns of a table")


def estimand_table(view: Selection, estimand: str, layout: TableSettings) -> Table:
    """Its scores, or the measures that the layout names."""
    require_known_layout(view, layout)
    rows = view.summary[view.summary["estimand"] == estimand]
    measures = {name: view.measures[name] for name in layout.measures or SCORES}
    caption = f"Performance for the {view.estimands[estimand]}, with MCSE in brackets."
    return score_table(view, estimand, caption, rows, measures, layout, with_best=True)


def score_table(
    view: Selection,
    name: str,
    caption: str,
    rows: pd.DataFrame,
    measures: Mapping[str, str],
    layout: TableSettings = TableSettings(),  # noqa: B008
    *,
    with_best: bool = False,
    within: Sequence[str] = (),
) -> Table:
    """`rows` are the view's, and `within` names any columns that tell them apart beyond the cell and the estimator.

    What is the same in all of them goes into the caption.
    """
    values, applies = rows, rows.get("n_not_applicable", pd.Series(0, rows.index)) < view.study.replicates
    rows = rows[applies] if applies.any() else rows
    keys = key_columns(view, rows) | {
        key: rows[key].astype("category").rename(key.title()) for key in within if key != "estimand"
    }
    down, across = _placed(keys, layout, [*_KEYS, *within])
    measures = {key: title for key, title in measures.items() if rows[key].notna().any()} or measures
    best = {key: with_best and _is_best(view, rows, key) for key in measures}
    cells = [
        pd.DataFrame({**keys, "measure": title, " text": _texts(rows, key), " bold": best[key]})
        for key, title in measures.items()
    ]
    counts = [key for key in _COUNTS if key in rows and (rows[key] != (key == "n") * view.study.replicates).any()]
    counts = [key for key in counts if not across[:-1] or key == "n"]
    cells += [
        pd.DataFrame({**keys, "measure": _COUNTS[k], " text": rows[k].astype(str), " bold": False}) for k in counts
    ]
    long = pd.concat(cells, ignore_index=True)
    long["measure"] = long["measure"].astype(pd.CategoricalDtype(long["measure"].unique()))
    headings = {key: str(column.name) for key, column in keys.items()} | {"measure": "Measure"}
    shown, bold = _pivoted(long, down, across, headings, view.parameters)
    if len(cells) == 1 and across[:-1]:
        caption = caption.replace("Performance", long["measure"].iloc[0], 1)
    same = [keys[key] for key in [*_KEYS, *within] if key not in down + across and keys[key].nunique() == 1]
    caption += "".join(f" {column.name}: {column.iloc[0]}." for column in same)
    caption += " The best estimator is in bold." * bool(bold.any()) + view.unfinished
    return Table(name, caption, shown, values, len(down), bold, room_of(view))


def _placed(keys: Mapping[str, pd.Series], layout: TableSettings, needed: Sequence[str]) -> tuple[list[str], list[str]]:
    """The keys of the rows, with any more that it takes to tell values apart, and those of the columns."""
    down, across = list(layout.rows), list(layout.columns)
    across += ["measure"] * ("measure" not in down + across)
    for key in needed:
        others = [keys[each] for each in down + across if each != "measure"]
        if (keys[key].groupby(others, observed=True).nunique().max() if others else keys[key].nunique()) > 1:
            down.append(key)
    return down or [next(key for key in ("estimator", "scenario", "size") if key not in across)], across


def _texts(rows: pd.DataFrame, measure: str) -> list[str]:
    mcses = rows.get(f"{measure}_mcse", pd.Series(np.nan, rows.index))
    return list(map(with_mcse, rows[measure], mcses))


def _is_best(view: Selection, rows: pd.DataFrame, measure: str) -> pd.Series:
    """In its cell, if it has a rival there. An interval that covers too seldom does not count as the narrowest."""
    best = view.study.measures[measure].best if measure in view.study.measures else _BEST.get(measure)
    if best is None:
        return pd.Series(False, rows.index)
    values, cells = rows[measure], [rows[name] for name in CELL]
    has_rival = values.groupby(cells, observed=True).transform("count") > 1
    values = values.where(has_enough_fits(view.summary.loc[rows.index]))
    values = values.mask(undercovers(rows, view.study.level)) if measure == "width" else values
    ideal = view.study.level if best == "level" else best
    loss = {"lowest": values, "highest": -values}[ideal] if isinstance(ideal, str) else (values - ideal).abs()
    return has_rival & np.isclose(loss, loss.groupby(cells, observed=True).transform("min"), 1e-9, 0)


def _pivoted(
    long: pd.DataFrame, down: list[str], across: list[str], headings: Mapping[str, str], parameters: Mapping[str, str]
) -> tuple[pd.DataFrame, np.ndarray]:
    """The table, and which of its cells are bold."""
    across = [key for key in across if key != "measure" or long["measure"].nunique() > 1] or across
    row = long.groupby(down, observed=True)
    column = long.groupby(across or (lambda _: 0), observed=True)
    texts, bold = np.full((row.ngroups, column.ngroups), "", object), np.zeros((row.ngroups, column.ngroups), bool)
    texts[row.ngroup(), column.ngroup()], bold[row.ngroup(), column.ngroup()] = long[" text"], long[" bold"]
    names = [("", headings[key]) for key in down]
    for levels in column.size().index.to_frame().to_numpy():
        words = [f"{parameters[k]}={v}" if k in parameters else str(v) for k, v in zip(across, levels, strict=False)]
        names.append((", ".join(words[:-1]), words[-1] if words else "Value"))
    labels = row.size().index.to_frame().to_numpy()
    shown = pd.DataFrame(np.hstack([labels, texts]), columns=pd.MultiIndex.from_tuples(names))
    shown = shown if any(spanner for spanner, _ in names) else shown.droplevel(0, axis=1)
    return shown, np.hstack([np.zeros(labels.shape, bool), bold])
