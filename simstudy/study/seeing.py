"""What an estimator of a study gets to see of a dataset."""

from dataclasses import replace

import numpy as np

from simstudy.core.samples import Covariates, Sample
from simstudy.core.view import Scale, View
from simstudy.errors import InputError, NotApplicable
from simstudy.simulation.scenario import Scenario
from simstudy.study.spec import EstimatorEntry

MARKER_NAMES = "y", "marker"  # in `log`, unless a covariate has the name


def view_of(entry: EstimatorEntry, scenario: Scenario) -> View:
    names = list(scenario.healthy.covariates)
    seen = names if entry.covariates is None else entry.covariates
    logged = [name for name in entry.log if name in names or name not in MARKER_NAMES]
    for name in (name for name in [*seen, *logged] if name not in names):
        raise NotApplicable(f"the scenario has no covariate {name!r}")
    for name in (name for name in logged if name in scenario.factors or name not in seen):
        raise NotApplicable(f"{name} is a factor or is not among its covariates, so it has no logarithm")
    hidden = tuple(name for name in names if name not in seen)
    return View(Scale(log=len(logged) < len(entry.log)), hidden, tuple(logged))


def as_seen(sample: Sample, view: View, entry: EstimatorEntry) -> Sample:
    sample = view.of_sample(sample)
    return sample if entry.clusters else replace(sample, cluster=None)


def complete_rows(sample: Sample, group: str) -> Sample:
    if (complete := sample.complete).all() and len(sample):
        return sample
    if not complete.any():
        raise InputError(f"no {group} subject is complete")
    kept = sample.take(np.flatnonzero(complete))
    # Levels go back to text or numbers, now that none is None.
    x = {name: np.array(column.tolist()) if column.dtype == object else column for name, column in kept.x.items()}
    return replace(kept, x=Covariates(x, len(kept)))
