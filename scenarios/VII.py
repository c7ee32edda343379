"""A mixture of a skew normal and a t, with weights that depend on the covariate."""

from numpy import exp, pi, sin
from scipy.stats import norm, skewnorm, t, uniform

from simstudy import Mixture, Scenario

scenario = Scenario(
    covariates={"x4": uniform(0, 1)},
    healthy=lambda x4: Mixture(
        [skewnorm(2, x4**2, 0.25), t(5, sin(pi * x4), 0.25)], weights=[exp(-2 * x4), 1 - exp(-2 * x4)]
    ),
    diseased=lambda x4: norm(sin(2 * pi * x4) + 1.5, 0.5),
)
