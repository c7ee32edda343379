"""Verdicts on the paper's claims."""

from collections.abc import Iterable
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from simstudy.core.samples import Array
from simstudy.paper.claims import BNP, CLAIMS, Check
from simstudy.scoring.columns import SCORES
from simstudy.scoring.scores import Scores
from simstudy.scoring.summary import mean_and_mcse

SAMPLERS = ["bnp_published", "bnp"]
HOLDS, FAILS, CLOSE, UNTESTED = "holds", "does not hold", "too close to call", "not tested"
OURS = {"IV": "IV_negated"}  # shown beside the paper's scenario, and never counted in a verdict
_FEWEST = 10  # replicates; below it an MCSE is itself too uncertain


def judge(cells: Iterable[Scores]) -> pd.DataFrame:
    """A row for each check of each claim and sampler, with its value, MCSE and verdict.

    A check holds if it clears its bound by 2 MCSE. It fails if it misses by more than chance allows among all
    of its claim's checks (2.5%, Bonferroni).
    """
    by_cell = {(each.cell.scenario, each.cell.size, each.estimand): each.of for each in cells}

    def values(check: Check, size: str, estimator: str, sampler: str) -> Array:
        """Of each replicate, or NaN."""
        own = by_cell.get((check.scenario, size, check.estimand), {}).get(sampler if estimator == BNP else estimator)
        return np.array([np.nan]) if own is None else np.asarray(own)[:, SCORES.index(check.score)]

    rows = []
    for number, claim in enumerate(CLAIMS, 1):
        ours = [replace(check, scenario=OURS[check.scenario]) for check in claim.checks if check.scenario in OURS]
        limit = ndtri(0.025 / len(claim.checks))
        for sampler in SAMPLERS:
            for check in claim.checks + ours:
                top, bottom = values(check, check.size, check.estimator, sampler), None
                if check.over_size or check.over_estimator:
                    size, estimator = check.over_size or check.size, check.over_estimator or check.estimator
                    bottom = values(check, size, estimator, sampler)
                row = {name: sampler if value == BNP else value for name, value in asdict(check).items()}
                counted = check.scenario not in OURS.values()
                rows.append({"claim": number, "sampler": sampler, "counted": counted, **row})
                rows[-1].update(_verdict(check, top, bottom, limit))
    return pd.DataFrame(rows)


def _verdict(check: Check, top: Array, bottom: Array | None, limit: float) -> dict[str, object]:
    if bottom is not None and not check.over_size:
        either_lacks = np.isnan(top + bottom)
        top, bottom = np.where(either_lacks, np.nan, top), np.where(either_lacks, np.nan, bottom)
    n = min(np.count_nonzero(~np.isnan(each)) for each in (top, bottom) if each is not None)
    if n < _FEWEST:
        return {"value": np.nan, "mcse": np.nan, "n": n, "verdict": UNTESTED}

    (mean, own_mcse), (unit, their_mcse) = mean_and_mcse(top), (1.0, 0.0) if bottom is None else mean_and_mcse(bottom)

    def difference(factor: float) -> tuple[float, float]:
        """The mean of top less `factor` times bottom, and its MCSE. Sizes are independent; estimators are paired."""
        if bottom is None or check.over_size:
            return mean - factor * unit, np.hypot(own_mcse, factor * their_mcse)
        return mean_and_mcse(top - factor * bottom)

    margin, mcse = difference(check.bound)
    margin *= 1 if check.relation == ">=" else -1
    verdict = HOLDS if margin > 2 * mcse else FAILS if margin < limit * mcse else CLOSE
    value = mean / unit if unit else np.nan
    return {"value": value, "mcse": difference(value)[1] / unit if unit else np.nan, "n": n, "verdict": verdict}


def overall(verdicts: pd.Series) -> str:
    """The verdict on a claim, from those on its checks."""
    found = set(verdicts)
    return next(verdict for verdict in (FAILS, UNTESTED, CLOSE, HOLDS) if verdict in found)
