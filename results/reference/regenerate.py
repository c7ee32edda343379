"""Runs the studies behind docs/reproduction.md, or resumes them, and copies their main results here.

From the top of the repository: python results/reference/regenerate.py
"""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import simstudy
from simstudy.paper import findings
from simstudy.report.study_tables import finding_tables
from simstudy.store.merging import merge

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
    "hard": ["tables/*_ranking.md", "tables/aroc.md", "figures/heat_aroc.png", "figures/heat_threshold_0.1.png"],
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


def close_cells(cells):
    """The estimators of each scenario and size that leave a claim too close to call with the paper's sampler."""
    checks = findings.judge(cells).query("counted and sampler == 'bnp_published'")
    open_claims = checks.groupby("claim")["verdict"].transform(findings.overall) == findings.CLOSE
    close = checks[open_claims & (checks["verdict"] == findings.CLOSE)]
    others = close.assign(
        size=close["over_size"].fillna(close["size"]), estimator=close["over_estimator"].fillna(close["estimator"])
    )
    return pd.concat([close, others]).groupby(["scenario", "size"])["estimator"].unique()


def padded(scores):
    return np.pad(scores, [(0, MORE_REPLICATES - len(scores)), (0, 0)], constant_values=np.nan)


def settle_close_calls(paper):
    folder, cells = Path("results/close_calls"), {(each.cell, each.estimand): each for each in paper.cells}
    merge(folder, [paper.folder])
    for (scenario, size), estimators in close_cells(paper.cells).items():
        cell = {"scenarios": scenario, "sizes": size, "estimators": list(estimators)}
        for more in simstudy.run("paper", **cell, replicates=MORE_REPLICATES, out=folder, report=False).cells:
            fewer = {label: padded(scores) for label, scores in cells[more.cell, more.estimand].of.items()}
            cells[more.cell, more.estimand] = replace(more, of=fewer | more.of)
    notice = f" Cells that were too close to call have {MORE_REPLICATES} replicates."
    for table in finding_tables(cells.values(), notice):
        (HERE / "tables" / f"{table.name}_with_more_replicates.md").write_text(table.markdown())


settle_close_calls(keep("paper"))
for study in list(KEPT)[1:]:
    keep(study)
