"""The first of two equally accurate markers: it depends on centre, so pooling ranks it below the other.

The lesson is from Janes and Pepe (2007); the distributions are ours.
"""

from scipy.stats import norm

from simstudy import Factor, Scenario

scenario = Scenario(
    title="Marker 1, shifted by centre",
    covariates={"centre": Factor({0: 0.5, 1: 0.5})},
    healthy=lambda centre: norm(3 * centre, 1),
    diseased=lambda centre: norm(1.8 + 3 * centre, 1),
)
