"""Whose share each fit is, when a study is split among jobs."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from simstudy.errors import InputError
from simstudy.study.spec import Study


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
