"""Four covariates with nonlinear effects, which leave accuracy alone."""

import numpy as np
from scipy.stats import norm, uniform

from simstudy import Scenario


def shift(x5: np.ndarray, x6: np.ndarray, x7: np.ndarray, x8: np.ndarray) -> np.ndarray:
    return 0.5 * np.exp(2 * x5) - x6**2 + 0.5 * x7**2 + x8


scenario = Scenario(
    covariates={name: uniform(-1, 2) for name in ("x5", "x6", "x7", "x8")},
    healthy=lambda **x: norm(shift(**x), 0.5),
    diseased=lambda **x: norm(0.5 + shift(**x), 1),
)
