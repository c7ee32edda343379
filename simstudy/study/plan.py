"""Which fits a study wants, and which of them a folder has."""

import functools
import itertools
from collections import Counter
from collections.abc import Iterator
from typing import Protocol

import numpy as np
import pandas as pd

from simstudy.errors import InputError
from simstudy.study.holdings import holding
from simstudy.study.keys import CELL, KEY, Key, Task
from simstudy.study.provenance import Provenance, agreeing
from simstudy.study.spec import CAUSES, Study

STATES = ["ok", "not_applicable", "failed", "stale", "missing"]  # of copies of one fit, the first counts
UNFINISHED = ["stale", "missing"]
STATUS = pd.CategoricalDtype(STATES, ordered=True)
MOST_FITS = 20_000_000


class Stored(Protocol):
    """What the ledger needs of a results folder."""

    index: pd.DataFrame
    provenance: dict[str, Provenance]


def status_of(estimand: str) -> str:
    """The ledger's column for one stored estimand's status."""
    return f"status of {estimand}"


def row_of(estimand: str) -> str:
    """The ledger's column for the row of the index that holds one stored estimand's values."""
    return f"row of {estimand}"


def ledger(study: Study, store: Stored) -> pd.DataFrame:
    """A row for each fit that the study wants, in the order of running: replicate by replicate.

    Beside its key: its `status`, one of STATES, and the `row` of the index that was stored for it first, with that
    row's `fingerprint` and `seconds`, whether it is `current`, and whether its last run was `interrupted`.

    Each estimand has a status and a row of its own, since one that was added to the study comes from a later run of
    the same fit. That status is NaN where the scenario is not scored on it.
    """
    fits, stored, index = _wanted(study), _stored(study, store), store.index
    first, row = _best(len(fits), stored, stored["status"].where(stored["current"], "stale").array)
    at = np.nan_to_num(row, nan=-1).astype(np.int32)
    for name in "fingerprint", "seconds":
        fits[name] = index[name].array.take(at, allow_fill=True)
    fits["row"], fits["current"] = row, first < "stale"
    current, labels = stored[stored["current"]], study.stored_estimands()
    ever_interrupted = current["fit"].isin(current.loc[current["interrupted"], "fit"])
    latest = current[ever_interrupted].drop_duplicates("fit", keep="last")
    fits["interrupted"] = fits.index.isin(latest.loc[latest["interrupted"], "fit"])
    kinds = current.groupby(["estimands", "status"], observed=True)
    kind_of_row, scored = kinds.ngroup().to_numpy(), {each: study.stored_estimands(each) for each in study.scenarios}

    @functools.cache  # most estimands fare alike, and then share their columns' memory
    def best_of(by_kind: tuple[str | None, ...]) -> tuple[pd.Series, pd.Series]:
        status, own_row = _best(len(fits), current, pd.Categorical(by_kind, dtype=STATUS)[kind_of_row])
        return pd.Series(status).fillna("missing").mask(status.isna() & (at >= 0), "stale"), pd.Series(own_row)

    for label in labels:
        held = (holding(text, status, study.estimands[label].fingerprint) for text, status in kinds.size().index)
        status, fits[row_of(label)] = best_of(tuple(each.status if each else None for each in held))
        fits[status_of(label)] = status.where(fits["scenario"].isin([s for s in scored if label in scored[s]]))
    fits["status"] = pd.Series("not_applicable", fits.index, STATUS)
    for state in "ok", "failed", "stale", "missing":  # the last that any of its estimands has
        fits["status"] = fits["status"].mask((fits[list(map(status_of, labels))] == state).any(axis=1), state)
    return fits


def _wanted(study: Study) -> pd.DataFrame:
    cells = study.cells
    if (count := study.replicates * len(cells) * len(study.estimators)) > MOST_FITS:
        raise InputError(f"the study has {count:,} fits; the limit is {MOST_FITS:,}")
    kinds = {"scenario": pd.CategoricalDtype(list(study.scenarios)), "n_healthy": np.int32, "n_diseased": np.int32}
    estimators = pd.DataFrame({"estimator": pd.Categorical(list(study.estimators), list(study.estimators))})
    once = pd.DataFrame(cells, columns=CELL).astype(kinds).merge(estimators, how="cross")
    replicate, within = np.divmod(np.arange(count, dtype=np.int32), len(once))
    return once.take(within).reset_index(drop=True).assign(replicate=replicate)[KEY]


def by_cell(study: Study, fits: pd.Series) -> np.ndarray:
    """A column of the ledger as (cells, estimators, replicates)."""
    return fits.to_numpy().reshape(study.replicates, -1, len(study.estimators)).transpose(1, 2, 0)


