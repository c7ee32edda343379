"""The FPFs at which curves are given, and those among which a point on one is sought."""

import numpy as np

FPF, FINE_FPF = np.arange(101) / 100, np.arange(2001) / 2000
FPF.flags.writeable = FINE_FPF.flags.writeable = False
