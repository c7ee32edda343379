"""A nonlinear effect that differs between the levels of a binary covariate."""

from numpy import pi, sin
from scipy.stats import bernoulli, norm, skewnorm

from simstudy import Scenario

scenario = Scenario(
    covariates={"x1": skewnorm(2, 0, 5), "x3": bernoulli(0.5)},
    diseased_covariates={"x1": skewnorm(1, 3, 4)},
    by="x3",
    healthy=lambda x1, x3: norm(
        -sin(0.7 * pi * ((2 * x1 - 10) / 10 + 30)) * x3 + ((2 * x1 - 10) / 10) ** 2 * (1 - x3), 0.5
    ),
    diseased=lambda x1: norm(0.5 + ((2 * x1 - 10) / 10) ** 2, 1),
)
