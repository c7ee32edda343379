"""Four covariates that affect nothing."""

from scipy.stats import norm, uniform

from simstudy import Scenario

scenario = Scenario(
    covariates={name: uniform(-1, 2) for name in ("x5", "x6", "x7", "x8")}, healthy=norm(0.5, 0.5), diseased=norm(1, 1)
)
