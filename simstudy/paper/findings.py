"""Verdicts on the paper's claims."""

from dataclasses import asdict, replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from simstudy.paper.claims import BNP, CLAIMS, Check
from simstudy.scoring.columns import GROUP
from simstudy.study.settings import group_sizes

SAMPLERS = ["bnp_published", "bnp"]
HOLDS, FAILS, CLOSE, UNTESTED = "holds", "does not hold", "too close to call", "not tested"
OURS = {"IV": "IV_negated"}  # shown beside the paper's scenario, and never counted in a verdict
_FEWEST = 10  # replicates; below it an MCSE is itself too uncertain


def judge(scores: pd.DataFrame) -> pd.DataFrame:
    """A row for each check of each claim and sampler, with its value, MCSE and verdict.

    A check holds if it clears its bound by 2 MCSE. It fails if it misses by more than chance allows among all
    of its claim's checks (2.5%, Bonferroni).
    """
    rows_of, replicate = scores.groupby(GROUP, observed=True).indices, scores["replicate"].to_numpy()
    columns = {name: scores[name].to_numpy() for name in {check.score for claim in CLAIMS for check in claim.checks}}

    def values(check: Check, size: str, estimator: str, sampler: str) -> pd.Series:
        key = check.scenario, *group_sizes(size), sampler if estimator == BNP else estimator, check.estimand
        rows = rows_of.get(key, np.array([], int))
        return pd.Series(columns[check.score][rows], replicate[rows]).dropna()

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


def _verdict(check: Check, top: pd.Series, bottom: pd.Series | None, limit: float) -> dict[str, object]:
    if bottom is not None and not check.over_size:
        top, bottom = top.align(bottom, join="inner")
    n = len(top) if bottom is None else min(len(top), len(bottom))
    if n < _FEWEST:
        return {"value": np.nan, "mcse": np.nan, "n": n, "verdict": UNTESTED}

    def difference(factor: float) -> tuple[float, float]:
        """The mean of top less `factor` times bottom, and its MCSE. Sizes are independent; estimators are paired."""
        if bottom is None:
            return top.mean() - factor, top.sem()
        mcse = np.hypot(top.sem(), factor * bottom.sem()) if check.over_size else (top - factor * bottom).sem()
        return top.mean() - factor * bottom.mean(), mcse

    unit = 1.0 if bottom is None else bottom.mean()
    margin, mcse = difference(check.bound)
    margin *= 1 if check.relation == ">=" else -1
    verdict = HOLDS if margin > 2 * mcse else FAILS if margin < limit * mcse else CLOSE
    value = top.mean() / unit if unit else np.nan
    return {"value": value, "mcse": difference(value)[1] / unit if unit else np.nan, "n": n, "verdict": verdict}


def overall(verdicts: pd.Series) -> str:
    """The verdict on a claim, from those on its checks."""
    found = set(verdicts)
    return next(verdict for verdict in (FAILS, UNTESTED, CLOSE, HOLDS) if verdict in found)