def _stored(study: Study, store: Stored) -> pd.DataFrame:
    """The rows of the index that have a wanted key, oldest first, with their `fit` and whether they are `current`."""
    index, fingerprint = store.index, functools.cache(study.fingerprint)
    places = {(*cell, label): k for k, (cell, label) in enumerate(itertools.product(study.cells, study.estimators))}
    kinds = index.groupby([*CELL, "estimator", "fingerprint"], observed=True)
    keys, kind = list(kinds.size().index), kinds.ngroup().to_numpy(np.int32)
    del kinds  # it is as large as the index
    place = np.array([places.get(key[:-1], -1) for key in keys], np.int32)[kind]
    is_current = np.array([key[:-1] in places and fingerprint(key[0], key[3]) == key[4] for key in keys], bool)
    rows = index["made"].array.argsort(kind="stable").astype(np.int32)
    rows = rows[((place >= 0) & (index["replicate"] < study.replicates)).to_numpy()[rows]]
    stored = index[["status", "estimands", "provenance"]].take(rows).reset_index(drop=True).astype({"status": STATUS})
    stored["row"], stored["fit"] = rows, index["replicate"].to_numpy(np.int32)[rows] * len(places) + place[rows]
    stored["interrupted"], stored["current"] = index["interrupted"].eq(True).to_numpy()[rows], is_current[kind[rows]]
    names = agreeing(_newest_first(stored[stored["current"]], store), study.later_files)
    stored["current"] &= stored["provenance"].isin(names) | stored["provenance"].isna()  # a crash leaves none
    return stored


def _newest_first(rows: pd.DataFrame, store: Stored) -> list[Provenance]:
    return [store.provenance[name] for name in rows["provenance"][::-1].dropna().unique() if name in store.provenance]


def records_in_use(study: Study, store: Stored) -> list[Provenance]:
    """The provenance of the study's current fits, the newest first."""
    stored = _stored(study, store)
    return _newest_first(stored[stored["current"]], store)


def with_files_of_fits(study: Study, store: Stored) -> Study:
    """The study, knowing the present state of every file that a stored fit has read."""
    return study.with_later_files({name for record in store.provenance.values() for name in record.files})


def _best(count: int, stored: pd.DataFrame, status: pd.Categorical) -> tuple[pd.Categorical, np.ndarray]:
    """For each fit, its best status, and the oldest row of the index that has it. NaN if it has none."""
    codes, rows = np.full(count, -1, np.int8), np.full(count, np.nan)
    for code in reversed(range(len(STATES))):  # so that a better status replaces a worse
        oldest = stored.loc[status.codes == code, ["fit", "row"]].drop_duplicates("fit")
        codes[oldest["fit"]], rows[oldest["fit"]] = code, oldest["row"]
    return pd.Categorical.from_codes(codes, dtype=STATUS), rows


def to_run(fits: pd.DataFrame, retry_failed: bool) -> pd.Series:
    """A failure that was the machine's doing, and not the estimator's, is always tried again."""
    return unfinished(fits) | ((fits["status"] == "failed") & (fits["interrupted"] | retry_failed))


def tasks(study: Study, fits: pd.DataFrame, retry_failed: bool) -> Iterator[Task]:
    """These fits, each with the estimands that it lacks."""
    labels = study.stored_estimands()
    statuses, retried = fits[list(map(status_of, labels))], fits[["interrupted"]].to_numpy() | retry_failed
    lacking = statuses.isin(UNFINISHED).to_numpy() | ((statuses == "failed").to_numpy() & retried)
    for key, lacks in zip(fits[KEY].itertuples(index=False), lacking, strict=True):
        yield Task(Key(*key), tuple(itertools.compress(labels, lacks)))


def rows_in_use(study: Study, fits: pd.DataFrame) -> pd.Index:
    """The rows of the index that the ledger points to."""
    rows = (fits[name].dropna().to_numpy(int) for name in ["row", *map(row_of, study.stored_estimands())])
    return pd.Index(functools.reduce(np.union1d, rows))


def failed_rows(study: Study, fits: pd.DataFrame) -> pd.Series:
    """For each fit in which an estimand failed, the row of the index that tells why."""
    rows = [fits[row_of(label)][fits[status_of(label)] == "failed"] for label in study.stored_estimands()]
    return pd.concat(rows).groupby(level=0).min()


def has_values(study: Study, fits: pd.DataFrame) -> pd.Series:
    """Whether any of a fit's estimands succeeded."""
    return (fits[list(map(status_of, study.stored_estimands()))] == "ok").any(axis=1)


def unfinished(fits: pd.DataFrame) -> pd.Series:
    return fits["status"].isin(UNFINISHED)


def in_words(state: str) -> str:
    return "done" if state == "ok" else state.replace("_", " ")


def tally(fits: pd.DataFrame) -> dict[str, int]:
    """How many fits are in each of the STATES."""
    return {str(state): int(count) for state, count in fits["status"].value_counts(sort=False).items()}


def stale_reasons(study: Study, fits: pd.DataFrame) -> Counter[str]:
    """How many fits are stale for each reason."""
    reasons: Counter[str] = Counter()
    labels, stale = study.stored_estimands(), fits[fits["status"] == "stale"]
    lacks = [stale[status_of(label)] == "stale" for label in labels]
    kinds = stale.groupby(["scenario", "estimator", "fingerprint", "current", *lacks], observed=True).size()
    for (scenario, estimator, old, current, *lacking), count in kinds.items():
        parts = zip(CAUSES, old.split("-"), study.fingerprint(scenario, estimator).split("-"), strict=False)
        causes = [cause.format(scenario=scenario, estimator=estimator) for cause, then, now in parts if then != now]
        if CAUSES[4] in causes:  # and with it, perhaps, how the other parts are fingerprinted
            causes = [CAUSES[4]]
        if not causes and not current:
            causes = [f"a file that {estimator} reads during its fits changed"]
        new = f"they lack {', '.join(itertools.compress(labels, lacking))}; their other estimands stay as they are"
        reasons[" and ".join(causes) or new] += count
    return reasons
