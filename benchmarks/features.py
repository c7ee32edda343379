"""Each analysis of a user's data, on a small and a large file, through the command and through Python."""

import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from commands import timed
from fits import as_frame, scenario_named, seconds

import simstudy
from simstudy.core import seeds

SIZES = (150, 50), (3000, 1000)
MODEL = {"status": "diseased", "covariates": "age", "by": "sex"}
# The command, its function in Python, and what they are given besides the model.
ANALYSES = [
    ("fit", "fit", {"marker": "y"}),
    ("fit", "fit", {"marker": "y", "youden": True, "specific": True, "cutoff": 30}),
    ("fit", "fit", {"marker": "rating", "youden": True}),
    ("fit", "fit", {"marker": "positive"}),
    ("fit", "fit", {"marker": "y", "cluster": "family"}),
    ("fit", "fit", {"marker": "y", "estimator": "bnp"}),
    ("fit", "fit", {"marker": "y", "estimator": "sp_empirical"}),
    ("compare", "compare", {"markers": ["y", "other"]}),
    ("regress", "roc_regression", {"marker": "y"}),
    ("increment", "incremental_value", {"marker": "y"}),
]


def _frame(size):
    rng = seeds.generator("features")
    frame = as_frame(scenario_named("endocrine").draw(rng, *size))
    y, n = frame["y"].to_numpy(), len(frame)
    others = {"other": y + rng.normal(0, 3, n), "rating": np.digitize(y, [22, 25, 28, 32]), "positive": 1 * (y > 28)}
    return frame.assign(**others, family=np.arange(n) // 2)


def _flags(keywords):
    for name, value in keywords.items():
        yield from [f"--{name}", *([] if value is True else map(str, np.ravel(value)))]


def _analysis(folder, frame, command, function, keywords):
    words = command, "data.csv", *_flags(MODEL | keywords)
    in_python = seconds(lambda: str(getattr(simstudy, function)(frame, **MODEL, **keywords)))
    return timed("", folder, *words)["Seconds"], f"{in_python:.2f}"


def _times(size):
    frame = _frame(size)
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(Path(folder, "data.csv"), index=False)
        str(result := simstudy.fit(frame, "y", **MODEL))  # which also loads the libraries
        for command, function, keywords in ANALYSES:
            yield f"`{command} {' '.join(_flags(keywords))}`", _analysis(folder, frame, command, function, keywords)
        report = timed("", folder, "fit", "data.csv", *_flags(MODEL), "--marker", "y", "--out", "report")["Seconds"]
        yield (
            "`fit --marker y --out DIR`; `save` of a result",
            (report, f"{seconds(lambda: result.save(Path(folder, 'saved'))):.2f}"),
        )
        for name in "thresholds", "centile", "specific_auc":
            yield (
                f"`{name}` of a result, for 200 rows",
                ("", f"{seconds(partial(getattr(result, name), frame[:200])):.2f}"),
            )


def analyses():
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        small, large = (dict(_times(size)) for size in SIZES)
    headings = [f"{sum(size):,} rows: {way}" for size in SIZES for way in ("command", "Python")]
    for title in small:
        yield {"Seconds": title, **dict(zip(headings, [*small[title], *large[title]], strict=True))}
