"""A healthy marker with heavy tails, which rises with age."""

from scipy.stats import norm, t, uniform

from simstudy import Scenario


def scenario(effect: float = 1.0) -> Scenario:
    return Scenario(
        covariates={"age": uniform(20, 60)},
        healthy=lambda age: t(4, loc=age / 40, scale=0.5),
        diseased=lambda age: norm(effect + age / 40, 1),
    )
