"""The normal approximation to one block of the adaptive model's coefficients, given the other blocks.

A block's coefficients in play are `in_play.listed[first : first + count]`. H is their information, and S the diagonal
matrix of their prior sd. Working with beta / S keeps every matrix regular when a term's size is 0.
"""

import math

import numpy as np

from simstudy.kernels import linalg
from simstudy.kernels.additive import BLOCKS, Array, Indices, InPlay, Pass, State, Step, Subjects, Terms
from simstudy.kernels.jit import called, inlined
from simstudy.kernels.lanes import CHUNK, chunk_at, chunk_of, store, total
from simstudy.kernels.linalg import Systems
from simstudy.kernels.shape import LOCATION, PREDICTORS

_CACHED_SUBJECTS = 512
_RIDGE = 1e-9  # on H's diagonal, which keeps it regular with more columns than subjects


@inlined
def list_in_play(terms: Terms, state: State, in_play: InPlay) -> None:
    """The terms that are in the model, with those to be reconsidered and their neighbours."""
    for g in range(len(state.size)):
        in_play.wanted[g] = state.size[g] > 0
    for chosen in in_play.reconsidered.flat:
        in_play.wanted[chosen] = in_play.wanted[terms.neighbour[chosen]] = 1
    count = 0
    for j in range(len(terms.term)):
        in_play.listed[count] = j
        count += int(in_play.wanted[terms.term[j]])
        in_play.start[terms.predictor[j] + 1] = count


@inlined
def span(in_play: InPlay, block: int) -> tuple[int, int]:
    """`first` and `count`."""
    first = in_play.start[block]
    return first, in_play.start[block + 1 if block < BLOCKS - 1 else PREDICTORS] - first


@inlined
def _weighted_products(out: Array, subjects: Subjects, terms: Terms, listed: Indices, weights: Array) -> None:
    """out += Z'WZ, four columns at a time."""
    design, last = subjects.design, len(listed) - 1
    for start in range(0, len(weights), _CACHED_SUBJECTS):
        for j in range(len(listed)):
            own = terms.column[listed[j]]
            for k in range(j, len(listed), 4):
                a, b = terms.column[listed[k]], terms.column[listed[min(k + 1, last)]]
                c, d = terms.column[listed[min(k + 2, last)]], terms.column[listed[min(k + 3, last)]]
                first, second, third, fourth = chunk_of(0.0), chunk_of(0.0), chunk_of(0.0), chunk_of(0.0)
                for i in range(start, min(start + _CACHED_SUBJECTS, len(weights)), CHUNK):
                    z = chunk_at(weights, (i,)) * chunk_at(design, (own, i))
                    first += z * chunk_at(design, (a, i))
                    second += z * chunk_at(design, (b, i))
                    third += z * chunk_at(design, (c, i))
                    fourth += z * chunk_at(design, (d, i))
                for offset, products in enumerate((first, second, third, fourth)):
                    if k + offset <= last:
                        out[j, k + offset] += total(products)


@called
def set_information(
    out: Array, subjects: Subjects, terms: Terms, state: State, in_play: InPlay, room: Pass, block: int
) -> None:
    """H. The location's weighs each subject by 1 / scale^2; it does not depend on the block's own coefficients."""
    first, count = span(in_play, block)
    listed = in_play.listed[first : first + count]
    for j in range(count):
        linalg.clear(out[j, : (count + CHUNK - 1) & -CHUNK])
    if block == LOCATION:
        _weighted_products(out, subjects, terms, listed, room.precision)
    for j in range(count):
        for k in range(j, count):
            a, b = np.uint64(listed[j]), np.uint64(listed[k])
            products = out[j, k] if block == LOCATION else subjects.gram[terms.column[a], terms.column[b]]
            out[j, k] = products * state.information[terms.predictor[a], terms.predictor[b]]
        out[j, j] += _RIDGE * (out[j, j] + 1)


@inlined
def gather(out: Array, values: Array, in_play: InPlay, block: int) -> None:
    """The block's part of a vector over all the coefficients."""
    first, count = span(in_play, block)
    linalg.clear(out)
    for k in range(count):
        out[k] = values[in_play.listed[first + k]]


@inlined
def set_prior_sd(out: Array, terms: Terms, size: Array, in_play: InPlay, block: int) -> None:
    first, count = span(in_play, block)
    linalg.clear(out)
    for k in range(count):
        j = in_play.listed[first + k]
        out[k] = size[terms.term[j]] * terms.unit[j]


@called
def condition(system: Systems, solved: Array, step: Step, weight: float, data: Array, sd: Array, count: int) -> float:
    """Combine the prior with a log-likelihood data' beta - weight beta' H beta / 2. Returns the log evidence.

    `system` gets U, with U'U = I + weight S H S, and `solved`, (1, Q), gets U'^-1 S data.
    """
    matrix = system.matrices[0]
    for j in range(count):
        for c in range(j & -CHUNK, count, CHUNK):
            store(matrix, (j, c), weight * sd[j] * chunk_at(sd, (c,)) * chunk_at(step.information, (j, c)))
        matrix[j, j] += 1
    for c in range(0, len(sd), CHUNK):
        store(solved, (0, c), chunk_at(sd, (c,)) * chunk_at(data, (c,)))
    linalg.factorise(system, np.int64(1), count)
    linalg.solve_transposed(system, solved, count)
    evidence, product = linalg.dot(solved[0], solved[0]) / 2, 1.0
    for j in range(count):
        product *= system.reciprocals[0, j]
        if product < 1e-200 or j == count - 1:
            evidence, product = evidence + math.log(product), 1.0
    return evidence


@inlined
def scatter(out: Array, system: Systems, solved: Array, sd: Array, in_play: InPlay, block: int) -> None:
    """Set the block's coefficients to S U^-1 `solved`."""
    first, count = span(in_play, block)
    linalg.solve(system, solved, count)
    for k in range(count):
        out[in_play.listed[first + k]] = sd[k] * solved[0, k]


@inlined
def copy(out: Array, values: Array) -> None:
    for j in range(len(out)):
        out[j] = values[j]
