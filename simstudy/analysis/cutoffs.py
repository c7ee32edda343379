"""The shares of the healthy and of the diseased who test positive at one cut-off, whatever their covariates."""

import numpy as np
from scipy.special import betaincinv

from simstudy.core.estimate import Interval
from simstudy.core.samples import Sample


def positive_share(group: Sample, cutoff: float, level: float) -> Interval:
    """With Clopper and Pearson's limits. Clusters make the number of rows an effective one (Korn and Graubard 1998)."""
    positive = group.y > cutoff
    share, n = float(positive.mean()), float(len(group))
    if group.cluster is not None:
        _, cluster = np.unique(group.cluster, return_inverse=True)
        count = cluster.max() + 1
        variance = np.square(np.bincount(cluster, positive - share)).sum() / n**2 * count / (count - 1)
        n = min(n, share * (1 - share) / variance) if variance else count
    events, tail = n * share, (1 - level) / 2
    low = betaincinv(events, n - events + 1, tail) if share > 0 else 0.0
    high = betaincinv(events + 1, n - events, 1 - tail) if share < 1 else 1.0
    return Interval(share, float(low), float(high))
