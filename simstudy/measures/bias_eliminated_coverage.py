"""How often the interval holds the mean estimate: the coverage that there would be without bias."""

from simstudy.core.samples import Array
from simstudy.measures._formulas import rate

title = "Bias-eliminated coverage"


def measure(estimate: Array, low: Array, high: Array, tolerance: Array) -> tuple[float, float]:
    mean = estimate.mean(axis=0)
    return rate((low <= mean + tolerance) & (high >= mean - tolerance))
