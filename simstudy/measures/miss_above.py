"""How often the truth lies above the interval."""

from simstudy.core.matrices import Matrix
from simstudy.core.samples import Array
from simstudy.measures._formulas import rate

title = "Truth above"


def measure(high: Matrix, truth: Array, tolerance: Array) -> tuple[float, float]:
    return rate(lambda high: high < truth - tolerance, high)
