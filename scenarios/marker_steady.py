"""The second of two equally accurate markers: it does not depend on centre.

The lesson is from Janes and Pepe (2007); the distributions are ours.
"""

from scipy.stats import norm

from simstudy import Factor, Scenario

scenario = Scenario(
    title="Marker 2, same in both centres",
    covariates={"centre": Factor({0: 0.5, 1: 0.5})},
    healthy=norm(0, 1),
    diseased=norm(1.8, 1),
)
