"""Short vectors of numbers, as a numba type with arithmetic.

numba does not vectorise small matrix loops or calls to exp. These are LLVM's portable vectors,
which it maps to whatever registers the CPU has. A number in an expression fills every lane.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

CHUNK = 8  # lanes along a row of a small matrix
TILE = 16  # lanes across subjects

_DOUBLE, _SINGLE, _INT32, _INT64 = ir.DoubleType(), ir.FloatType(), ir.IntType(32), ir.IntType(64)
_FUSE = ("contract",)
intrinsic: Any = extending.intrinsic  # callers leave out the first argument, which type checkers cannot see


def padded(size: int, width: int = CHUNK) -> int:
    """`size` rounded up to whole vectors."""
    return -(-size // width) * width


def aligned_zeros(*shape: int) -> NDArray[np.float64]:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    memory = np.zeros(size + CHUNK)
    start = -memory.ctypes.data % 64 // 8
    return memory[start : start + size].reshape(shape)


def as_rows(matrix: NDArray[np.float64]) -> NDArray[np.float64]:
    """(n, Q) -> (n, Q in whole chunks)."""
    rows = aligned_zeros(len(matrix), padded(matrix.shape[1]))
    rows[:, : matrix.shape[1]] = matrix
    return rows


def as_columns(matrix: NDArray[np.float64]) -> NDArray[np.float64]:
    """(Q, n) -> (Q, n in whole tiles)."""
    columns = aligned_zeros(len(matrix), padded(matrix.shape[1], TILE))
    columns[:, : matrix.shape[1]] = matrix
    return columns


def as_tiles(matrix: NDArray[np.float64]) -> NDArray[np.float64]:
    """(n, Q) -> (tiles, Q, TILE). The last subject fills the spare lanes."""
    n, size = matrix.shape
    tiles = aligned_zeros(padded(n, TILE) // TILE, size, TILE)
    tiles.transpose(0, 2, 1)[:] = matrix[np.minimum(np.arange(len(tiles) * TILE), n - 1).reshape(-1, TILE)]
    return tiles


class Lanes(types.Type):
    """A vector of doubles, of singles, or of the truth values that comparing two gives."""

    def __init__(self, width: int, element: Any = _DOUBLE) -> None:
        self.width, self.vector = width, ir.VectorType(element, width)
        super().__init__(f"Lanes({width}, {element})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, kind.vector)


def _fill(builder: Any, scalar: Any, width: int, element: Any = None) -> Any:
    if element == _SINGLE:
        scalar = builder.fptrunc(scalar, _SINGLE)
    empty = ir.Constant(ir.VectorType(scalar.type, width), ir.Undefined)
    first = builder.insert_element(empty, scalar, _INT32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INT32, width), None))


def _llvm(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _elementwise(function: Any, arity: int, build: Callable[..., Any], element: Any = None) -> Any:
    """Teach numba `function` of lanes and numbers, at least one of them lanes.

    Its result has this `element`, or else is in single precision if an argument is.
    """

    def precision(kinds: Any) -> Any:
        is_single = any(isinstance(kind, Lanes) and kind.vector.element == _SINGLE for kind in kinds)
        return _SINGLE if is_single else _DOUBLE

    def result(*kinds: Any) -> Lanes | None:
        widths = {kind.width for kind in kinds if isinstance(kind, Lanes)}
        known = all(isinstance(kind, (Lanes, types.Number)) for kind in kinds)
        return Lanes(widths.pop(), element or precision(kinds)) if known and len(widths) == 1 else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        shape = signature.return_type.width, precision(signature.args)
        vectors = [
            value
            if isinstance(kind, Lanes)
            else _fill(builder, context.cast(builder, value, kind, types.float64), *shape)
            for value, kind in zip(values, signature.args, strict=True)
        ]
        return build(builder, *vectors)

    typers = {1: lambda a: result(a), 2: lambda a, b: result(a, b), 3: lambda a, b, c: result(a, b, c)}
    typer: Any = typers[arity]
    type_callable(function)(lambda context: typer)
    lower_builtin(function, Lanes, *[types.Any] * (arity - 1))(lower)
    if arity == 2:
        lower_builtin(function, types.Number, Lanes)(lower)
    return function


def _named(arity: int, build: Callable[..., Any], element: Any = None) -> Any:
    return _elementwise(lambda *arguments: NotImplemented, arity, build, element)


def _arithmetic(instruction: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FUSE)


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(symbol, a, b)


def _unary(name: str) -> Callable[..., Any]:
    return lambda builder, a: _llvm(builder, f"llvm.{name}.v{a.type.count}{a.type.element.intrinsic_name}", a.type, a)


def _on_bits(instruction: str, operand: int, word: Any = _INT64) -> Any:
    def build(builder: Any, a: Any) -> Any:
        bits = builder.bitcast(a, ir.VectorType(word, a.type.count))
        changed = getattr(builder, instruction)(bits, _fill(builder, word(operand), a.type.count))
        return builder.bitcast(changed, a.type)

    return _named(1, build)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _elementwise(getattr(operator, _name), 2, _arithmetic(_instruction))
    _elementwise(getattr(operator, f"i{_name}"), 2, _arithmetic(_instruction))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    _elementwise(getattr(operator, _name), 2, _comparison(_symbol), ir.IntType(1))
_elementwise(operator.and_, 2, lambda builder, a, b: builder.and_(a, b), ir.IntType(1))
_elementwise(operator.or_, 2, lambda builder, a, b: builder.or_(a, b), ir.IntType(1))

where = _named(3, lambda builder, test, a, b: builder.select(test, a, b))
maximum = _named(2, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
minimum = _named(2, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
magnitude = _named(1, _unary("fabs"))
to_single = _named(1, lambda builder, a: builder.fptrunc(a, ir.VectorType(_SINGLE, a.type.count)), _SINGLE)
to_double = _named(1, lambda builder, a: builder.fpext(a, ir.VectorType(_DOUBLE, a.type.count)), _DOUBLE)

# The fields of a number, from which `special` builds exp and log.
low_bits_to_exponent = _on_bits("shl", 52)
low_bits_to_single_exponent = _on_bits("shl", 23, _INT32)
exponent_to_low_bits = _on_bits("lshr", 52)
mantissa_bits = _on_bits("and_", 2**52 - 1)
with_exponent_0 = _on_bits("or_", 1023 << 52)
with_exponent_52 = _on_bits("or_", 1075 << 52)


def _address(context: Any, builder: Any, signature: Any, values: Any, vector: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    index = [
        context.cast(builder, value, kind, types.intp)
        for value, kind in zip(cgutils.unpack_tuple(builder, values[1]), signature.args[1], strict=True)
    ]
    pointer = cgutils.get_item_pointer(context, builder, signature.args[0], array, index)
    return builder.bitcast(pointer, vector.as_pointer())


def _within_row(
    context: Any, builder: Any, signature: Any, values: Any, whole: Callable[[], Any], masked: Callable[[Any], Any]
) -> None:
    """Build `whole` for a tile that lies inside its row. Only the last needs `masked`, which is slow on some CPUs."""
    array = context.make_array(signature.args[0])(context, builder, values[0])
    start = cgutils.unpack_tuple(builder, values[1])[-1]
    left = builder.sub(cgutils.unpack_tuple(builder, array.shape)[-1], start)
    with builder.if_else(builder.icmp_signed(">=", left, _INT64(TILE)), likely=True) as (inside, at_the_end):
        with inside:
            whole()
        with at_the_end:
            positions = ir.Constant(ir.VectorType(_INT64, TILE), list(range(TILE)))
            masked(builder.icmp_signed("<", positions, _fill(builder, left, TILE)))


def _loader(width: int) -> Any:
    def load(typing: Any, array: Any, index: Any) -> Any:
        kind = Lanes(width, _SINGLE if array.dtype == types.float32 else _DOUBLE)

        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            address = _address(context, builder, signature, values, kind.vector)
            return builder.load(address, align=4, typ=kind.vector)

        return kind(array, index), build

    return intrinsic(load)


def _filler(width: int) -> Any:
    def fill(typing: Any, value: Any) -> Any:
        return Lanes(width)(types.float64), lambda context, builder, _, values: _fill(builder, values[0], width)

    return intrinsic(fill)


chunk_at, tile_at = _loader(CHUNK), _loader(TILE)  # (array, index): the lanes that start at an index
chunk_of, tile_of = _filler(CHUNK), _filler(TILE)  # (number): the number in every lane


@intrinsic
def number_at(typing: Any, array: Any, index: Any) -> Any:
    """`array[index]` without the test for negative indices, which in a short loop costs more than the arithmetic."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        element = context.get_data_type(array.dtype)
        return builder.load(_address(context, builder, signature, values, element), typ=element)

    return array.dtype(array, index), build


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Write lanes from an index on."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, value.vector), align=4)

    return types.none(array, index, value), build


