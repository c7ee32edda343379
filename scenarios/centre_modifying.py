"""Accuracy differs by centre: the AROC averages the two curves, weighted by their shares of the diseased.

The lesson is from Janes and Pepe (2007); the distributions are ours.
"""

from scipy.stats import norm

from simstudy import Factor, Scenario

scenario = Scenario(
    title="Accuracy differs by centre",
    covariates={"centre": Factor({0: 0.7, 1: 0.3})},
    healthy=lambda centre: norm(-1.5 * centre, 1),
    diseased=lambda centre: norm(2.5 - 3.3 * centre, 1),
)
