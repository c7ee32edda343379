"""How often the truth lies above the interval."""

from simstudy.core.samples import Array
from simstudy.measures._formulas import rate

title = "Truth above"


def measure(high: Array, truth: Array, tolerance: Array) -> tuple[float, float]:
    return rate(high < truth - tolerance)
