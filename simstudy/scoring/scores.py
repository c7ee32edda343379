"""Scores of fits against the truth."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from simstudy.core.samples import Array
from simstudy.simulation.record import Truth

SCORES = ["ermse", "bias", "coverage", "width"]
SCALARS = ["aauc", "paauc"]
COLUMNS = [f"{name}{suffix}" for name in ("aroc", *SCALARS, "threshold") for suffix in ("", "_low", "_high")]
_LEAST_ERROR = 1e-6  # no probability's truth is claimed to be more accurate
_THRESHOLD_ERROR = 1e-9  # relative


def true_values(truth: Truth) -> dict[str, Array]:
    """Each estimand's truth on its grid."""
    values = {name: np.array(each) for name, each in truth.values.items()}
    return {"aroc": values["aroc"], "aroc_interior": values["aroc"][1:-1], **values}


def estimates(fits: pa.Table, truth: Truth) -> Iterator[tuple[str, Array]]:
    """Each estimand's estimates, lower limits and upper limits, (3, fits, grid); NaN where a fit has none."""

    def matrices(name: str, size: int) -> Array:
        result = np.full((3, len(fits), size), np.nan)
        for matrix, suffix in zip(result, ("", "_low", "_high"), strict=True):
            column = fits[f"{name}{suffix}"].combine_chunks()
            values = column.drop_null() if name in SCALARS else column.flatten()
            matrix[column.is_valid().to_numpy(zero_copy_only=False)] = values.to_numpy().reshape(-1, size)
        return result

    aroc = matrices("aroc", len(truth.values["aroc"]))
    yield from [("aroc", aroc), ("aroc_interior", aroc[..., 1:-1])]
    yield from ((name, matrices(name, 1)) for name in SCALARS)
    if names := [name for name in truth.values if name.startswith("threshold")]:
        thresholds = matrices("threshold", len(names) * len(truth.values[names[0]]))
        yield from zip(names, np.split(thresholds, len(names), axis=2), strict=True)


def covered(estimand: str, values: Array, truth: Truth) -> Array:
    """Whether each interval holds the truth, to its numerical accuracy, (fits, grid); NaN without an interval."""
    true, (_, low, high) = true_values(truth)[estimand], values
    slack = _THRESHOLD_ERROR * np.abs(true) if estimand.startswith("threshold") else max(truth.error, _LEAST_ERROR)
    return np.where(np.isnan(low), np.nan, (low <= true + slack) & (high >= true - slack))


def score(estimand: str, values: Array, truth: Truth) -> dict[str, Array]:
    """The SCORES of each fit."""
    error = values[0] - true_values(truth)[estimand]
    return {
        "ermse": np.sqrt(np.mean(error**2, axis=1)),
        "bias": error.mean(axis=1),
        "coverage": covered(estimand, values, truth).mean(axis=1),
        "width": (values[2] - values[1]).mean(axis=1),
    }
