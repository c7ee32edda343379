"""What a chain of the adaptive model holds: n subjects, C design columns, P coefficients, G terms and S kept draws.

A term is a set of coefficients with one prior size: beta_j ~ N(0, (size unit_j)^2). A size of 0 leaves the term out.
Terms are listed predictor by predictor, and fall into BLOCKS, which are updated in turn.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simstudy.kernels.lanes import TILE, aligned_zeros, padded
from simstudy.kernels.linalg import Systems, systems
from simstudy.kernels.shape import PARTS, PREDICTORS, WILD_SPREAD, empty_slopes

Array = NDArray[np.float64]
Indices = NDArray[np.int64]
BLOCKS = 3  # location, log scale, shape
_MOST_SLOPES = 1024  # tiles; more would leave the CPU's cache, and be slower to read than to make again


class Subjects(NamedTuple):
    """The healthy on the latent scale. The exact values come first, and then the intervals, each in whole tiles."""

    design: Array  # (C, n)
    gram: Array  # (C, C)
    low: Array  # (n,)
    high: Array  # (n,)
    counts: Array  # (n,): 1, or how often a resample drew the subject; 0 in the padding
    wild: Array  # (2, n): the density or probability of the value, were it wildly low or wildly high
    exact: int  # where the intervals start


class Terms(NamedTuple):
    """The prior. A term is out with probability `absent`; otherwise log size ~ N(log typical, spread^2)."""

    column: Indices  # (P,)
    predictor: Indices  # (P,)
    unit: Array  # (P,)
    term: Indices  # (P,)
    absent: Array  # (G,)
    typical: Array  # (G,)
    spread: Array  # (G,)
    neighbour: Indices  # (G,): a term with the same prior that may take this one's place, or itself
    family: Indices  # (G,): of the terms with one number here, at most one is in
    turn: Array  # (G,): running sums, within a block, of the chances to be reconsidered
    block_start: Indices  # (BLOCKS + 1,), among the terms
    wild_counts: Array  # (3,): the Dirichlet prior of the shares of ordinary, wildly low and wildly high values


class State(NamedTuple):
    beta: Array  # (P,)
    size: Array  # (G,)
    shares: Array  # (3,): ordinary, wildly low, wildly high
    information: Array  # (PREDICTORS, PREDICTORS), of one subject at scale 1; tuned in the burn-in
    caution: Array  # (BLOCKS,): above 1, and the larger the shorter the steps; tuned in the burn-in


class InPlay(NamedTuple):
    """The coefficients that are not 0, or may leave 0 in this sweep."""

    listed: Indices  # (P,)
    start: Indices  # (PREDICTORS + 1,): where each predictor's begin in `listed`
    reconsidered: Indices  # (BLOCKS, any): terms
    wanted: Indices  # (G,): 1 for a term in play


class Pass(NamedTuple):
    """Room for a pass over the subjects."""

    predictors: Array  # (PREDICTORS, TILE)
    scores: Array  # (PREDICTORS, TILE)
    slopes: Array  # of g, for each tile; the last serves all further tiles
    parts: Array  # (2, *PARTS), for the two ends of an interval
    sums: Array  # (P, TILE)
    products: Array  # (PREDICTORS, PREDICTORS, TILE)
    uniform: Array  # (n,)
    weights: Array  # (n,): the counts of the subjects that are not wild
    precision: Array  # (n,): weights / scale^2
    tally: Array  # (3,): how many are ordinary, wildly low and wildly high


class Step(NamedTuple):
    """Room for the update of a block."""

    information: Array  # (Q, Q)
    root: Systems
    current: Systems
    proposed: Systems
    vectors: Array  # (7, 1, Q)
    beta: Array  # (P,)
    size: Array  # (G,)
    gradients: Array  # (2, P): at the state and at the proposal, in the order of `InPlay.listed`


class Kept(NamedTuple):
    beta: Array  # (S, P)
    shares: Array  # (S, 3)
    log_likelihood: Array  # (S,)


def wild_likelihoods(low: Array, high: Array) -> Array:
    """The density of each exact value, or the probability of each interval, if wildly low or high. (2, n)."""

    def wildly_high(near: Array, far: Array) -> Array:
        start, end = (WILD_SPREAD / (WILD_SPREAD + t.clip(0)) for t in (near, far))
        return np.where(low == high, (near >= 0) * start**2 / WILD_SPREAD, start - end)

    return np.stack([wildly_high(-high, -low) * (low < 0), wildly_high(low, high)])


def subjects_of(design: Array, low: Array, high: Array, wild: Array) -> tuple[Subjects, Indices]:
    """From a (C, n) design and each value's interval, of no width if it is exact. Also each subject's place."""
    is_exact, place = low == high, np.empty(len(low), np.int64)
    exact = padded(int(is_exact.sum()), TILE)
    place[is_exact], place[~is_exact] = np.arange(is_exact.sum()), exact + np.arange((~is_exact).sum())

    def laid_out(rows: Array) -> Array:
        out = aligned_zeros(len(rows), padded(exact + int((~is_exact).sum()), TILE))
        out[:, place] = rows
        return out

    low, high, counts = laid_out(np.stack([low, high, np.ones(len(low))]))
    return Subjects(laid_out(design), design @ design.T, low, high, counts, laid_out(wild), exact), place


def empty_in_play(terms: Terms, reconsidered: int = 0) -> InPlay:
    shapes = len(terms.column), PREDICTORS + 1, (BLOCKS, reconsidered), len(terms.absent)
    return InPlay(*(np.zeros(shape, np.int64) for shape in shapes))


def empty_pass(terms: Terms, n: int) -> Pass:
    return Pass(
        predictors=aligned_zeros(PREDICTORS, TILE),
        scores=aligned_zeros(PREDICTORS, TILE),
        slopes=empty_slopes(min(n // TILE, _MOST_SLOPES)),
        parts=aligned_zeros(2, *PARTS),
        sums=aligned_zeros(len(terms.column), TILE),
        products=aligned_zeros(PREDICTORS, PREDICTORS, TILE),
        uniform=aligned_zeros(n),
        weights=aligned_zeros(n),
        precision=aligned_zeros(n),
        tally=np.zeros(3),
    )


def empty_step(terms: Terms) -> Step:
    count, most = len(terms.column), int(np.diff(np.searchsorted(terms.term, terms.block_start)).max())
    return Step(
        information=aligned_zeros(padded(most), padded(most)),
        root=systems(1, most),
        current=systems(1, most),
        proposed=systems(1, most),
        vectors=aligned_zeros(7, 1, padded(most)),
        beta=np.zeros(count),
        size=np.zeros(len(terms.absent)),
        gradients=np.zeros((2, count)),
    )


def empty_kept(terms: Terms, draws: int) -> Kept:
    return Kept(np.empty((draws, len(terms.column))), np.empty((draws, 3)), np.empty(draws))


def examples() -> tuple[Subjects, Terms, State, InPlay, Pass, Step]:
    """One of each, from which kernels take their types."""
    one, whole = np.ones(1), np.zeros(1, np.int64)
    terms = Terms(whole, whole, one, whole, one, one, one, whole, whole, one, np.arange(2), one)
    subjects, state = subjects_of(one[None], one, one, np.ones((2, 1)))[0], State(one, one, one, one[None], one)
    return subjects, terms, state, empty_in_play(terms), empty_pass(terms, TILE), empty_step(terms)
