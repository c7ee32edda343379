"""The covariate affects nothing."""

from scipy.stats import norm, skewnorm

from simstudy import Scenario

scenario = Scenario(
    covariates={"x1": skewnorm(2, 0, 5)},
    diseased_covariates={"x1": skewnorm(1, 3, 4)},
    healthy=norm(0.5, 0.5),
    diseased=norm(1, 1),
)
