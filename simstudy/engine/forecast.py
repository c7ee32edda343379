"""What a study will cost, and how precise it will be."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from simstudy.engine.running import run_fits
from simstudy.engine.verifying import with_last_revisions
from simstudy.errors import InputError
from simstudy.messages import say
from simstudy.scoring.results import derive
from simstudy.store.folder import existing_study
from simstudy.store.parts import Store, parts
from simstudy.store.truths import has_truths
from simstudy.study import plan
from simstudy.study.keys import CELL
from simstudy.study.spec import Study

_PILOT, _FEW = 3, 20  # replicates
_NOMINAL_REPLICATES = 4  # at the nominal level, that are added to those behind a coverage
_KIND = [*CELL, "estimator"]


@dataclass(frozen=True)
class Forecast:
    basis: str
    fits: int
    to_run: int
    core_hours: float  # of the fits still to run
    gigabytes: float  # of all the fits
    spread: pd.DataFrame  # of each score over replicates: its sd in the median cell, and in the widest
    rough: bool


def forecast(study: Study, folder: Path, jobs: int | None) -> Forecast:
    """From the folder's fits if every scenario, size and estimator has a few, or else from a pilot. It only reads."""
    store = Store(folder, repair=False)
    study = with_last_revisions(plan.with_files_of_fits(study, store), store, existing_study(folder, study))
    study = study.model_copy(update={"measures": {}})
    fits = plan.ledger(study, store)
    fewest = (~plan.unfinished(fits)).groupby([fits[name] for name in _KIND], observed=True).sum().min()
    if fewest >= _PILOT and has_truths(study, folder):
        return _from_fits(study, fits, folder, store, "the stored fits")
    say(f"Running a pilot of {_PILOT} replicates, which is not kept.")
    with tempfile.TemporaryDirectory() as name:
        piloted, counts = run_fits(study.model_copy(update={"replicates": _PILOT}), pilot := Path(name), jobs=jobs)
        if counts["missing"]:
            raise KeyboardInterrupt
        return _from_fits(piloted, fits, pilot, Store(pilot), f"a pilot of {_PILOT} replicates")


def _from_fits(study: Study, wanted: pd.DataFrame, folder: Path, store: Store, basis: str) -> Forecast:
    # The median, because a worker's first fit also loads the kernels.
    seconds = plan.ledger(study, store).query("current").groupby(_KIND, observed=True)["seconds"].median()
    to_run = wanted[plan.to_run(wanted, retry_failed=False)].groupby(_KIND, observed=True).size()
    summary = derive(folder, study, store=store).summary
    if not (summary["n"] > 1).any():
        raise InputError("no estimator has two successful fits, so there is nothing to forecast from")
    spread = {}
    for label, entry in (each for each in study.estimands.items() if each[1].plotted):
        rows = summary[summary["estimand"] == label]
        sds = {score: rows[f"{score}_mcse"] * np.sqrt(rows["n"]) for score in ("ermse", "bias", "coverage")}
        if entry.is_number:  # a few replicates, all covered, would show no spread
            count = rows["n_intervals"]
            rate = (rows["coverage"] * count + _NOMINAL_REPLICATES * study.level) / (count + _NOMINAL_REPLICATES)
            sds["coverage"] = np.sqrt(rate * (1 - rate))
        for score in "bias" if entry.is_number else "ermse", "coverage":
            spread[f"{score} of {label}"] = sds[score].median(), sds[score].max()
    size = sum(path.stat().st_size for path in parts(folder)) / len(store.index) * len(wanted)
    table, hours = pd.DataFrame(spread, ["typical", "worst"]).T.dropna(), (seconds * to_run).sum() / 3600
    return Forecast(basis, len(wanted), int(to_run.sum()), hours, size / 1e9, table, summary["n"].max() < _FEW)
