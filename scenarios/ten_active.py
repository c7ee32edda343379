"""Our own: ten covariates that all shift the marker, six nonlinearly; one changes its accuracy."""

import numpy as np
from scipy.stats import norm, uniform

from simstudy import Scenario


def shift(x: dict[str, np.ndarray]) -> np.ndarray:
    curved = 0.5 * np.exp(2 * x["x1"]) - x["x2"] ** 2 + 0.5 * x["x3"] ** 2 + 0.5 * np.sin(np.pi * x["x4"])
    return curved + np.abs(x["x5"]) + x["x6"] ** 3 + 0.3 * (x["x7"] + x["x8"] - x["x9"] - x["x10"])


scenario = Scenario(
    title="Ten active covariates (ours)",
    covariates={f"x{k}": uniform(-1, 2) for k in range(1, 11)},
    healthy=lambda **x: norm(shift(x), 0.5),
    diseased=lambda **x: norm(0.5 + 0.5 * x["x7"] + shift(x), 1),
)
