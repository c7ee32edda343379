"""The blocked Gibbs sampler for a truncated Dirichlet process mixture of normal regressions.

The steps are numbered as in docs/methods.md, with tau = 1 / sigma^2 and P = S^-1.
"""

from typing import Any

import numba
import numpy as np

from simstudy.kernels import chain, linalg
from simstudy.kernels.chain import Data, DensitySums, Kept, Labels, Prior, Scratch, State
from simstudy.kernels.jit import BOOL, GENERATOR, INT, inlined, kernel
from simstudy.kernels.labelling import draw_labels, summarise_components


@inlined
def log_label_probability(labels: Labels, first: int, last: int, later: int) -> float:
    """The log of the product of B(1 + n_l, alpha + sum of n_r over r > l), for l from `first` to `last`.

    `later` is the number of subjects after `last`. The final component has no factor: v_L = 1.
    """
    result, table = 0.0, labels.log_gamma
    for l in range(last, first - 1, -1):
        count = labels.counts[np.uint64(l)]
        if l < len(labels.counts) - 1:
            result += table[0, np.uint64(count)] + table[1, np.uint64(later)] - table[2, np.uint64(count + later)]
        later += count
    return result


@inlined
def _exchange(values: Any, j: int, k: int) -> None:
    values[j], values[k] = values[k], values[j]


@inlined
def swap_labels(rng: Any, state: State, labels: Labels) -> None:
    """L Metropolis moves that each exchange two components, with v integrated out.

    beta need not move with its component, since step 3 draws it afresh.
    """
    components, counts = len(labels.counts), labels.counts
    for _ in range(components):
        j, k = int(rng.random() * components), int(rng.random() * (components - 1))
        j, k = (j, k + 1) if k >= j else (k, j)
        log_ratio = 0.0
        if counts[j] != counts[k]:
            later = 0
            for l in range(k + 1, components):
                later += counts[l]
            log_ratio -= log_label_probability(labels, j, k, later)
            _exchange(counts, j, k)
            log_ratio += log_label_probability(labels, j, k, later)
        if log_ratio >= 0 or rng.standard_exponential() > -log_ratio:
            _exchange(labels.list_of, j, k)
            _exchange(state.tau, j, k)
        else:
            _exchange(counts, j, k)


@inlined
def draw_weights(rng: Any, data: Data, prior: Prior, state: State, labels: Labels) -> None:
    """Step 2: v_l ~ Beta(1 + n_l, alpha + sum of n_r over r > l), as a ratio of gammas, and v_L = 1."""
    stick, later = 1.0, len(data.y)
    for l in range(len(state.weights) - 1):
        later -= labels.counts[l]
        broken, left = rng.standard_gamma(1.0 + labels.counts[l]), rng.standard_gamma(prior.alpha + later)
        stick /= broken + left
        state.weights[l] = stick * broken
        stick *= left
    state.weights[-1] = stick


@inlined
def draw_coefficients(rng: Any, data: Data, state: State, labels: Labels, scratch: Scratch) -> None:
    """Step 3: beta_l ~ N(V (P m + tau_l Z_l'y_l), V), with V^-1 = P + tau_l Z_l'Z_l."""
    size, systems, prior_term = data.columns, scratch.systems, scratch.vectors[0]
    linalg.multiply_symmetric(prior_term, state.precision, state.m[0], size)
    count, for_empty = 0, -1  # all empty components have V^-1 = P, and share its factor
    for l in range(len(state.tau)):
        linalg.combine(state.beta[l], prior_term, state.tau[l], labels.products[l])
        empty = labels.counts[l] == 0
        if empty and for_empty >= 0:
            systems.of_vector[l] = for_empty
            continue
        if empty:
            for_empty = count
        scale = 0.0 if empty else state.tau[l]
        linalg.combine_symmetric(systems.matrices[count], state.precision, scale, labels.gram[l], size)
        systems.of_vector[l] = count
        count += 1
    linalg.draw_normals(rng, systems, count, state.beta, size)


