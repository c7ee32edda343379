"""Where estimates are compared with the truth."""

import numpy as np

FPF = np.arange(101) / 100
FPF.flags.writeable = False
THRESHOLD_POINTS = 50
THRESHOLD_QUANTILES = 0.1, 0.9


def threshold_name(fpf: float) -> str:
    return f"threshold_{fpf:.12g}"
