"""The tables of a study."""

from collections.abc import Iterator

import pandas as pd

from simstudy.paper import findings
from simstudy.paper.claims import CLAIMS
from simstudy.report.style import SCORES
from simstudy.report.tables import Table, number, with_mcse
from simstudy.scoring.results import Results
from simstudy.study.keys import KEY, Key, replay_command

_COUNTS = {
    "n": "Fits",
    "n_failed": "Failed",
    "n_not_applicable": "Not applicable",
    "n_missing": "Missing",
    "n_warned": "Warned",
}
_MOST_FAILURES = 200


def _cells(rows: pd.DataFrame) -> dict[str, pd.Series]:
    size = rows["n_healthy"].astype(str) + "x" + rows["n_diseased"].astype(str)
    return {"Scenario": rows["scenario"], "Size": size, "Estimator": rows["estimator"]}


def score_table(name: str, caption: str, rows: pd.DataFrame, columns: dict[str, str] = SCORES) -> Table:
    """Means with their MCSE, and the counts behind them."""
    means = {title: list(map(with_mcse, rows[key], rows[f"{key}_mcse"])) for key, title in columns.items()}
    estimand = {"Estimand": rows["estimand"]} if "estimand" in rows and rows["estimand"].nunique() > 1 else {}
    counts = {
        title: rows[key]
        for key, title in _COUNTS.items()
        if key in rows and (key not in ("n_missing", "n_warned") or rows[key].any())
    }
    return Table(name, caption, pd.DataFrame({**_cells(rows), **estimand, **means, **counts}), rows)


def other_tables(results: Results) -> Iterator[Table]:
    yield _truth_table(results)
    if len(rows := results.diagnostics):
        columns = {"mean": "Mean"} | ({"rejection": "Rejection"} if rows["rejection"].notna().any() else {})
        table = score_table("diagnostics", "The estimators' own diagnostics (MCSE).", rows, columns)
        table.shown.insert(3, "Diagnostic", rows["diagnostic"])
        table.shown.insert(5, "Median", rows["median"].map(lambda median: number(median, 4)))
        yield table


def _truth_table(results: Results) -> Table:
    titles = {label: entry.title for label, entry in results.study.estimands.items()}
    rows = pd.DataFrame(
        {
            "Scenario": scenario,
            **{titles[label]: values[0] for label, values in truth.values.items() if len(values) == 1},
            "Numerical error": truth.error,
            "Pooled AUC": truth.pooled_auc,
            "Error of the pooled ROC": truth.pooled_error,
        }
        for scenario, truth in results.truths.items()
    )
    shown = {name: rows[name].map(lambda value: number(value, 6)) for name in rows.columns[1:]}
    errors = {name: rows[name].map("{:.0e}".format) for name in ("Numerical error", "Error of the pooled ROC")}
    return Table("truth", "The true values of the estimands that are one number.", rows.assign(**shown | errors), rows)


def failure_table(results: Results) -> Table:
    keys = map(Key._make, results.failures[KEY].itertuples(index=False))
    rows = results.failures.assign(replay=[replay_command(results.folder, key) for key in keys])
    first = rows.head(_MOST_FAILURES)
    shown = pd.DataFrame(
        {**_cells(first), "Replicate": first["replicate"], "Cause": first["message"], "To replay": first["replay"]}
    )
    return Table(
        "failures", f"Failed fits: {len(first)} of {len(rows)}. The CSV file has all, with tracebacks.", shown, rows
    )


def warning_table(results: Results) -> Table:
    rows = results.warnings.groupby(["estimator", "message"], observed=True).size().rename("fits").reset_index()
    rows = rows.sort_values("fits", ascending=False, kind="stable")
    shown = rows.head(_MOST_FAILURES).set_axis(["Estimator", "Warning", "Fits"], axis=1)
    return Table("warnings", f"Warnings: the commonest {len(shown)} of {len(rows)}. The CSV file has all.", shown, rows)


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


def finding_tables(scores: pd.DataFrame, notice: str) -> list[Table]:
    judged = findings.judge(scores)
    rows = []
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
