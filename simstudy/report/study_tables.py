"""A study's other tables: the truth, diagnostics, failures, warnings, and the paper's findings."""

from collections.abc import Iterable, Iterator

import pandas as pd

from simstudy.paper import findings
from simstudy.paper.claims import CLAIMS
from simstudy.report.score_tables import key_columns, room_of, score_table
from simstudy.report.selection import Selection
from simstudy.report.tables import Table, number
from simstudy.scoring.scores import Scores
from simstudy.study.keys import KEY, Key, replay_command

FINDINGS = (
    "The claims of the paper's section 5.3, by criteria of ours that were fixed in advance. A claim holds if"
    " every check clears its bound by 2 MCSE, and does not if one misses by more than chance allows."
    " IV_negated is checked beside IV, but counts in no verdict."
)
_MOST_FAILURES = 200


def other_tables(view: Selection) -> Iterator[Table]:
    yield _truth_table(view)
    if len(rows := view.rows(view.results.diagnostics)):
        columns = {"mean": "Mean", "median": "Median", "rejection": "Rejection"}
        caption = "The estimators' own diagnostics (MCSE)."
        yield score_table(view, "diagnostics", caption, rows, columns, within=["diagnostic"])


def _truth_table(view: Selection) -> Table:
    rows = pd.DataFrame(
        {
            "Scenario": scenario,
            **{title: truth.values[k][0] for k, title in view.estimands.items() if len(truth.values.get(k, ())) == 1},
            "Numerical error": truth.error,
            "Pooled AUC": truth.pooled_auc,
            "Error of the pooled ROC": truth.pooled_error,
        }
        for scenario, truth in ((label, view.results.truths[label]) for label in view.scenarios)
    )
    shown = {name: rows[name].map(lambda value: number(value, 6)) for name in rows.columns[1:]}
    shown |= {name: rows[name].map("{:.0e}".format) for name in ("Numerical error", "Error of the pooled ROC")}
    shown["Scenario"] = rows["Scenario"].map(view.scenarios)
    caption = "The true values of the estimands that are one number."
    return Table("truth", caption, rows.assign(**shown), rows, room=room_of(view))


def failure_tables(view: Selection) -> Iterator[Table]:
    if len(rows := view.rows(view.results.failures)):
        fits = map(Key._make, rows[KEY].itertuples(index=False))
        rows = rows.assign(replay=[replay_command(view.results.folder, key) for key in fits])
        first = rows.head(_MOST_FAILURES)
        shown = {name.title(): key_columns(view, first)[name] for name in ("scenario", "size", "estimator")}
        shown |= {"Replicate": first["replicate"], "Cause": first["message"], "To replay": first["replay"]}
        caption = f"Failed fits: {len(first)} of {len(rows)}. The CSV file has all, with tracebacks."
        yield Table("failures", caption, pd.DataFrame(shown), rows, keys=4, room=room_of(view))


def warning_tables(view: Selection) -> Iterator[Table]:
    if len(rows := view.rows(view.results.warnings)):
        rows = rows.groupby(["estimator", "message"], observed=True).size().rename("fits").reset_index()
        rows = rows.sort_values("fits", ascending=False, kind="stable")
        shown = rows.assign(estimator=rows["estimator"].map(view.estimators)).head(_MOST_FAILURES)
        caption = f"Warnings: the commonest {len(shown)} of {len(rows)}. The CSV file has all."
        yield Table(
            "warnings", caption, shown.set_axis(["Estimator", "Warning", "Fits"], axis=1), rows, room=room_of(view)
        )


def _describe(check: pd.Series) -> str:
    other = check["over_estimator"] if pd.notna(check["over_estimator"]) else check["over_size"]
    ratio = f" over {other}'s" if pd.notna(other) else ""
    quantity = f"{check['estimator']} {check['estimand']} {check['score']}{ratio}"
    value = f"{number(check['value'])} ({number(check['mcse'])})"
    return (
        f"{check['scenario']} {check['size']}: {quantity} is {value}, against {check['relation']} {check['bound']:.3g}"
    )


def _verdict(checks: pd.DataFrame) -> str:
    """The verdict, and the scenarios that decide it."""
    verdict = findings.overall(checks["verdict"])
    deciding = checks.loc[checks["verdict"] == verdict, "scenario"].unique()
    return f"{verdict} ({', '.join(deciding)})" if verdict in (findings.FAILS, findings.CLOSE) else verdict


def finding_tables(cells: Iterable[Scores], notice: str) -> list[Table]:
    judged, rows = findings.judge(cells), []
    for k, claim in enumerate(CLAIMS, 1):
        counted = judged[(judged["claim"] == k) & judged["counted"]]
        published, swapped = (counted[counted["sampler"] == sampler] for sampler in findings.SAMPLERS)
        deciding = published[published["verdict"] == findings.overall(published["verdict"])]
        sign = deciding["relation"].map({">=": 1, "<=": -1})
        margin = sign * (deciding["value"] - deciding["bound"]) / deciding["mcse"]
        rows.append(
            {
                "": k,
                "Claim": claim.statement,
                "Criterion": claim.criterion,
                "With bnp_published": _verdict(published),
                "With bnp": _verdict(swapped),
                "Checks that hold": f"{(published['verdict'] == findings.HOLDS).sum()} of {len(published)}",
                "Deciding check (MCSE)": _describe(deciding.loc[margin.idxmin()]) if margin.notna().any() else "",
            }
        )
    doubtful = judged[judged["verdict"].isin([findings.FAILS, findings.CLOSE])]
    details = doubtful[["claim", "sampler", "verdict"]].assign(check=[_describe(row) for _, row in doubtful.iterrows()])
    return [
        Table("findings", f"Verdicts. The last two columns are for bnp_published.{notice}", pd.DataFrame(rows)),
        Table("finding_checks", f"The checks that do not clearly hold. The CSV file has all.{notice}", details, judged),
    ]