@intrinsic
def tile_within(typing: Any, array: Any, index: Any) -> Any:
    """`tile_at` for a row without padding: lanes past its end are 0."""
    kind = Lanes(TILE)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values, kind.vector)
        tile, zeros = cgutils.alloca_once(builder, kind.vector), ir.Constant(kind.vector, None)

        def whole() -> None:
            builder.store(builder.load(address, align=8, typ=kind.vector), tile)

        def masked(inside: Any) -> None:
            name = f"llvm.masked.load.v{TILE}f64.p0"
            builder.store(_llvm(builder, name, kind.vector, address, _INT32(8), inside, zeros), tile)

        _within_row(context, builder, signature, values, whole, masked)
        return builder.load(tile)

    return kind(array, index), build


@intrinsic
def store_within(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """`store` of a tile, for a row without padding: lanes past its end are dropped."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values, value.vector)

        def whole() -> None:
            builder.store(values[2], address, align=8)

        def masked(inside: Any) -> None:
            _llvm(builder, f"llvm.masked.store.v{TILE}f64.p0", ir.VoidType(), values[2], address, _INT32(8), inside)

        _within_row(context, builder, signature, values, whole, masked)

    return types.none(array, index, value), build


@intrinsic
def positions(typing: Any, like: Any) -> Any:
    """0, 1, 2, ... in as many lanes as the argument has."""
    return like(like), lambda *_: ir.Constant(like.vector, [float(k) for k in range(like.width)])


@intrinsic
def lane(typing: Any, value: Any, position: Any) -> Any:
    """One lane, as a number."""
    return types.float64(value, types.intp), lambda context, builder, _, values: builder.extract_element(*values)


@intrinsic
def total(typing: Any, value: Any) -> Any:
    """The sum of the lanes, added in halves so that the order is the same on every CPU."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector, half = values[0], value.width // 2
        while half:
            picks = [ir.Constant(ir.VectorType(_INT32, half), list(range(k, k + half))) for k in (0, half)]
            vector = builder.fadd(*[builder.shuffle_vector(vector, vector, pick) for pick in picks])
            half //= 2
        return builder.extract_element(vector, _INT32(0))

    return types.float64(value), build


@intrinsic
def in_every_lane(typing: Any, test: Any) -> Any:
    """Whether a comparison holds in all of them."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word = ir.IntType(test.width)
        return builder.icmp_unsigned("==", builder.bitcast(values[0], word), word(-1))

    return types.boolean(test), build


@intrinsic
def polynomial(typing: Any, x: Any, coefficients: Any) -> Any:
    """The polynomial with a tuple of coefficients, lowest first, by Estrin's scheme: Horner's stalls."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        power = values[0]
        terms = [_fill(builder, term, x.width, x.vector.element) for term in cgutils.unpack_tuple(builder, values[1])]
        while len(terms) > 1:
            pairs = [
                builder.fadd(low, builder.fmul(high, power, flags=_FUSE), flags=_FUSE)
                for low, high in zip(terms[::2], terms[1::2], strict=False)
            ]
            terms = pairs + terms[2 * len(pairs) :]
            power = builder.fmul(power, power)
        return terms[0]

    return x(x, coefficients), build
