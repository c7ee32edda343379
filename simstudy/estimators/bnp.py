"""Dirichlet process mixture of additive normal models (Inácio and Rodríguez-Álvarez 2022)."""

from dataclasses import replace
from typing import Literal

import numpy as np

from simstudy.core.estimate import Estimate
from simstudy.core.options import Chains, Components, Draws, Knots, Positive, Sweeps
from simstudy.core.samples import Sample
from simstudy.models.bayesian import mixture_regression
from simstudy.models.design import spline_design

version = 2
AUTO_KNOTS = range(7)


def fit(
    healthy: Sample,
    diseased: Sample,
    rng: np.random.Generator,
    knots: Knots | Literal["auto"] | dict[str, Knots] = 4,
    criterion: Literal["waic", "lpml"] = "waic",
    burn_in: Sweeps = 2000,
    draws: Draws = 8000,
    chains: Chains = 4,
    label_swaps: bool = True,
    L: Components = 10,
    alpha: Positive = 1.0,
    S0: Positive = 10.0,
    a: Positive = 2.0,
    b: Positive = 0.5,
) -> Estimate:
    def fit_with(knots: int | dict[str, int]) -> Estimate:
        return mixture_regression(
            healthy,
            diseased,
            rng,
            spline_design(healthy, knots),
            components=L,
            burn_in=burn_in,
            draws=draws,
            chains=chains,
            s0=S0,
            a=a,
            b=b,
            alpha=alpha,
            label_swaps=label_swaps,
        )

    if not isinstance(knots, str):
        return fit_with(knots)
    fits = {count: fit_with(count) for count in (AUTO_KNOTS if healthy.continuous else [0])}
    best = min(fits, key=lambda count: fits[count].diagnostics[criterion] * (1 if criterion == "waic" else -1))
    table = [{"knots": count, **each.diagnostics} for count, each in fits.items()]
    return replace(fits[best], diagnostics={**fits[best].diagnostics, "knots": best, "knot_choice": table})
