"""How often the interval holds the mean estimate: the coverage that there would be without bias."""

from simstudy.core.matrices import Matrix, mean_curve
from simstudy.core.samples import Array
from simstudy.measures._formulas import rate

title = "Bias-eliminated coverage"
best = "level"


def measure(estimate: Matrix, low: Matrix, high: Matrix, tolerance: Array) -> tuple[float, float]:
    mean = mean_curve(estimate)
    return rate(lambda low, high: (low <= mean + tolerance) & (high >= mean - tolerance), low, high)
