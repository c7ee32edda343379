"""One fit again, in this process, where a debugger can reach it."""

import pdb
import traceback
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from simstudy.data.saving import save_dataset
from simstudy.errors import InputError, NotApplicable, require_known
from simstudy.inference.intervals import Estimated
from simstudy.store.archive import pinned_files, thawed
from simstudy.store.folder import read_study
from simstudy.store.parts import Store
from simstudy.store.values import read_values
from simstudy.study.fitting import Fitter
from simstudy.study.keys import Key, Task
from simstudy.study.plan import ledger, with_files_of_fits
from simstudy.study.spec import Study


def replay(folder: Path, key: Key, *, debug: bool, save_data: Path | None) -> str:
    """Print what the fit gives with today's code, and whether the stored fit is the same. Returns its status."""
    study, size = _as_it_is_now(read_study(folder)), f"{key.n_healthy}x{key.n_diseased}"
    require_known("scenario", [key.scenario], study.scenarios)
    require_known("estimator", [key.estimator], study.estimators)
    require_known("size", [size], study.scenarios[key.scenario].sizes)
    if not 0 <= key.replicate < study.replicates:
        raise InputError(f"there is no replicate {key.replicate}; they run from 0 to {study.replicates - 1}")
    study = study.narrowed_to(key)
    fitter = Fitter(study)
    with threadpool_limits(1):
        if save_data:
            save_dataset(save_data, *fitter.dataset(*key[:-1]))
        try:
            row, outcomes = fitter.fit(Task(key, tuple(study.stored_estimands(key.scenario))))
            for outcome in outcomes.values():
                if isinstance(outcome, Exception) and not isinstance(outcome, NotApplicable):
                    raise outcome
        except NotApplicable as reason:
            print(f"{key}: not applicable: {reason}")
            return "not_applicable"
        except Exception as error:
            traceback.print_exc()
            if debug:
                pdb.post_mortem(error.__traceback__)
            return "failed"
    found = {label: each for label, each in outcomes.items() if isinstance(each, Estimated)}
    numbers = [_shown(study.estimands[label].title, each) for label, each in found.items() if each.estimate.size == 1]
    print(f"{key}: {''.join(numbers)}diagnostics {row['diagnostics']}")
    print(_against_stored(folder, study, key, found))
    return "ok"


def _as_it_is_now(study: Study) -> Study:
    """With today's files, which are not added to the archive. One that is gone is read from there."""
    current = study.with_current_sources()
    is_whole = all(current.workspace.found(name).exists() for name in pinned_files(current))
    return current.model_copy(update={"archive": None}) if is_whole else thawed(study, [])


def _shown(title: str, found: Estimated) -> str:
    estimate, low, high = found.scalar
    return f"{title} {estimate:.6f}{'' if np.isnan(low) else f' ({low:.6f}, {high:.6f})'}, "


def _against_stored(folder: Path, study: Study, key: Key, found: Mapping[str, Estimated]) -> str:
    store = Store(folder, repair=False)
    stored = ledger(with_files_of_fits(study, store), store).iloc[[key.replicate]]
    if (status := stored["status"].item()) != "ok":
        return f"There is nothing to compare it with: the stored fit is {status}."
    old = read_values(store, study, stored, {label: each.estimate.size for label, each in found.items()})
    if all(np.array_equal(old[label][:, 0], each, equal_nan=True) for label, each in found.items()):
        return "The stored fit is the same, bit for bit."
    return "The stored fit differs: another CPU or library, or an unseeded estimator."
