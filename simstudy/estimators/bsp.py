"""Bayesian normal linear model (Inácio and Rodríguez-Álvarez 2022)."""

import numpy as np

from simstudy.core.estimate import Estimate
from simstudy.core.options import Chains, Draws, Positive, Sweeps
from simstudy.core.samples import Sample
from simstudy.models.bayesian import mixture_regression
from simstudy.models.design import linear_design

version = 2


def fit(
    healthy: Sample,
    diseased: Sample,
    rng: np.random.Generator,
    burn_in: Sweeps = 2000,
    draws: Draws = 8000,
    chains: Chains = 4,
    S0: Positive = 10.0,
    a: Positive = 2.0,
    b: Positive = 0.5,
) -> Estimate:
    design = linear_design(healthy)
    return mixture_regression(
        healthy, diseased, rng, design, components=1, burn_in=burn_in, draws=draws, chains=chains, s0=S0, a=a, b=b
    )
