"""Ours: a normal marker that rises with age, observed with one flaw. With effect 0 it is useless."""

from typing import Literal

from scipy.special import expit
from scipy.stats import norm, uniform

from simstudy import Scenario, observe

FLAWS = {
    "none": [],
    "detection_limit": observe.detection_limit(low=2.5),
    "rounding": observe.rounding(1.0),
    "contamination": observe.contamination(healthy=0.1),
    "missing": observe.missing(lambda sample: expit((sample.x["age"] - 60) / 10)),
    "clusters": observe.clusters(size=5, correlation=0.5),
}


def scenario(
    effect: float = 1.5,
    flaw: Literal["none", "detection_limit", "rounding", "contamination", "missing", "clusters"] = "none",
) -> Scenario:
    return Scenario(
        covariates={"age": uniform(20, 60)},
        diseased_covariates={"age": uniform(20, 40)},
        healthy=lambda age: norm(age / 20, 1),
        diseased=lambda age: norm(effect + age / 20, 1),
        observe=FLAWS[flaw],
    )
