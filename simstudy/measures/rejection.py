"""How often the interval excludes `h0`: the type I error where that is the truth, and elsewhere the power."""

from simstudy.core.matrices import Matrix
from simstudy.core.samples import Array
from simstudy.measures._formulas import rate

title = "Rejection"


def measure(low: Matrix, high: Matrix, h0: Array, tolerance: Array) -> tuple[float, float]:
    return rate(lambda low, high: (low > h0 + tolerance) | (high < h0 - tolerance), low, high)
