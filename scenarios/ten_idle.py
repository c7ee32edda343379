"""Our own: ten covariates that affect nothing."""

from scipy.stats import norm, uniform

from simstudy import Scenario

scenario = Scenario(
    title="Ten idle covariates (ours)",
    covariates={f"x{k}": uniform(-1, 2) for k in range(1, 11)},
    healthy=norm(0.5, 0.5),
    diseased=norm(1, 1),
)
