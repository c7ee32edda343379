"""Runs the studies behind docs/reproduction.md, or resumes them, and copies their main results here.

From the top of the repository: python results/reference/regenerate.py
"""

import shutil
from pathlib import Path

import pandas as pd
from simstudy.study.merging import merge
from simstudy.study.summary import GROUP

import simstudy
from simstudy.report.study_tables import finding_tables
from simstudy.study import findings

HERE = Path(__file__).parent
MORE_REPLICATES = 300
KEPT = {
    "paper": [
        "summary.parquet",
        "tables/*.md",
        "figures/ermse_aroc.png",
        "figures/curves_200x200.png",
        "figures/thresholds_200x200.png",
        "figures/coverage_by_fpf_200x200.png",
    ],
    "knots": ["tables/aroc.md", "tables/model_choice.md"],
    "ten_covariates": ["tables/aroc.md", "tables/aauc.md"],
    "sensitivity": ["tables/versus.md"],
    "janes_pepe": ["tables/aauc.md", "tables/truth.md", "figures/curves_200x200.png"],
}


def keep(name):
    results = simstudy.run(name)
    for path in (path for pattern in KEPT[name] for path in results.folder.glob(pattern)):
        copy = HERE / ("" if name == "paper" else name) / path.relative_to(results.folder)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    return results


def close_cells(scores):
    """The estimators of each scenario and size that leave a claim too close to call with the paper's sampler."""
    checks = findings.judge(scores).query("counted and sampler == 'bnp_published'")
    open_claims = checks.groupby("claim")["verdict"].transform(findings.overall) == findings.CLOSE
    close = checks[open_claims & (checks["verdict"] == findings.CLOSE)]
    others = close.assign(
        size=close["over_size"].fillna(close["size"]), estimator=close["over_estimator"].fillna(close["estimator"])
    )
    return pd.concat([close, others]).groupby(["scenario", "size"])["estimator"].unique()


def settle_close_calls(paper):
    folder, scores = Path("results/close_calls"), [paper.scores]
    merge(folder, [paper.folder])
    for (scenario, size), estimators in close_cells(paper.scores).items():
        cell = {"scenarios": scenario, "sizes": size, "estimators": list(estimators)}
        scores.append(simstudy.run("paper", **cell, replicates=MORE_REPLICATES, out=folder, report=False).scores)
    notice = f" Cells that were too close to call have {MORE_REPLICATES} replicates."
    for table in finding_tables(pd.concat(scores).drop_duplicates([*GROUP, "replicate"]), notice):
        (HERE / "tables" / f"{table.name}_with_more_replicates.md").write_text(table.markdown())


settle_close_calls(keep("paper"))
for study in list(KEPT)[1:]:
    keep(study)
