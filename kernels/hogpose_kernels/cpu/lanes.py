"""Explicit float32 vectors for Numba.

The loops of HOG are too short for the automatic vectoriser, so the kernels name their vectors themselves.
LLVM maps them to whatever the processor has: AVX-512, AVX2 or NEON. Lanes combine with lanes and with
scalars through `+ - * /` and `abs`. Loads and stores take flat indices and check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, overload, register_model

from hogpose_kernels.cpu.compilation import compiled

FEATURES = (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")
AVX512 = "+avx512f" in FEATURES
LANES = 16 if AVX512 else 8

INT = ir.IntType(32)
FLOATS = ir.VectorType(ir.FloatType(), LANES)
INTS = ir.VectorType(INT, LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, FLOATS)


def spread(builder: Any, scalar: Any) -> Any:
    vector = ir.VectorType(scalar.type, LANES)(None)
    return builder.shuffle_vector(builder.insert_element(vector, scalar, INT(0)), vector, INTS(None))


def address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Point at `array[index]`, given as the first two arguments."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [context.cast(builder, arguments[1], signature.args[1], types.intp)])


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _elementwise(build: Callable[..., Any]) -> Callable[..., Any]:
    """Make a code generator from a function of vectors; scalar arguments fill every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vectors = [
            value if kind == lanes else spread(builder, context.cast(builder, value, kind, types.float32))
            for value, kind in zip(arguments, signature.args, strict=True)
        ]
        return build(builder, *vectors)

    return generate


def _unary(name: str) -> Any:
    def build(builder: Any, a: Any) -> Any:
        return call(builder, f"llvm.{name}.v{LANES}f32", FLOATS, a)

    return intrinsic(lambda typing, a: (lanes(a), _elementwise(build)))


def _binary(build: Callable[..., Any]) -> Any:
    return intrinsic(lambda typing, a, b: (lanes(a, b), _elementwise(build)))


def _define_operator(symbols: tuple[Any, Any], instruction: str) -> None:
    apply = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",)))
    for symbol in symbols:
        overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if lanes in (a, b) else None)


_define_operator((operator.add, operator.iadd), "fadd")
_define_operator((operator.sub, operator.isub), "fsub")
_define_operator((operator.mul, operator.imul), "fmul")
_define_operator((operator.truediv, operator.itruediv), "fdiv")

sqrt, floor, _absolute = _unary("sqrt"), _unary("floor"), _unary("fabs")
overload(abs)(lambda a: (lambda a: _absolute(a)) if a == lanes else None)

# Where `a` is not a number, both give `b`.
minimum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
maximum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """The same value in every lane."""
    return lanes(value), _elementwise(lambda builder, vector: vector)


@intrinsic
def ramp(typing: Any) -> Any:
    """0, 1, 2 and so on."""
    return lanes(), _elementwise(lambda builder: FLOATS([float(lane) for lane in range(LANES)]))


