"""Small dense matrices.

Vectors and rows are padded with zeros to whole chunks, and `size` is the length without padding.
Of a symmetric matrix only the chunks on and above the diagonal are kept. A factorisation or a solve is
one long chain of dependent steps, so these routines take a batch and interleave its members.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simstudy.kernels.jit import inlined
from simstudy.kernels.lanes import (
    CHUNK,
    aligned_zeros,
    chunk_at,
    chunk_of,
    lane,
    number_at,
    padded,
    positions,
    store,
    tile_at,
    tile_of,
    total,
    where,
)

Array = NDArray[np.float64]
_CACHED_ROWS = 128


class Systems(NamedTuple):
    """A batch of symmetric matrices; after `factorise`, their Cholesky factors U, with U'U the matrix."""

    matrices: Array  # (batch, Q, Q); after `factorise`, U without its diagonal
    reciprocals: Array  # (batch, Q): 1 / the diagonal of U
    of_vector: NDArray[np.int64]  # which member of the batch each right-hand side belongs to


def systems(batch: int, size: int) -> Systems:
    """Room for a batch."""
    width = padded(size)
    return Systems(aligned_zeros(batch, width, width), aligned_zeros(batch, width), np.zeros(batch, np.int64))


@inlined
def _diagonal_chunk(row: int) -> int:
    return row & -CHUNK


@inlined
def clear(vector: Array) -> None:
    for c in range(0, len(vector), CHUNK):
        store(vector, (c,), chunk_of(0.0))


@inlined
def combine(out: Array, a: Array, scale: float, b: Array) -> None:
    """out = a + scale b, for vectors."""
    for c in range(0, len(out), CHUNK):
        store(out, (c,), chunk_at(a, (c,)) + scale * chunk_at(b, (c,)))


@inlined
def combine_symmetric(out: Array, a: Array, scale: float, b: Array, size: int) -> None:
    """out = a + scale b."""
    for c in range(0, size, CHUNK):
        for j in range(min(c + CHUNK, size)):
            store(out, (j, c), chunk_at(a, (j, c)) + scale * chunk_at(b, (j, c)))


@inlined
def set_diagonal(out: Array, value: float, size: int) -> None:
    """out = value I."""
    index = positions(chunk_of(0.0))
    for c in range(0, size, CHUNK):
        for j in range(min(c + CHUNK, len(out))):
            on_diagonal = (index >= j - c) & (index <= j - c) & (index < size - c)
            store(out, (j, c), where(on_diagonal, value, 0.0))


@inlined
def dot(a: Array, b: Array) -> float:
    products = chunk_of(0.0)
    for c in range(0, len(a), CHUNK):
        products += chunk_at(a, (c,)) * chunk_at(b, (c,))
    return total(products)


@inlined
def weighted_sums(a: Array, b: Array, tile: Array) -> tuple[Any, Any]:
    """a' tile and b' tile, for a (rows, TILE) matrix. Two at once halve the loads."""
    first, second = tile_of(0.0), tile_of(0.0)
    for j in range(len(tile)):
        row = tile_at(tile, (j, 0))
        first += a[j] * row
        second += b[j] * row
    return first, second


@inlined
def multiply_symmetric(out: Array, matrix: Array, vector: Array, size: int) -> None:
    """out = matrix vector."""
    for c in range(0, size, CHUNK):
        column = chunk_of(0.0)
        for j in range(min(c + CHUNK, size)):
            column += vector[j] * chunk_at(matrix, (j, c))
        store(out, (c,), column)
    for j in range(_diagonal_chunk(size - 1)):
        rest = _diagonal_chunk(j) + CHUNK
        out[j] += dot(matrix[j, rest:], vector[rest:])


@inlined
def add_cross_products(out: Array, rows: Array, chosen: NDArray[np.int64], size: int) -> None:
    """out += Z'Z, where Z is the chosen rows."""
    for start in range(0, len(chosen), _CACHED_ROWS):
        for c in range(0, size, CHUNK):
            for j in range(0, min(c + CHUNK, size), 4):
                first, second = chunk_at(out, (j, c)), chunk_at(out, (j + 1, c))
                third, fourth = chunk_at(out, (j + 2, c)), chunk_at(out, (j + 3, c))
                for k in range(start, min(start + _CACHED_ROWS, len(chosen))):
                    i = number_at(chosen, (k,))
                    part = chunk_at(rows, (i, c))
                    first += number_at(rows, (i, j)) * part
                    second += number_at(rows, (i, j + 1)) * part
                    third += number_at(rows, (i, j + 2)) * part
                    fourth += number_at(rows, (i, j + 3)) * part
                store(out, (j, c), first)
                store(out, (j + 1, c), second)
                store(out, (j + 2, c), third)
                store(out, (j + 3, c), fourth)


@inlined
def normal_equations(
    gram: Array, products: Array, rows: Array, y: Array, chosen: NDArray[np.int64], size: int
) -> float:
    """Set gram = Z'Z and products = Z'y over the chosen subjects, and return y'y."""
    set_diagonal(gram, 0.0, size)
    add_cross_products(gram, rows, chosen, size)
    squares = 0.0
    for c in range(0, size, CHUNK):
        part, squares = chunk_of(0.0), 0.0
        for i in chosen:
            value = number_at(y, (i,))
            part += value * chunk_at(rows, (i, c))
            squares += value * value
        store(products, (c,), part)
    return squares


