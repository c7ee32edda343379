"""Before stored fits are built on: doing one again, to see whether its estimator still gives the same values.

That catches what no file's hash shows: another library, an environment variable, or data that compiled code reads.
"""

from collections.abc import Iterable, Mapping
from contextlib import closing

import numpy as np
import pandas as pd

from simstudy.engine.dispatch import outcomes
from simstudy.errors import InputError
from simstudy.kernels.jit import compile_all
from simstudy.messages import say
from simstudy.plugins.rscript import installed_versions
from simstudy.plugins.sources import digest
from simstudy.store.parts import Store
from simstudy.store.values import read_values
from simstudy.study import plan
from simstudy.study.files import estimator_of
from simstudy.study.fitting import Row
from simstudy.study.keys import KEY, Key, Task
from simstudy.study.provenance import Provenance, cpu, installed_packages
from simstudy.study.spec import Study

_SAME = 1e-8  # relative; what a library's new order of sums may change


def with_revisions(study: Study, revisions: Mapping[str, str]) -> Study:
    changed = {
        label: study.estimators[label].model_copy(update={"revision": each}) for label, each in revisions.items()
    }
    return study.model_copy(update={"estimators": study.estimators | changed})


def _stored_revisions(study: Study, store: Store, key: Key) -> list[str]:
    """Those under which an estimator has fits in a scenario, the newest first."""
    rest = study.fingerprint(key.scenario, key.estimator).rpartition("-")[0]
    own = store.index[store.index["estimator"] == key.estimator].sort_values("made", ascending=False)
    return [each.rpartition("-")[2] for each in own["fingerprint"].unique() if each.startswith(f"{rest}-")]


def with_last_revisions(study: Study, store: Store, held: Study | None) -> Study:
    """Each estimator takes up the revision of the folder's last run, or else that of its newest fits."""
    revisions = {}
    for label in study.estimators:
        if held and label in held.estimators:
            revisions[label] = held.estimators[label].revision
            continue
        stored = (
            each for name in study.scenarios for each in _stored_revisions(study, store, Key(name, 0, 0, 0, label))
        )
        revisions[label] = next(stored, study.estimators[label].revision)
    return with_revisions(study, revisions)


def verified(study: Study, store: Store, jobs: int, *, is_queued: bool = False) -> Study:
    """The study, with another revision for each estimator that no longer gives its stored values.

    A queued job cannot change the study that others share. It checks only under other packages, and then refuses.
    """
    trials = _trials(study, store, is_queued)
    redone, revisions = _redone(study, list(trials), jobs), dict[str, str]()
    differing = [task for task, row in redone.items() if not _is_stored(study, store, task, row)]
    again = _redone(study, differing, jobs)
    for task in differing:
        label, because = task.key.estimator, "".join(f" with another {name}" for name in trials[task][:3])
        if not _same(redone[task]["values"], again.get(task, {}).get("values", {})):
            say(f"{label} does not repeat under its seed, so its stored fits cannot be checked; they are kept.")
        elif is_queued:
            raise InputError(f"{label} does not give its stored values here{because}, so its fits would not match")
        elif label not in revisions:
            say(f"{label} does not give the stored values of {task.key}{because}.")
            earlier = _stored_revisions(study, store, task.key)
            known = (
                each for each in earlier if _is_stored(with_revisions(study, {label: each}), store, task, redone[task])
            )
            values = [np.nan_to_num(each).tolist() for each in redone[task]["values"].values()]
            revisions[label] = next(known, digest(values))
    return with_revisions(study, revisions)


def _trials(study: Study, store: Store, is_queued: bool) -> dict[Task, list[str]]:
    """The fits to do again, each with what is known to have changed since it was made."""
    fits, installed, trials = plan.ledger(study, store), installed_packages(), {}
    fits["provenance"] = store.index["provenance"].reindex(fits["row"]).array
    for label, own in fits.groupby("estimator", observed=True):
        entry, done = study.estimators[str(label)], own[own["current"] & plan.has_values(study, own)]
        records = {name: store.provenance[name] for name in done["provenance"].dropna().unique()}
        present = installed | _r_packages(study, str(label), records.values())
        changes = {name: record.differences(present, environment=not is_queued) for name, record in records.items()}
        if records and all(changes.values()):  # no fit was made as it would be now
            chosen = done.sort_values("provenance", key=lambda names: _on_another_cpu(names, store), kind="stable")
            chosen = chosen.drop_duplicates("scenario")
        elif entry.files and plan.unfinished(own).any() and not is_queued:
            chosen = done[~_on_another_cpu(done["provenance"], store)].head(1)
        else:
            continue
        for _, fit in chosen.iterrows():
            labels = [each for each in study.stored_estimands() if fit[plan.status_of(each)] == "ok"]
            trials[Task(Key(*fit[KEY].astype(object)), tuple(labels))] = changes[fit["provenance"]]
    return trials


def _r_packages(study: Study, label: str, records: Iterable[Provenance]) -> dict[str, str]:
    """The present versions of those that an estimator's fits have loaded."""
    if not (names := sorted({name for record in records for name in record.packages if name.startswith("R:")})):
        return {}
    with (file := estimator_of(study, label)).watched():
        return installed_versions(file.path, study.workspace.root, names)


def _on_another_cpu(names: pd.Series, store: Store) -> pd.Series:
    return names.isin([name for name, record in store.provenance.items() if record.cpu != cpu()])


def _redone(study: Study, tasks: list[Task], jobs: int) -> dict[Task, Row]:
    """Those that succeed. If one fails now, so will the new fits, and nothing is gained by dropping the old."""
    if not tasks:
        return {}
    compile_all()
    with closing(outcomes(study, tasks, jobs)) as finishing:
        rows = {task: row for finished in finishing for task, row in finished}
    if len(rows) < len(tasks):
        raise KeyboardInterrupt
    return {task: rows[task] for task in tasks if rows[task].get("values")}


def _is_stored(study: Study, store: Store, task: Task, row: Row) -> bool:
    fit = plan.ledger(study.narrowed_to(task.key), store).iloc[[-1]]
    stored = read_values(store, study, fit, {label: each.estimate.size for label, each in row["values"].items()})
    return _same(row["values"], {label: values[:, 0] for label, values in stored.items()})


def _same(first: Mapping[str, np.ndarray], second: Mapping[str, np.ndarray]) -> bool:
    def close(one: np.ndarray, other: np.ndarray) -> bool:
        return np.allclose(one, other, 0, _SAME * np.nanmax(np.abs(one)), equal_nan=True)

    return first.keys() == second.keys() and all(close(first[label], second[label]) for label in first)
