"""The Bayesian regressions of the healthy marker: chains, model criteria and the Estimate."""

from dataclasses import replace
from typing import Any

import numpy as np

from simstudy.core import seeds
from simstudy.core.estimate import Estimate, Posterior
from simstudy.core.grids import FPF
from simstudy.core.memory import require_memory
from simstudy.core.samples import Array, Covariates, Sample
from simstudy.core.threads import on_threads
from simstudy.errors import InputError
from simstudy.inference.posterior import from_posterior
from simstudy.kernels import chain
from simstudy.kernels.gibbs import run_chain
from simstudy.models.design import Design
from simstudy.models.normal import normal_model


def draws_size(draws: int, parameters: int) -> int:
    """How many numbers a fit holds at its peak: the draws, their working copies, and each draw's curve."""
    return draws * (3 * parameters + 2 * len(FPF))


def mixture_regression(
    healthy: Sample,
    diseased: Sample,
    rng: np.random.Generator,
    design: Design,
    *,
    components: int,
    burn_in: int,
    draws: int,
    chains: int,
    s0: float,
    a: float,
    b: float,
    alpha: float = 1.0,
    label_swaps: bool = False,
) -> Estimate:
    """Sample the posterior. Each chain burns in, and keeps its share of `draws`, rounded up.

    Each has a random stream of its own, so that threads change no bit.
    """
    if np.ptp(healthy.y) == 0:
        raise InputError("the healthy marker is constant, so it cannot be a mixture of normals")
    centre, scale, z = float(healthy.y.mean()), float(healthy.y.std(ddof=1)), design(healthy.x)
    length, columns = -(-draws // chains), z.shape[1]
    require_memory(
        draws_size(draws, components * (columns + 3)), f"{draws:,} draws of {components:,} components", "keep fewer"
    )
    data, prior = chain.data_of(z, (healthy.y - centre) / scale), chain.Prior(s0, columns + 2.0, a, b, alpha)
    kept = chain.empty_kept(data, components, chains * length)
    least_squares = np.tile(np.linalg.lstsq(z, data.y, rcond=1e-6)[0], (components, 1))
    streams = [rng] if chains == 1 else seeds.generators(rng, chains)

    def run(k: int) -> chain.DensitySums:
        # The components start equal, so the starting weights alone decide the first labels.
        weights = _published_weights(components) if chains == 1 else streams[k].dirichlet(np.full(components, 0.5))
        state = chain.state_of(weights, least_squares, np.ones(components), np.zeros(columns), np.eye(columns))
        share = chain.Kept(*(array[k * length : (k + 1) * length] for array in kept))
        labels, scratch = chain.empty_labels(data, prior, components), chain.empty_scratch(data, components)
        sums = chain.empty_sums(len(data.y))
        run_chain(streams[k], data, prior, state, labels, scratch, share, sums, burn_in, label_swaps)
        return sums

    sums = chain.pooled_sums(on_threads(run, range(chains)), length)
    sd = 1 / np.sqrt(kept.tau)

    def traces() -> dict[str, Array]:
        average = normal_model(lambda x: z.mean(axis=0, keepdims=True), centre, scale)(kept.beta, sd, kept.weights)
        quantities = {"log-likelihood": kept.log_likelihood - len(z) * np.log(scale)}
        for fpf in 0.5, 0.1:
            quantities[f"central threshold at FPF {fpf}"] = average.threshold(Covariates({}), fpf)  # type: ignore[misc]
        return {name: values.reshape(chains, length) for name, values in quantities.items()}

    def simulate(rng: np.random.Generator) -> Array:
        s = rng.integers(len(sd))
        label = rng.choice(components, size=len(z), p=kept.weights[s])
        return centre + scale * rng.normal(np.einsum("iq,iq->i", z, kept.beta[s, label]), sd[s, label])

    parameters = {"coefficients": kept.beta, "sd": sd, "weights": kept.weights}
    return replace(
        from_posterior(normal_model(design, centre, scale, single_precision=True), parameters, diseased, rng),
        diagnostics=criteria(chain.DensitySums(*(each[: len(z)] for each in sums)), len(sd), -np.log(scale)),
        posterior=Posterior(chains, traces, simulate),
    )


def _published_weights(components: int) -> Array:
    """v_l = 1 / L, which leaves the largest weight last."""
    left = (1 - 1 / components) ** np.arange(components)
    return np.append(left[:-1] / components, left[-1])


def criteria(sums: chain.DensitySums, draws: int, log_jacobian: Array | float) -> dict[str, Any]:
    """WAIC and LPML, from the densities on the marker's own scale."""
    first_log, ratio, inverse_ratio, log_ratio, squared_log_ratio = sums
    first_log = first_log + log_jacobian
    variance = (squared_log_ratio - log_ratio**2 / draws) / max(draws - 1, 1)
    return {
        "waic": float(-2 * np.sum(first_log + np.log(ratio / draws) - variance)),
        "lpml": float(np.sum(first_log - np.log(inverse_ratio / draws))),
    }
