"""What a study will cost, and how precise it will be."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from simstudy.engine.running import run_fits
from simstudy.errors import InputError
from simstudy.messages import say
from simstudy.scoring.results import derive
from simstudy.store.folder import existing_study
from simstudy.store.parts import Store, parts
from simstudy.store.truths import lacking_truths, save_truths
from simstudy.study import plan
from simstudy.study.keys import CELL
from simstudy.study.spec import Study

_PILOT = 3
_KIND = [*CELL, "estimator"]


@dataclass(frozen=True)
class Forecast:
    basis: str
    fits: int
    to_run: int
    core_hours: float  # of the fits still to run
    gigabytes: float  # of all the fits
    spread: pd.DataFrame  # of each score over replicates: its sd in the median cell, and in the widest


def forecast(study: Study, folder: Path, jobs: int | None) -> Forecast:
    """From the folder's fits if every scenario, size and estimator has a few, or else from a pilot."""
    existing_study(folder, study)
    fits = plan.ledger(study, Store(folder, repair=False).index)
    if (~plan.unfinished(fits)).groupby([fits[name] for name in _KIND], observed=True).sum().min() >= _PILOT:
        return _from_fits(study, fits, folder, "the stored fits")
    say(f"Running a pilot of {_PILOT} replicates, which is not kept.")
    with tempfile.TemporaryDirectory() as pilot:
        if run_fits(study.model_copy(update={"replicates": _PILOT}), Path(pilot), jobs=jobs)["missing"]:
            raise KeyboardInterrupt
        return _from_fits(study, fits, Path(pilot), f"a pilot of {_PILOT} replicates")


def _from_fits(study: Study, wanted: pd.DataFrame, folder: Path, basis: str) -> Forecast:
    index = Store(folder, repair=False).index
    # The median, because a worker's first fit also loads the kernels.
    seconds = plan.ledger(study, index).query("current").groupby(_KIND, observed=True)["seconds"].median()
    to_run = wanted[plan.unfinished(wanted)].groupby(_KIND, observed=True).size()
    save_truths(lacking_truths(study, study.scenarios, folder))
    summary = derive(folder, study.model_copy(update={"measures": {}}), read_only=True).summary
    if not (summary["n"] > 1).any():
        raise InputError("no estimator has two successful fits, so there is nothing to forecast from")
    spread = {}
    for label, entry in study.estimands.items():
        rows = summary[summary["estimand"] == label]
        for score in () if not entry.plotted else ["bias"] if entry.is_number else ["ermse", "coverage"]:
            sd = rows[f"{score}_mcse"] * np.sqrt(rows["n"])
            spread[f"{score} of {label}"] = sd.median(), sd.max()
        if entry.plotted and entry.is_number:  # a few replicates cannot show the spread of a score that is 0 or 1
            spread[f"coverage of {label}"] = np.sqrt(study.level * (1 - study.level)), 0.5
    size = sum(path.stat().st_size for path in parts(folder)) / len(index) * len(wanted)
    table = pd.DataFrame(spread, ["typical", "worst"]).T.dropna()
    return Forecast(basis, len(wanted), int(to_run.sum()), (seconds * to_run).sum() / 3600, size / 1e9, table)
