"""How often the truth lies below the interval."""

from simstudy.core.samples import Array
from simstudy.measures._formulas import rate

title = "Truth below"


def measure(low: Array, truth: Array, tolerance: Array) -> tuple[float, float]:
    return rate(low > truth + tolerance)
