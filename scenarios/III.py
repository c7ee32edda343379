"""Linear effects that differ between the groups, so accuracy depends on the covariate."""

from scipy.stats import norm, skewnorm

from simstudy import Scenario

scenario = Scenario(
    covariates={"x1": skewnorm(2, 0, 5)},
    diseased_covariates={"x1": skewnorm(1, 3, 4)},
    healthy=lambda x1: norm(0.25 + 0.5 * (2 * x1 - 10) / 23, 0.5),
    diseased=lambda x1: norm(0.75 + (2 * x1 - 10) / 23, 1),
)
