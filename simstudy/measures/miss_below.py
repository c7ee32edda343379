"""How often the truth lies below the interval."""

from simstudy.core.matrices import Matrix
from simstudy.core.samples import Array
from simstudy.measures._formulas import rate

title = "Truth below"


def measure(low: Matrix, truth: Array, tolerance: Array) -> tuple[float, float]:
    return rate(lambda low: low > truth + tolerance, low)
