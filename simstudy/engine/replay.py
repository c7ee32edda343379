"""One fit again, in this process, where a debugger can reach it."""

import pdb
import traceback
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from simstudy.data.saving import save_dataset
from simstudy.errors import InputError, NotApplicable, unknown
from simstudy.scoring.scores import COLUMNS
from simstudy.store.folder import read_study
from simstudy.store.parts import Store
from simstudy.study.fitting import Fitter
from simstudy.study.plan import ledger
from simstudy.study.spec import Key


def replay(folder: Path, key: Key, *, debug: bool, save_data: Path | None) -> str:
    """Print what the fit gives with today's code, and whether the stored fit is the same. Returns its status."""
    study, size = read_study(folder).with_current_sources(), f"{key.n_healthy}x{key.n_diseased}"
    given = [("scenario", key.scenario, study.scenarios), ("size", size, study.sizes)]
    for kind, name, known in [*given, ("estimator", key.estimator, study.estimators)]:
        if name not in known:
            raise unknown(kind, name, known)
    if not 0 <= key.replicate < study.replicates:
        raise InputError(f"there is no replicate {key.replicate}; they run from 0 to {study.replicates - 1}")
    only = {
        "scenarios": {key.scenario: study.scenarios[key.scenario]},
        "estimators": {key.estimator: study.estimators[key.estimator]},
        "sizes": [size],
    }
    study = study.model_copy(update=only)
    fitter = Fitter(study)
    with threadpool_limits(1):
        if save_data:
            save_dataset(save_data, *fitter.dataset(*key[:-1]))
        try:
            row = fitter.fit(key)
        except NotApplicable as reason:
            print(f"{key}: not applicable: {reason}")
            return "not_applicable"
        except Exception as error:
            traceback.print_exc()
            if debug:
                pdb.post_mortem(error.__traceback__)
            return "failed"
    limits = "" if np.isnan(row["aauc_low"]) else f" ({row['aauc_low']:.6f}, {row['aauc_high']:.6f})"
    print(f"{key}: AAUC {row['aauc']:.6f}{limits}, diagnostics {row['diagnostics']}")
    store = Store(folder, repair=False)
    stored = ledger(study, store.index).iloc[[key.replicate]]
    if (status := stored["status"].item()) == "ok":
        (old,) = store.read(stored, COLUMNS).to_pylist()
        same = all(np.array_equal(row[name], old[name], equal_nan=True) for name in COLUMNS if name in row)
        print(
            "The stored fit is the same, bit for bit."
            if same
            else "The stored fit differs: another CPU or library, or an unseeded estimator."
        )
    else:
        print(f"There is nothing to compare it with: the stored fit is {status}.")
    return "ok"
