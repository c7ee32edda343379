"""The sampler's passes over the subjects: their labels, their densities and each component's statistics."""

import math
from typing import Any

import numpy as np

from simstudy.kernels.chain import Data, DensitySums, Labels, Scratch, State
from simstudy.kernels.jit import inlined
from simstudy.kernels.lanes import TILE, maximum, minimum, positions, store, tile_at, tile_of, tile_within, total, where
from simstudy.kernels.linalg import clear, combine, combine_symmetric, normal_equations
from simstudy.kernels.mixture import component_means
from simstudy.kernels.special import exp, log


@inlined
def _running_densities(data: Data, state: State, scratch: Scratch, t: int) -> tuple[Any, Any]:
    """Leave running sums over l of w_l N(y | z' beta_l, 1 / tau_l) for tile t, divided by the largest term.

    Returns the last sum and the log of that term.
    """
    terms, y = scratch.by_component, tile_within(data.y, (t * TILE,))
    component_means(terms, state.beta, data.tiles[t])
    top = tile_of(-math.inf)
    for l in range(len(terms)):
        residual = y - tile_at(terms, (l, 0))
        term = scratch.log_weights[l] - 0.5 * state.tau[l] * residual * residual
        store(terms, (l, 0), term)
        top = maximum(top, term)
    if len(terms) == 1:
        return tile_of(1.0), top
    running = tile_of(0.0)
    for l in range(len(terms)):
        running += exp(tile_at(terms, (l, 0)) - top)
        store(terms, (l, 0), running)
    return running, top


@inlined
def add_to_sums(sums: DensitySums, at: tuple[int], log_density: Any, first: bool) -> None:
    if first:
        store(sums.first_log, at, log_density)
    log_ratio = log_density - tile_at(sums.first_log, at)
    ratio = exp(minimum(log_ratio, 500.0))
    store(sums.ratio, at, tile_at(sums.ratio, at) + ratio)
    store(sums.inverse_ratio, at, tile_at(sums.inverse_ratio, at) + 1.0 / ratio)
    store(sums.log_ratio, at, tile_at(sums.log_ratio, at) + log_ratio)
    store(sums.squared_log_ratio, at, tile_at(sums.squared_log_ratio, at) + log_ratio * log_ratio)


@inlined
def draw_labels(
    rng: Any, data: Data, state: State, labels: Labels, scratch: Scratch, sums: DensitySums, record: bool
) -> float:
    """Step 1: label_i = l with probability proportional to w_l N(y_i | z_i' beta_l, 1 / tau_l).

    The normalising sums are the subjects' densities. With `record` they are added to `sums`, for WAIC
    and LPML, and the log-likelihood is returned.
    """
    n, components, drawn = len(data.y), len(state.tau), scratch.by_subject
    for l in range(components):
        scratch.log_weights[l] = math.log(state.weights[l] * math.sqrt(state.tau[l] / (2 * math.pi)) + 1e-300)
        labels.counts[l], labels.list_of[l] = 0, l
    if components > 1:
        for i in range(n):
            drawn[i] = rng.random()
    log_likelihood, first = tile_of(0.0), sums.ratio[0] == 0
    for t in range(len(data.tiles) if record or components > 1 else 0):
        at = (t * TILE,)
        density, log_unit = _running_densities(data, state, scratch, t)
        target, label = tile_at(drawn, at) * density, tile_of(0.0)
        for l in range(components - 1):
            label += where(tile_at(scratch.by_component, (l, 0)) < target, 1.0, 0.0)
        store(drawn, at, label)
        if record:
            log_density = log_unit + log(density) if components > 1 else log_unit
            add_to_sums(sums, at, log_density, first)
            log_likelihood += where(positions(label) < n - t * TILE, log_density, 0.0)
    if components == 1:
        labels.counts[0] = n
    else:
        for i in range(n):
            k = np.uint32(drawn[i])
            labels.members[k, np.uint64(labels.counts[k])] = i
            labels.counts[k] += 1
    return total(log_likelihood)


@inlined
def summarise_components(data: Data, labels: Labels) -> None:
    """Z_l'Z_l, Z_l'y_l and y_l'y_l. The largest component's are the whole sample's less the others'."""
    largest, size = 0, data.columns
    for l in range(len(labels.counts)):
        if labels.counts[l] > labels.counts[largest]:
            largest = l
    gram, products = labels.gram[largest], labels.products[largest]
    combine_symmetric(gram, data.gram, 0.0, data.gram, size)
    combine(products, data.products, 0.0, data.products)
    labels.squares[largest] = data.squares
    for l in range(len(labels.counts)):
        if labels.counts[l] == 0:
            clear(labels.products[l])
        elif l != largest:
            members = labels.members[labels.list_of[l], : labels.counts[l]]
            labels.squares[l] = normal_equations(labels.gram[l], labels.products[l], data.rows, data.y, members, size)
            combine_symmetric(gram, gram, -1.0, labels.gram[l], size)
            combine(products, products, -1.0, labels.products[l])
            labels.squares[largest] -= labels.squares[l]
