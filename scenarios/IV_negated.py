"""Our own repair of Scenario IV, not the paper's: the healthy mean times -1."""

from scipy.stats import norm, skewnorm

from simstudy import Scenario
from simstudy.scenarios.IV import healthy_mean

scenario = Scenario(
    title="IV negated (ours)",
    covariates={"x1": skewnorm(2, 0, 5)},
    diseased_covariates={"x1": skewnorm(1, 3, 4)},
    healthy=lambda x1: norm(-healthy_mean(x1), 0.5),
    diseased=lambda x1: norm(-3 - 0.6 * (x1 + 8) / 23, 1),
)