@inlined
def factorise(batch: Systems, count: int, size: int) -> None:
    """Replace the first `count` matrices by their Cholesky factors."""
    a, index = batch.matrices, positions(chunk_of(0.0))
    for j in range(size):
        first = _diagonal_chunk(j)
        for k in range(count):
            scale = 0.0
            for c in range(first, size, CHUNK):
                row, other_half = chunk_at(a, (k, j, c)), chunk_of(0.0)
                for i in range(0, j - 1, 2):
                    row -= number_at(a, (k, i, j)) * chunk_at(a, (k, i, c))
                    other_half += number_at(a, (k, i + 1, j)) * chunk_at(a, (k, i + 1, c))
                if j & 1:
                    row -= number_at(a, (k, j - 1, j)) * chunk_at(a, (k, j - 1, c))
                row -= other_half
                if c == first:
                    scale = 1 / math.sqrt(lane(row, j - first))
                    batch.reciprocals[k, j] = scale
                    row = where(index > j - first, row, 0.0)
                store(a, (k, j, c), row * scale)


@inlined
def solve_transposed(batch: Systems, vectors: Array, size: int) -> None:
    """Replace each vector b by the solution of U'x = b."""
    for j in range(size):
        for v in range(len(vectors)):
            k = batch.of_vector[v]
            known = vectors[v, j] * number_at(batch.reciprocals, (k, j))
            for c in range(_diagonal_chunk(j), size, CHUNK):
                store(vectors, (v, c), chunk_at(vectors, (v, c)) - known * chunk_at(batch.matrices, (k, j, c)))
    for v in range(len(vectors)):
        for c in range(0, size, CHUNK):
            store(vectors, (v, c), chunk_at(vectors, (v, c)) * chunk_at(batch.reciprocals, (batch.of_vector[v], c)))


@inlined
def solve(batch: Systems, vectors: Array, size: int) -> None:
    """Replace each vector b by the solution of Ux = b."""
    for j in range(size - 1, -1, -1):
        for v in range(len(vectors)):
            k, known = batch.of_vector[v], chunk_of(0.0)
            for c in range(_diagonal_chunk(j), size, CHUNK):
                known += chunk_at(batch.matrices, (k, j, c)) * chunk_at(vectors, (v, c))
            vectors[v, j] = (vectors[v, j] - total(known)) * number_at(batch.reciprocals, (k, j))


@inlined
def multiply_factor(out: Array, batch: Systems, vector: Array, size: int) -> None:
    """out = U vector, for the batch's first U."""
    for j in range(size):
        products = chunk_of(0.0)
        for c in range(_diagonal_chunk(j), size, CHUNK):
            products += chunk_at(batch.matrices, (0, j, c)) * chunk_at(vector, (c,))
        out[j] = total(products) + vector[j] / batch.reciprocals[0, j]


@inlined
def multiply_factor_transposed(out: Array, batch: Systems, vector: Array, size: int) -> None:
    """out = U' vector, for the batch's first U."""
    for c in range(0, size, CHUNK):
        column = chunk_of(0.0)
        for j in range(min(c + CHUNK, size)):
            column += vector[j] * chunk_at(batch.matrices, (0, j, c))
        store(out, (c,), column)
    for j in range(size):
        out[j] += vector[j] / batch.reciprocals[0, j]


@inlined
def solve_triangle(batch: Systems, upper: Array, size: int) -> None:
    """Replace an upper triangular matrix A by the solution of UX = A, for the batch's first U."""
    for j in range(size - 1, -1, -1):
        for c in range(_diagonal_chunk(j), size, CHUNK):
            row = chunk_at(upper, (j, c))
            for i in range(min(c + CHUNK, size) - 1, j, -1):
                row -= number_at(batch.matrices, (0, j, i)) * chunk_at(upper, (i, c))
            store(upper, (j, c), row * number_at(batch.reciprocals, (0, j)))


@inlined
def draw_normals(rng: Any, batch: Systems, count: int, vectors: Array, size: int) -> None:
    """Replace each vector b by a draw from N(V b, V), where the batch holds the inverses of V."""
    factorise(batch, count, size)
    solve_transposed(batch, vectors, size)
    for v in range(len(vectors)):
        for j in range(size):
            vectors[v, j] += rng.standard_normal()
    solve(batch, vectors, size)


@inlined
def draw_wishart(
    rng: Any, out: Array, freedom: float, batch: Systems, scratch: Array, every: NDArray[np.int64], size: int
) -> None:
    """out ~ Wishart(freedom, the inverse of the batch's first matrix), by Bartlett's decomposition.

    `scratch` is two matrices that start as zeros and serve nothing else; `every` is 0, 1, 2, ...
    """
    root, transposed = scratch[0], scratch[1]
    for j in range(size):
        root[j, j] = math.sqrt(2 * rng.standard_gamma((freedom - size + 1 + j) / 2))
        for i in range(j + 1, size):
            root[j, i] = rng.standard_normal()
    factorise(batch, 1, size)
    solve_triangle(batch, root, size)
    for j in range(size):
        for i in range(j, size):
            transposed[i, j] = root[j, i]
    set_diagonal(out, 0.0, size)
    add_cross_products(out, transposed, every[:size], size)