@inlined
def draw_precisions(rng: Any, data: Data, prior: Prior, state: State, labels: Labels, scratch: Scratch) -> None:
    """Step 4: tau_l ~ Gamma(a + n_l / 2, rate b + RSS_l / 2)."""
    for l in range(len(state.tau)):
        rss, beta, fitted = 0.0, state.beta[l], scratch.vectors[0]
        if labels.counts[l]:
            linalg.multiply_symmetric(fitted, labels.gram[l], beta, data.columns)
            linalg.combine(fitted, fitted, -2.0, labels.products[l])
            rss = max(labels.squares[l] + linalg.dot(beta, fitted), 0.0)
        state.tau[l] = rng.standard_gamma(prior.a + labels.counts[l] / 2) / (prior.b + rss / 2)


@inlined
def draw_prior_mean(rng: Any, data: Data, prior: Prior, state: State, scratch: Scratch) -> None:
    """Step 5: m ~ N(W P sum(beta_l), W), with W^-1 = S0^-1 + L P."""
    size, components, summed = data.columns, len(state.tau), scratch.vectors[0]
    linalg.clear(summed)
    for l in range(components):
        linalg.combine(summed, summed, 1.0, state.beta[l])
    linalg.multiply_symmetric(state.m[0], state.precision, summed, size)
    inverse = scratch.systems.matrices[0]
    linalg.set_diagonal(inverse, 1 / prior.s0, size)
    linalg.combine_symmetric(inverse, inverse, float(components), state.precision, size)
    scratch.systems.of_vector[0] = 0
    linalg.draw_normals(rng, scratch.systems, np.int64(1), state.m, size)


@inlined
def draw_prior_precision(rng: Any, data: Data, prior: Prior, state: State, scratch: Scratch) -> None:
    """Step 6: P ~ Wishart(nu + L, (nu Psi + sum((beta_l - m)(beta_l - m)'))^-1)."""
    size, components, scatter = data.columns, len(state.tau), scratch.systems.matrices[0]
    for l in range(components):
        linalg.combine(scratch.vectors[l], state.beta[l], -1.0, state.m[0])
    linalg.set_diagonal(scatter, prior.nu, size)
    linalg.add_cross_products(scatter, scratch.vectors, scratch.every[:components], size)
    freedom = prior.nu + components
    linalg.draw_wishart(rng, state.precision, freedom, scratch.systems, scratch.bartlett, scratch.every, size)


@inlined
def _keep(kept: Kept, s: int, state: State) -> None:
    for l in range(len(state.tau)):
        kept.weights[s, l], kept.tau[s, l] = state.weights[l], state.tau[l]
        for j in range(kept.beta.shape[2]):
            kept.beta[s, l, j] = state.beta[l, j]


def _argument_types() -> list[Any]:
    one, prior = np.ones(1), Prior(1.0, 1.0, 1.0, 1.0, 1.0)
    data, state = chain.data_of(one[None], one), chain.state_of(one, one[None], one, one, one[None])
    room = chain.empty_labels(data, prior, 1), chain.empty_scratch(data, 1), chain.empty_kept(data, 1, 1)
    return [numba.typeof(example) for example in (data, prior, state, *room, chain.empty_sums(len(data.y)))]


@kernel(GENERATOR, *_argument_types(), INT, BOOL)
def run_chain(
    rng: Any,
    data: Data,
    prior: Prior,
    state: State,
    labels: Labels,
    scratch: Scratch,
    kept: Kept,
    sums: DensitySums,
    burn_in: int,
    label_swaps: bool,
) -> None:
    """Advance `state` through `burn_in` sweeps, and then one for each draw that `kept` has room for."""
    draws = len(kept.tau)
    for s in range(-burn_in, draws + 1):
        # Step 1 sees the densities under the sweep before, so the last draw needs one more.
        log_likelihood = draw_labels(rng, data, state, labels, scratch, sums, s > 0)
        if s > 0:
            kept.log_likelihood[s - 1] = log_likelihood
        if s == draws:
            break
        if label_swaps and len(state.tau) > 1:
            swap_labels(rng, state, labels)
        summarise_components(data, labels)
        draw_weights(rng, data, prior, state, labels)
        draw_coefficients(rng, data, state, labels, scratch)
        draw_precisions(rng, data, prior, state, labels, scratch)
        draw_prior_mean(rng, data, prior, state, scratch)
        draw_prior_precision(rng, data, prior, state, scratch)
        if s >= 0:
            _keep(kept, s, state)