@intrinsic
def where_less(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where `a < b`, `otherwise` in the rest."""
    return lanes(a, b, then, otherwise), _elementwise(
        lambda builder, a, b, then, otherwise: builder.select(
            builder.fcmp_ordered("<", a, b), then, otherwise
        )
    )


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`. The compiler would multiply two broadcasts as scalars, which takes a step more."""
    return lanes(a, b, c), _elementwise(
        lambda builder, *own: call(builder, f"llvm.fmuladd.v{LANES}f32", FLOATS, *own)
    )


@intrinsic
def up_to_one(typing: Any, a: Any) -> Any:
    """`minimum(abs(a), 1)`."""

    def build(builder: Any, a: Any) -> Any:
        one, least_magnitude_unsigned = FLOATS([1.0] * LANES), INT(0b1010)
        if "+avx512dq" in FEATURES:
            every_lane, usual_rounding = ir.IntType(LANES)(-1), INT(4)
            name = "llvm.x86.avx512.mask.range.ps.512"
            return call(
                builder, name, FLOATS, a, one, least_magnitude_unsigned, a, every_lane, usual_rounding
            )
        size = call(builder, f"llvm.fabs.v{LANES}f32", FLOATS, a)
        return builder.select(builder.fcmp_ordered("<", size, one), size, one)

    return lanes(a), _elementwise(build)


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def build(builder: Any, vector: Any) -> Any:
        for step in (LANES >> halvings for halvings in range(1, LANES.bit_length())):
            partners = INTS([lane ^ step for lane in range(LANES)])
            vector = builder.fadd(vector, builder.shuffle_vector(vector, vector, partners))
        return builder.extract_element(vector, INT(0))

    return types.float32(vector), _elementwise(build)


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """Consecutive values of a float32 array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = address(context, builder, signature, arguments)
        return builder.load(builder.bitcast(source, FLOATS.as_pointer()), align=4)

    return lanes(array, index), generate


@intrinsic
def broadcast(typing: Any, array: Any, index: Any) -> Any:
    """One value of a float32 array in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return spread(builder, builder.load(address(context, builder, signature, arguments)))

    return lanes(array, index), generate


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write the lanes to consecutive values of a float32 array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target = address(context, builder, signature, arguments)
        builder.store(arguments[2], builder.bitcast(target, FLOATS.as_pointer()), align=4)

    return types.void(array, index, vector), generate


@intrinsic
def store_some(typing: Any, array: Any, index: Any, vector: Any, count: Any) -> Any:
    """Write only the first `count` lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        limit = spread(builder, context.cast(builder, arguments[3], signature.args[3], types.int32))
        wanted = builder.icmp_signed("<", INTS(list(range(LANES))), limit)
        target = builder.bitcast(address(context, builder, signature, arguments), FLOATS.as_pointer())
        call(
            builder, f"llvm.masked.store.v{LANES}f32.p0", ir.VoidType(), arguments[2], target, INT(4), wanted
        )

    return types.void(array, index, vector, count), generate


@intrinsic
def store_tile(typing: Any, array: Any, index: Any, pitch: Any, vector: Any) -> Any:
    """Write the lanes as rows of four."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start, four = address(context, builder, signature, arguments), ir.VectorType(INT, 4)
        for row in range(LANES // 4):
            values = builder.shuffle_vector(
                arguments[3], arguments[3], four(list(range(4 * row, 4 * row + 4)))
            )
            target = builder.gep(start, [builder.mul(arguments[2], arguments[2].type(row))])
            builder.store(values, builder.bitcast(target, values.type.as_pointer()), align=4)

    return types.void(array, index, types.int64, vector), generate


@intrinsic
def pair_sums(typing: Any, first: Any, second: Any) -> Any:
    """The sums of neighbouring lanes, those of `first` and then those of `second`."""

    def build(builder: Any, a: Any, b: Any) -> Any:
        return builder.fadd(
            *(builder.shuffle_vector(a, b, INTS(list(range(odd, 2 * LANES, 2)))) for odd in (0, 1))
        )

    return lanes(first, second), _elementwise(build)


@intrinsic
def transpose(typing: Any, array: Any, index: Any, stride: Any) -> Any:
    """Load a square of vectors that are `stride` apart, and return its columns."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start, step = address(context, builder, signature, arguments), arguments[2]
        places = (builder.gep(start, [builder.mul(step, step.type(row))]) for row in range(LANES))
        rows = [builder.load(builder.bitcast(place, FLOATS.as_pointer()), align=4) for place in places]
        zips = [
            INTS([half + lane // 2 + lane % 2 * LANES for lane in range(LANES)]) for half in (0, LANES // 2)
        ]
        for _ in range(LANES.bit_length() - 1):
            pairs = zip(rows[: LANES // 2], rows[LANES // 2 :], strict=True)
            rows = [builder.shuffle_vector(a, b, order) for a, b in pairs for order in zips]
        return context.make_tuple(builder, signature.return_type, rows)

    return types.UniTuple(lanes, LANES)(array, index, types.int64), generate


@compiled
def aligned(size: int) -> Any:
    """Zeros that start on the boundary of a vector."""
    values = np.zeros(size + LANES, np.float32)
    start = LANES - np.int64(values.ctypes.data) // 4 % LANES
    return values[start : start + size]
