"""Numbers that no refactoring may change.

`python tests/golden.py` records the cases that are new, or whose declared version has been raised, and no others.

The chains are short, since these pin the arithmetic and the random streams, and say nothing of accuracy.
"""

import json
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from support import FIXTURES, estimand, scenario, simulated, true_estimand

import simstudy
from simstudy import versions
from simstudy.plugins.finding import built_in_files
from simstudy.plugins.sources import built_in_versions, dependencies
from simstudy.simulation.truth import TrueModel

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
TRUTHS = ["II", "V", "IX", "endocrine", "centre_matched"]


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
    for (name, label, quantity), rows in results.curves.groupby(["scenario", "estimator", "estimand"]):
        found[label][f"{name} {quantity}"] = rows["mean"].tolist()[3::20]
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


def estimands():
    """Each built-in estimand's truth, and its value for one fit."""
    model, found = TrueModel(scenario("II")), {}
    fit = simstudy.fit(simulated("II", 60, 40), "y", "diseased", covariates="x1", estimator="sp_normal", resamples=20)
    for name, file in built_in_files("estimand").items():
        options = {"cutoff": 1.0} if "cutoff" in estimand(name).parameters else {}
        found[f"truth of {name}"] = true_estimand(name, model, **options).values[::40]
        if not estimand(name).truth:
            rows = {"x1": [1.0, 5.0]} if estimand(name).takes_grid else None
            found[f"estimand {name}"] = (
                fit.estimand(file, rows, **options)[["estimate", "se"]][::50].to_numpy().tolist()
            )
    return found


def truths():
    """Of scenarios that take each way of integrating."""
    return {f"truth in {name}": true_estimand("paauc", TrueModel(scenario(name))).values for name in TRUTHS}


def version_of(case):
    """The declared versions that decide a case. Analyses store nothing, and have none."""
    if case in ANALYSES or case.startswith("truth in"):
        return "" if case in ANALYSES else f"truth {versions.TRUTH}"
    if case in ESTIMATORS:
        path = built_in_files("estimator")[ESTIMATORS[case].get("method", case)]
    else:
        path = built_in_files("estimand")[case.split()[-1]]
    general = f"truth {versions.TRUTH}" if case.startswith("truth") else f"framework {versions.FRAMEWORK}"
    return ", ".join([general, *map(" ".join, built_in_versions(dependencies(path, FIXTURES)).items())])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        cases = studied(scratch) | estimands() | truths() | {name: analysed(name) for name in ANALYSES}
    recorded = json.loads(PATH.read_text())
    for name, case in cases.items():
        if name not in recorded or recorded[name]["version"] != version_of(name):
            rounded = {path: float(f"{value:.10g}") for path, value in numbers(case).items()}
            recorded[name] = {"version": version_of(name), "numbers": rounded}
            print(f"Recorded {name}")
    PATH.write_text(json.dumps(recorded, indent=0) + "\n")
