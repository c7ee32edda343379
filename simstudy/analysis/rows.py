"""An estimand for each row of a frame of covariates, such as new patients."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from simstudy.core.samples import Covariates, Mask
from simstudy.errors import InputError
from simstudy.inference.intervals import Estimated


def by_row(
    x: Covariates, complete: Mask, estimate: Callable[[Covariates], Estimated], width: int, at_once: int
) -> Estimated:
    """`width` values for each row. `x` holds the complete rows; the others get NaN. Equal ones are done once."""
    values = np.full((len(Estimated._fields), len(complete), width), np.nan)
    if x.size:
        codes = pd.DataFrame(x).groupby(list(x)).ngroup().to_numpy() if x else np.zeros(x.size, int)
        distinct = np.unique(codes, return_index=True)[1]
        parts = [estimate(x.take(distinct[k : k + at_once])) for k in range(0, len(distinct), at_once)]
        if (found := np.concatenate(parts, axis=1)).shape[1] != len(distinct) * width:
            raise InputError("on a user's data, an estimand that takes a grid must give as many values for each row")
        values[:, complete] = found.reshape(len(values), -1, width)[:, codes]
    return Estimated(*values.reshape(len(values), -1))
