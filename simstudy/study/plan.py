"""Which fits a study wants, which of them a folder has, and whose share each is."""

import itertools
import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from simstudy.errors import InputError
from simstudy.study.spec import CAUSES, KEY, Study, group_sizes

STATES = ["ok", "not_applicable", "failed", "stale", "missing"]  # of copies of one fit, the first counts
MOST_FITS = 20_000_000


@dataclass(frozen=True)
class Shard:
    index: int
    count: int

    @classmethod
    def parse(cls, text: str) -> "Shard":
        match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)
        if not match or int(match[1]) >= int(match[2]):
            raise InputError(f"--shard cannot be {text!r}: give i/N with i from 0 to N - 1, such as 3/40")
        return cls(int(match[1]), int(match[2]))


def ledger(study: Study, index: pd.DataFrame) -> pd.DataFrame:
    """A row for each fit that the study wants, in the order of running: replicate by replicate.

    Beside its key: its `status`, one of STATES, and the stored fit's `fingerprint`, `seconds`, `part` and `row`.
    """
    scenarios, estimators, sizes = (
        list(study.scenarios),
        list(study.estimators),
        np.array([*map(group_sizes, study.sizes)]),
    )
    shape = study.replicates, len(scenarios), len(sizes), len(estimators)
    if (count := int(np.prod(shape))) > MOST_FITS:
        raise InputError(f"the study has {count:,} fits; the limit is {MOST_FITS:,}")

    def codes(column: str, values: list[str]) -> np.ndarray:
        return pd.Index(values).get_indexer(index[column].cat.categories)[index[column].cat.codes]

    packed = [2**32, 1]
    size = pd.Index(sizes @ packed).get_indexer(index[["n_healthy", "n_diseased"]].to_numpy() @ packed)
    place = np.array([index["replicate"], codes("scenario", scenarios), size, codes("estimator", estimators)])
    wanted = np.flatnonzero((place >= 0).all(axis=0) & (place[0] < study.replicates))
    place = place[:, wanted]
    current = [study.fingerprint(*pair) for pair in itertools.product(scenarios, estimators)]
    current_codes = index["fingerprint"].cat.categories.get_indexer(current).reshape(len(scenarios), -1)
    fresh = index["fingerprint"].cat.codes.to_numpy()[wanted] == current_codes[place[1], place[3]]
    stored_state = np.where(fresh, codes("status", STATES)[wanted], STATES.index("stale"))
    best_first = np.argsort(stored_state, kind="stable")
    slots, first = np.unique(np.ravel_multi_index(tuple(place), shape)[best_first], return_index=True)
    state, source = np.full(count, STATES.index("missing")), np.full(count, -1)
    state[slots], source[slots] = stored_state[best_first[first]], wanted[best_first[first]]

    replicate, scenario, size, estimator = np.unravel_index(np.arange(count), shape)
    key = [
        pd.Categorical.from_codes(scenario, scenarios),
        *sizes[size].T,
        replicate,
        pd.Categorical.from_codes(estimator, estimators),
    ]
    stored = index[["fingerprint", "seconds", "part", "row"]].reindex(source).reset_index(drop=True)
    return stored.assign(**dict(zip(KEY, key, strict=True)), status=pd.Categorical.from_codes(state, STATES))


def shard_of(study: Study, fits: pd.DataFrame, count: int) -> np.ndarray:
    """Each fit's shard, which depends on the study alone.

    Datasets are lined up by cost and dealt out back and forth, so every shard gets its share of each kind.
    """
    labels = fits["scenario"].cat.categories
    covariates = np.array([study.scenarios[label].covariates for label in labels])
    scenario = fits["scenario"].cat.codes.to_numpy()
    healthy, diseased = fits["n_healthy"].to_numpy(), fits["n_diseased"].to_numpy()
    keys = (
        fits["replicate"],
        np.argsort(labels.argsort())[scenario],
        healthy,
        covariates[scenario],
        healthy + diseased,
    )
    rank = np.empty(len(fits), int)
    rank[np.lexsort(keys)] = np.arange(len(fits))[::-1] // len(study.estimators)
    lap, seat = np.divmod(rank, count)
    return np.where(lap % 2, count - 1 - seat, seat)


def unfinished(fits: pd.DataFrame) -> pd.Series:
    return fits["status"].isin(["stale", "missing"])


def in_words(state: str) -> str:
    return "done" if state == "ok" else state.replace("_", " ")


def tally(fits: pd.DataFrame) -> dict[str, int]:
    """How many fits are in each of the STATES."""
    return {str(state): int(count) for state, count in fits["status"].value_counts(sort=False).items()}


def stale_reasons(study: Study, fits: pd.DataFrame) -> Counter[str]:
    """How many fits are stale for each reason."""
    reasons: Counter[str] = Counter()
    stale = fits[fits["status"] == "stale"].groupby(["scenario", "estimator", "fingerprint"], observed=True).size()
    for (scenario, estimator, old), count in stale.items():
        parts = zip(CAUSES, old.split("-"), study.fingerprint(scenario, estimator).split("-"), strict=False)
        causes = [cause.format(scenario=scenario, estimator=estimator) for cause, then, now in parts if then != now]
        reasons[" and ".join(causes)] += count
    return reasons
