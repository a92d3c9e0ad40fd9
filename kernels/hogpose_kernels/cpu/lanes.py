"""Explicit float32 vectors for Numba.

The loops of HOG are too short for the automatic vectoriser, so the kernels name their vectors themselves.
LLVM maps them to whatever the processor has: AVX-512, AVX2 or NEON. Lanes combine with lanes and with
scalars through `+ - * /` and `abs`. Loads and stores take flat indices and check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, njit, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, overload, register_model

compiled = njit(cache=True, nogil=True, error_model="numpy")
inlined = njit(nogil=True, error_model="numpy", forceinline=True)

AVX512 = "+avx512f" in (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES)
LANES = 16 if AVX512 else 8

_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(_INT, LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


def _spread(builder: Any, scalar: Any) -> Any:
    vector = ir.VectorType(scalar.type, LANES)(None)
    return builder.shuffle_vector(builder.insert_element(vector, scalar, _INT(0)), vector, _INTS(None))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Point at `array[index]`, given as the first two arguments."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [context.cast(builder, arguments[1], signature.args[1], types.intp)])


def _elementwise(build: Callable[..., Any]) -> Callable[..., Any]:
    """Make a code generator from a function of vectors; scalar arguments fill every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vectors = [
            value if kind == _lanes else _spread(builder, context.cast(builder, value, kind, types.float32))
            for value, kind in zip(arguments, signature.args, strict=True)
        ]
        return build(builder, *vectors)

    return generate


def _unary(name: str) -> Any:
    def build(builder: Any, a: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
        return builder.call(function, [a])

    return intrinsic(lambda typing, a: (_lanes(a), _elementwise(build)))


def _binary(build: Callable[..., Any]) -> Any:
    return intrinsic(lambda typing, a, b: (_lanes(a, b), _elementwise(build)))


def _define_operator(symbols: tuple[Any, Any], instruction: str) -> None:
    apply = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",)))
    for symbol in symbols:
        overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if _lanes in (a, b) else None)


_define_operator((operator.add, operator.iadd), "fadd")
_define_operator((operator.sub, operator.isub), "fsub")
_define_operator((operator.mul, operator.imul), "fmul")
_define_operator((operator.truediv, operator.itruediv), "fdiv")

sqrt, floor, _absolute = _unary("sqrt"), _unary("floor"), _unary("fabs")
overload(abs)(lambda a: (lambda a: _absolute(a)) if a == _lanes else None)

# Where `a` is not a number, both give `b`.
minimum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
maximum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """The same value in every lane."""
    return _lanes(value), _elementwise(lambda builder, vector: vector)


@intrinsic
def ramp(typing: Any) -> Any:
    """0, 1, 2 and so on."""
    return _lanes(), _elementwise(lambda builder: _FLOATS([float(lane) for lane in range(LANES)]))


@intrinsic
def where_less(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where `a < b`, `otherwise` in the rest."""
    return _lanes(a, b, then, otherwise), _elementwise(
        lambda builder, a, b, then, otherwise: builder.select(
            builder.fcmp_ordered("<", a, b), then, otherwise
        )
    )


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def build(builder: Any, vector: Any) -> Any:
        for step in (LANES >> halvings for halvings in range(1, LANES.bit_length())):
            partners = _INTS([lane ^ step for lane in range(LANES)])
            vector = builder.fadd(vector, builder.shuffle_vector(vector, vector, partners))
        return builder.extract_element(vector, _INT(0))

    return types.float32(vector), _elementwise(build)


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """Consecutive values of a float32 array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.load(builder.bitcast(address, _FLOATS.as_pointer()), align=4)

    return _lanes(array, index), generate


@intrinsic
def broadcast(typing: Any, array: Any, index: Any) -> Any:
    """One value of a float32 array in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _spread(builder, builder.load(_address(context, builder, signature, arguments)))

    return _lanes(array, index), generate


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write the lanes to consecutive values of a float32 array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        builder.store(arguments[2], builder.bitcast(address, _FLOATS.as_pointer()), align=4)

    return types.void(array, index, vector), generate


@intrinsic
def pixel_pairs(typing: Any, pixels: Any, offset: Any, width: Any, x: Any, y: Any) -> Any:
    """The bytes at `offset + y * width + x` and those just after them; x and y hold whole numbers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        image = _address(context, builder, signature, arguments)
        pitch = _spread(builder, context.cast(builder, arguments[2], signature.args[2], types.int32))
        columns, rows = (builder.fptosi(vector, _INTS) for vector in arguments[3:])
        indices = builder.add(builder.mul(rows, pitch), columns)
        pair = ir.IntType(16)
        pairs = ir.VectorType(pair, LANES)(None)
        for lane in map(_INT, range(LANES)):
            index = builder.zext(builder.extract_element(indices, lane), ir.IntType(64))
            address = builder.bitcast(builder.gep(image, [index]), pair.as_pointer())
            pairs = builder.insert_element(pairs, builder.load(address, align=1), lane)
        words = builder.zext(pairs, _INTS)
        halves = builder.and_(words, _INTS([255] * LANES)), builder.lshr(words, _INTS([8] * LANES))
        return context.make_tuple(
            builder, signature.return_type, [builder.sitofp(half, _FLOATS) for half in halves]
        )

    return types.UniTuple(_lanes, 2)(pixels, offset, width, x, y), generate
