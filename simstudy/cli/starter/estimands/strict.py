"""The TPF when one healthy subject in twenty tests positive."""

import numpy as np

from simstudy import Model


def estimand(model: Model, fpf: float = 0.05) -> np.ndarray:
    return model.curve([fpf])
