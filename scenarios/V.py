"""Two covariates with nonlinear effects, as printed."""

from numpy import exp, pi, sin
from scipy.stats import norm, skewnorm

from simstudy import Scenario

scenario = Scenario(
    covariates={"x1": skewnorm(2, 0, 5), "x2": skewnorm(2, 0, 5)},
    diseased_covariates={"x1": skewnorm(1, 3, 4), "x2": skewnorm(1, 3, 4)},
    healthy=lambda x1, x2: norm(0.5 * exp((2 * x1 - 10) / 10) - 2 * (2 * x2**2 - 10) / 10, 0.5),
    diseased=lambda x1: norm(0.5 * sin(pi * ((2 * x1 - 10) / 10 + 1)) + 0.5 * exp((2 * x1 - 10) / 10), 1),
)
