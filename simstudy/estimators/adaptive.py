"""Ours, and the default: location, scale and shape adapt to the covariates, on a scale that suits the marker."""

from dataclasses import replace
from typing import Literal

import numpy as np

from simstudy.core import seeds
from simstudy.core.estimate import Estimate, Posterior
from simstudy.core.options import Chains, Draws, Knots, Sweeps
from simstudy.core.samples import Array, Sample
from simstudy.inference.posterior import from_posterior
from simstudy.models.adaptive import chains as sampling
from simstudy.models.adaptive.model import Adaptive, Form
from simstudy.models.adaptive.pilot import Pilot
from simstudy.models.adaptive.smoothing import Smoothing
from simstudy.models.adaptive.support import Support

version = 2
_WIDENING = 0.1  # of the draws about their mean, for the choices that the pilot made from the same data
_JUDGED = 250  # draws from which the curve's smoothing is judged
_REPLICATED_BEYOND = 4  # latent sd past the observed values, at most


def fit(
    healthy: Sample,
    diseased: Sample,
    rng: np.random.Generator,
    knots: Knots | Literal["auto"] | dict[str, Knots] = "auto",
    burn_in: Sweeps = 300,
    draws: Draws = 2000,
    chains: Chains = 4,
) -> Estimate:
    support = Support(healthy.y, diseased.y)
    mode = Pilot(healthy, support, knots).whole_model()
    form, stream = Form(support, mode.latent.warp, mode.model), seeds.fork(rng)
    sampled = sampling.Chains(mode, rng, chains, burn_in, draws)
    widths = support.widths(healthy.y)

    def weighted(model: Adaptive) -> Estimate:
        parameters = {"beta": model.beta, "shares": model.shares}
        return from_posterior(
            lambda **batch: Adaptive(form, **batch).as_estimate(), parameters, diseased, seeds.generator(stream)
        )

    def so_far() -> Estimate:
        kept = sampled.kept()
        model = Adaptive(form, kept.beta + _WIDENING * (kept.beta - kept.beta.mean(axis=0)), kept.shares)
        judged = weighted(model.take(np.s_[:: max(draws // _JUDGED, 1)]))
        smoothing, unsmoothed = Smoothing.judged_from(judged.batches(), diseased), weighted(model)
        diagnostics = sampled.criteria(np.log(widths + (widths == 0)))
        diagnostics |= {"scale": form.warp.name, "wild_share": float(kept.shares[:, 1:].sum(axis=1).mean())}
        return Estimate(
            threshold=model.median_threshold,
            draws=lambda: smoothing.applied_to(unsmoothed.batches(), diseased),
            diagnostics=diagnostics | {"sweeps": sampled.sweeps},
            posterior=replace(_checks(model, kept.log_likelihood, healthy, chains), longer=longer),
        )

    def longer() -> Estimate | None:
        if not sampled.can_run_on:
            return None
        sampled.run_on()
        return so_far()

    return so_far()


def _checks(model: Adaptive, log_likelihood: Array, healthy: Sample, chains: int) -> Posterior:
    def traces() -> dict[str, Array]:
        # The threshold of a tied marker may not move at all, so the trace is the FPF of a threshold that is held.
        ranks = [healthy.x[name].argsort().argsort() - len(healthy) / 2 for name in healthy.continuous]
        central = healthy.x.take(np.abs([np.zeros(len(healthy)), *ranks]).sum(axis=0).argsort()[:1])
        quantities = {"log-likelihood": log_likelihood}
        for fpf in 0.5, 0.1:
            tail = model.tail(central, model.median_threshold(central, fpf))
            quantities[f"FPF of the central threshold for {fpf}"] = np.add(*tail) / 2
        return {name: values.reshape(chains, -1) for name, values in quantities.items()}

    def simulate(rng: np.random.Generator) -> Array:
        draw = model.take(rng.integers(len(model.beta), size=1))
        latent = draw.latent_threshold(healthy.x, rng.random((1, len(healthy))))[0]
        least, most = model.form.warp.forward(np.array([healthy.y.min(), healthy.y.max()]))
        return model.form.recorded(latent.clip(least - _REPLICATED_BEYOND, most + _REPLICATED_BEYOND))

    return Posterior(chains, traces, simulate)
