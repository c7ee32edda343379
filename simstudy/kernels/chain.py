"""What a chain of the Gibbs sampler holds: n subjects, Q columns, L components and S kept draws."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from simstudy.kernels.lanes import TILE, aligned_zeros, as_rows, as_tiles, padded
from simstudy.kernels.linalg import Systems, systems

Array = NDArray[np.float64]
Indices = NDArray[np.int64]


class Prior(NamedTuple):
    """m ~ N(0, s0 I), P ~ Wishart(nu, I / nu), tau ~ Gamma(a, rate b), v ~ Beta(1, alpha)."""

    s0: float
    nu: float
    a: float
    b: float
    alpha: float


class Data(NamedTuple):
    """The standardised healthy sample, in the layouts that the steps read."""

    columns: int  # Q
    y: Array  # (n,)
    rows: Array
    tiles: Array
    gram: Array  # Z'Z
    products: Array  # Z'y
    squares: float  # y'y


class State(NamedTuple):
    weights: Array  # (L,)
    beta: Array  # (L, Q)
    tau: Array  # (L,)
    m: Array  # (1, Q)
    precision: Array  # P, (Q, Q)


class Labels(NamedTuple):
    """Who is in each component, and its sufficient statistics."""

    counts: Indices  # (L,)
    members: Indices  # (L, n): lists of subjects ...
    list_of: Indices  # (L,): ... of which component l has this one, so that a swap moves no subject
    gram: Array  # (L, Q, Q)
    products: Array  # (L, Q)
    squares: Array  # (L,)
    log_gamma: Array  # (3, n + 1): of k + 1, k + alpha and k + 1 + alpha


class Scratch(NamedTuple):
    systems: Systems
    by_component: Array  # (L, TILE)
    log_weights: Array  # (L,)
    by_subject: Array  # (n,)
    vectors: Array  # (L, Q)
    bartlett: Array  # (2, Q, Q)
    every: Indices  # 0, 1, 2, ...


class Kept(NamedTuple):
    weights: Array  # (S, L)
    beta: Array  # (S, L, Q), without padding
    tau: Array  # (S, L)
    log_likelihood: Array  # (S,)


class DensitySums(NamedTuple):
    """Sums over draws of each subject's density f, relative to its first so that none overflows. All (n,)."""

    first_log: Array
    ratio: Array
    inverse_ratio: Array
    log_ratio: Array
    squared_log_ratio: Array


def data_of(design: Array, y: Array) -> Data:
    rows = as_rows(design)
    return Data(design.shape[1], np.array(y), rows, as_tiles(design), rows.T @ rows, y @ rows, float(y @ y))


def state_of(weights: Array, beta: Array, tau: Array, m: Array, precision: Array) -> State:
    square = aligned_zeros(padded(len(m)), padded(len(m)))
    square[: len(m)] = as_rows(precision)
    return State(np.array(weights), as_rows(beta), np.array(tau), as_rows(m[None]), square)


def empty_labels(data: Data, prior: Prior, components: int) -> Labels:
    n, width = data.rows.shape
    return Labels(
        np.zeros(components, np.int64),
        np.zeros((components, n), np.int64),
        np.arange(components),
        aligned_zeros(components, width, width),
        aligned_zeros(components, width),
        np.zeros(components),
        gammaln(np.add.outer([1, prior.alpha, 1 + prior.alpha], np.arange(n + 1))),
    )


def empty_scratch(data: Data, components: int) -> Scratch:
    n, width = data.rows.shape
    return Scratch(
        systems(components + 1, data.columns),
        aligned_zeros(components, TILE),
        np.zeros(components),
        aligned_zeros(padded(n, TILE)),
        aligned_zeros(components, width),
        aligned_zeros(2, width, width),
        np.arange(max(components, width)),
    )


def empty_kept(data: Data, components: int, draws: int) -> Kept:
    shape = draws, components
    return Kept(np.empty(shape), np.empty((*shape, data.columns)), np.empty(shape), np.empty(draws))


def empty_sums(n: int) -> DensitySums:
    return DensitySums(*aligned_zeros(len(DensitySums._fields), padded(n, TILE)))


def pooled_sums(each: list[DensitySums], draws: int) -> DensitySums:
    """Of several chains with this many draws each."""
    first_log, ratio, inverse_ratio, log_ratio, squared_log_ratio = np.array(each).transpose(1, 0, 2)
    shift = first_log - first_log[0]
    moved = (
        ratio * np.exp(shift.clip(max=200)),
        inverse_ratio * np.exp(-shift.clip(-200)),
        log_ratio + draws * shift,
        squared_log_ratio + 2 * shift * log_ratio + draws * shift**2,
    )
    return DensitySums(first_log[0], *np.sum(moved, axis=1))
