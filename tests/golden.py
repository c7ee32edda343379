"""Numbers that no refactoring may change. `python tests/golden.py` records the cases that the fixture lacks.

The chains are short, since these pin the arithmetic and the random streams, and say nothing of accuracy.
"""

import json
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from support import FIXTURES, simulated

import simstudy

PATH = FIXTURES / "golden.json"
CHAINS = {"burn_in": 30, "draws": 600, "chains": 2}
ESTIMATORS = {
    "pooled": {"draws": 600},
    "sp_normal": {"resamples": 600},
    "sp_empirical": {"resamples": 600},
    "stratified": {"resamples": 600},
    "kernel": {"resamples": 40},
    "bsp": CHAINS,
    "bnp": CHAINS,
    "bnp_published": {**CHAINS, "chains": 1},
    "adaptive": CHAINS,
    "adaptive_mode": {"resamples": 30},
    "stratified_normal": {"method": "stratified", "placements": "normal", "resamples": 50},
    "binormal": {"method": "sp_empirical", "binormal": True, "resamples": 50},
    "bootstrap": {"method": "sp_normal", "resamples": 0, "bootstrap": 20},
}
SCENARIOS = ["II", "endocrine", "centre_matched"]


def studied(folder):
    """Each estimator's estimates and interval widths in a small study."""
    config = {"scenarios": SCENARIOS, "estimators": ESTIMATORS, "sizes": ["60x40"], "replicates": 1}
    (path := Path(folder, "golden.yaml")).write_text(json.dumps(config))
    results = simstudy.run(str(path), out=Path(folder, "results"), report=False, jobs=1)
    found = {label: {} for label in ESTIMATORS}
    for row in results.scores.itertuples():
        if len(truth := results.truths[row.scenario].values.get(row.estimand, [])) == 1:
            found[row.estimator][f"{row.scenario} {row.estimand}"] = row.bias + truth[0]
        found[row.estimator][f"{row.scenario} {row.estimand} width"] = row.width
    for (scenario, label, estimand), rows in results.curves.groupby(["scenario", "estimator", "estimand"]):
        found[label][f"{scenario} {estimand}"] = rows["mean"].tolist()[3::20]
    return found


def _fitted(estimator, **keywords):
    frame, people = simulated("endocrine", 80, 50), pd.DataFrame({"age": [30, 60], "sex": ["Men", "Women"]})
    model = {"covariates": ["age"], "by": "sex", "estimator": estimator, **ESTIMATORS[estimator], **keywords}
    result = simstudy.fit(frame, "y", "diseased", youden=True, **model)
    found = {name: value for name, value in result.to_dict().items() if name not in ("aroc", "thresholds")}
    tables = {"thresholds": result.thresholds(people, 0.2), "centile": result.centile(people.assign(y=26.0))}
    tables |= {"specific_auc": result.specific_auc(people), "specific_roc": result.specific_roc(people)[::25]}
    if estimator != "adaptive":
        tables["youden thresholds"] = result.thresholds(people, "youden")
    if estimator != "sp_empirical":
        tables["density"] = result.density(people.assign(y=26.0))
    return found | {name: table[["estimate", "low", "high"]].to_numpy().tolist() for name, table in tables.items()}


def _analysed(function, markers, **keywords):
    frame = simulated("endocrine", 80, 50)
    frame["other"] = frame["y"] + 3 * np.sin(np.arange(len(frame)))
    model = {"covariates": ["age"], "by": "sex", "estimator": "sp_empirical", "resamples": 100}
    return getattr(simstudy, function)(frame, markers, "diseased", **model, **keywords).to_dict()


ANALYSES = {
    "fit sp_empirical": partial(_fitted, "sp_empirical"),
    "fit sp_normal, lower is diseased": partial(_fitted, "sp_normal", lower_is_diseased=True),
    "fit bnp, on the log scale": partial(_fitted, "bnp", log=True, knots=0),
    "fit adaptive": partial(_fitted, "adaptive", chains=1),
    "compare": partial(_analysed, "compare", ["y", "other"]),
    "regress": partial(_analysed, "roc_regression", "y"),
    "increment": partial(_analysed, "incremental_value", "y"),
}


def numbers(value, name=""):
    """Every number in nested dicts and lists, by its path."""
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {path: number for key, each in items for path, number in numbers(each, f"{name}/{key}").items()}
    return {name: value} if isinstance(value, int | float) else {}


def analysed(name):
    with warnings.catch_warnings(action="ignore"):
        return ANALYSES[name]()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        cases = studied(scratch) | {name: analysed(name) for name in ANALYSES}
    now = {name: {path: float(f"{v:.10g}") for path, v in numbers(case).items()} for name, case in cases.items()}
    PATH.write_text(json.dumps(now | (json.loads(PATH.read_text()) if PATH.exists() else {}), indent=0) + "\n")
