"""What a study's first screen says: who wins, by how much, and at which size a target is reached."""

from typing import Any

import numpy as np
import pandas as pd

from simstudy.report.score_tables import room_of
from simstudy.report.selection import Selection
from simstudy.report.tables import Table, capitalised, with_mcse
from simstudy.scoring.ranking import Ranking
from simstudy.scoring.sample_sizes import ALREADY, NOT_REACHED, sizes_reaching

HOW_RANKED = (
    "Error is the ERMSE over the least in the same cell (a scenario at one size), as a geometric mean over the cells"
    " that the estimator was scored in. Tied counts the other cells in which it is within 2 MCSE of the best, on the"
    " same datasets. MCSEs are in brackets."
)
_FEWEST = 10  # replicates; below it an MCSE is itself too uncertain


def verdict(view: Selection, estimand: str) -> str:
    ranking, rows = view.ranked(estimand), view.means(estimand)
    scored = list(rows.loc[rows["n"] > 0, "estimator"].unique())
    ranked = ranking.table.dropna(subset="relative_error").to_dict("records")
    if not scored:
        return "No fit has a value."
    if len(scored) == 1:
        (only,) = ranking.table[ranking.table["estimator"] == scored[0]].to_dict("records")
        errors = dict.fromkeys(f"{each:.2g}" for each in (rows["ermse"].min(), rows["ermse"].max()))
        name = view.estimators[scored[0]]
        return f"Only {name} was scored, with an ERMSE of {' to '.join(errors)}.{_caveats(view, only)}"
    if not ranked:
        return "In every cell the least error is too small to tell from 0, so there is no ranking."
    words = _lead(view, ranking, ranked, rows["n"].max()) + _caveats(view, first := ranked[0])
    if first["cells"] < ranking.cells:
        words += f" It was scored in only {first['cells']:,} of {ranking.cells:,} cells"
        complete = [view.estimators[each["estimator"]] for each in ranked if each["cells"] == ranking.cells]
        words += f"; of those scored in all, {complete[0]} has the least error." if complete else "."
    return words


def _lead(view: Selection, ranking: Ranking, ranked: list[Any], replicates: int) -> str:
    """The first against its nearest rival, on the cells that both were scored in."""
    name = view.estimators[first := ranked[0]["estimator"]]
    rivals = [(*ranking.head_to_head(each["estimator"], first), each["estimator"]) for each in ranked[1:]]
    if not (rivals := [each for each in rivals if not np.isnan(each[0])]):
        return f"{name} has the least error, but shares no cell with another estimator."
    ratio, mcse, rival = min(rivals, key=lambda each: each[0])
    second, gap = view.estimators[rival], with_mcse(100 * abs(ratio - 1), 100 * mcse)
    gap = gap.replace(" (", "% (MCSE ") if "(" in gap else f"{gap}%"
    if replicates < _FEWEST:
        return f"{name} has the least error so far, but it takes at least {_FEWEST} replicates to name a winner."
    if ratio - 1 > 2 * mcse:
        return f"{name} has the least error. The next, {second}, has {gap} more."
    if 1 - ratio > 2 * mcse:
        return f"{name} has the least error overall, but where both were scored {second} has {gap} less."
    return f"{name} and {second} have the least error, and are too close to call: they differ by {gap}."


def _caveats(view: Selection, standing: Any) -> str:
    name, words = view.estimators[standing["estimator"]], ""
    if standing["undercovers"]:
        where = f"{view.scenarios[standing['worst_scenario']]} at {standing['worst_size']}"
        words += f" The intervals of {name} cover as little as {standing['worst_coverage']:.2f}, in {where}."
    elif np.isnan(standing["worst_coverage"]):
        words += f" {name} gives no intervals."
    return words + f" Of its fits, {standing['n_failed']:,} failed." * bool(standing["n_failed"])


def ranking_table(view: Selection, estimand: str) -> Table:
    ranking = view.ranked(estimand)
    rows, is_ranked = ranking.table, ranking.table["cells"] > 0
    shown = pd.DataFrame(
        {
            "Estimator": rows["estimator"].map(view.estimators),
            "Error over the best": list(map(with_mcse, rows["relative_error"], rows["relative_error_mcse"])),
            "Cells": rows["cells"],
            "Best": rows["best"].astype(str).where(is_ranked),
            "Tied": rows["tied"].astype(str).where(is_ranked),
            "Worst coverage": list(map(with_mcse, rows["worst_coverage"], rows["worst_coverage_mcse"])),
            "Failed": rows["n_failed"],
            "CPU s": rows["seconds"].map(
                lambda seconds: np.format_float_positional(seconds, 2, False, False, "-"), "ignore"
            ),
        }
    )
    if rows["worst_coverage"].isna().all():
        shown = shown.drop(columns="Worst coverage")
    bold = np.zeros(shown.shape, bool)
    bold[0, 1] = is_ranked.sum() > 1
    caption = f"{capitalised(view.estimands[estimand])}: the estimators by their error."
    if left_out := ranking.cells_without_error:
        caption += f" In {left_out:,} more cells the least error cannot be told from 0; they count only for coverage."
    return Table(f"{estimand}_ranking", caption + view.unfinished, shown, rows, 1, bold, room_of(view))


def power_rows(view: Selection, estimand: str) -> pd.DataFrame:
    """The summary in the scenarios where `h0` is false, so that a rejection rate is a power."""
    entry, rows = view.study.estimands[estimand], view.means(estimand).dropna(subset="rejection")
    false = [
        label
        for label, truth in view.truths(estimand).items()
        if entry.h0 is not None
        and (np.abs(np.subtract(truth.values, entry.h0)) > truth.tolerance(entry.on_marker_scale)).any()
    ]
    return rows[rows["scenario"].isin(false)]


def sizes_needed(view: Selection, estimand: str) -> pd.DataFrame:
    found = [sizes_reaching(power_rows(view, estimand), "rejection", view.settings.targets.power)]
    if width := view.width_target(estimand):
        found.append(sizes_reaching(view.means(estimand), "width", width))
    return pd.concat([each for each in found if len(each)] or found, ignore_index=True)


def size_table(view: Selection, estimand: str, rows: pd.DataFrame) -> Table:
    """Of what `sizes_needed` returned."""
    goals = rows["measure"].map({"rejection": "Power", "width": "Width"}) + rows["target"].map(" {:g}".format)
    before = rows["outcome"].map({ALREADY: "at most ", NOT_REACHED: "more than "}).fillna("")
    low, high = (rows[name].map("{:.0f}".format).replace("nan", "?") for name in ("total_low", "total_high"))
    shown = {
        "Target": goals,
        "Scenario": rows["scenario"].map(view.scenarios),
        "Estimator": rows["estimator"].map(view.estimators),
        "Size": before + rows["n_healthy"].astype(str) + "x" + rows["n_diseased"].astype(str),
        "Subjects, within 2 MCSE": (low + " to " + high).where(before == ""),
    }
    caption = (
        f"The size at which the {view.estimands[estimand]} reaches its target, interpolated between the sizes that were"
        f" run. A limit beyond those shows as ?.{view.unfinished}"
    )
    return Table(f"{estimand}_sizes", caption, pd.DataFrame(shown), rows, 3, None, room_of(view))
