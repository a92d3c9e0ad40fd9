"""Operations of `lanes` on bytes, which some processors have single instructions for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from hogpose_kernels.cpu.lanes import AVX512, FEATURES, FLOATS, INT, INTS, LANES, address, call, lanes, spread

PERMUTES_BYTES = "+avx512vbmi" in FEATURES
TILE_REACH = 8
"""The side of the square of pixels that one vector of bytes holds."""

_BYTE, _LONG = ir.IntType(8), ir.IntType(64)


def _all(value: int) -> Any:
    return INTS([value] * LANES)


def _loaded(builder: Any, pointer: Any, kind: Any) -> Any:
    return builder.load(builder.bitcast(pointer, kind.as_pointer()), align=1)


def _gathered(builder: Any, pointer: Any, indices: Any, kind: Any) -> Any:
    """One load for each lane, which on most processors beats their instruction for it."""
    values = ir.VectorType(kind, LANES)(None)
    for lane in map(INT, range(LANES)):
        index = builder.zext(builder.extract_element(indices, lane), _LONG)
        values = builder.insert_element(values, _loaded(builder, builder.gep(pointer, [index]), kind), lane)
    return values


def _bytes_of(builder: Any, words: Any, count: int) -> list[Any]:
    fields = (builder.and_(builder.lshr(words, _all(8 * byte)), _all(255)) for byte in range(count))
    return [builder.sitofp(field, FLOATS) for field in fields]


@intrinsic
def widened(typing: Any, array: Any, index: Any) -> Any:
    """Consecutive values of a uint8 array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        octets = _loaded(
            builder, address(context, builder, signature, arguments), ir.VectorType(_BYTE, LANES)
        )
        return builder.uitofp(octets, FLOATS)

    return lanes(array, index), generate


@intrinsic
def pixel_pairs(typing: Any, pixels: Any, offset: Any, width: Any, x: Any, y: Any) -> Any:
    """The bytes at `offset + y * width + x` and those just after them; x and y hold whole numbers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pitch = spread(builder, context.cast(builder, arguments[2], signature.args[2], types.int32))
        columns, rows = (builder.fptosi(vector, INTS) for vector in arguments[3:])
        indices = builder.add(builder.mul(rows, pitch), columns)
        pairs = _gathered(builder, address(context, builder, signature, arguments), indices, ir.IntType(16))
        return context.make_tuple(
            builder, signature.return_type, _bytes_of(builder, builder.zext(pairs, INTS), 2)
        )

    return types.UniTuple(lanes, 2)(pixels, offset, width, x, y), generate


@intrinsic
def pixel_squares(typing: Any, pixels: Any, corner: Any, width: Any, places: Any) -> Any:
    """The 2×2 bytes at each place, `y * TILE_REACH + x`, of the tile at `corner`.

    It needs `PERMUTES_BYTES`.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = address(context, builder, signature, arguments)
        tile, octets = ir.VectorType(_LONG, TILE_REACH)(None), ir.VectorType(_BYTE, 4 * LANES)
        for row in range(TILE_REACH):
            tile = builder.insert_element(
                tile,
                _loaded(builder, builder.gep(start, [builder.mul(_LONG(row), arguments[2])]), _LONG),
                INT(row),
            )
        firsts = builder.bitcast(builder.fptosi(arguments[3], INTS), octets)
        firsts = builder.shuffle_vector(
            firsts, firsts, ir.VectorType(INT, 4 * LANES)([i & ~3 for i in range(4 * LANES)])
        )
        indices = builder.add(firsts, octets([0, 1, TILE_REACH, TILE_REACH + 1] * LANES))
        found = call(
            builder, "llvm.x86.avx512.permvar.qi.512", octets, builder.bitcast(tile, octets), indices
        )
        return context.make_tuple(
            builder, signature.return_type, _bytes_of(builder, builder.bitcast(found, INTS), 4)
        )

    return types.UniTuple(lanes, 4)(pixels, corner, types.int64, places), generate


@intrinsic
def packed(typing: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Four bytes in each lane, from numbers between 0 and 256, which are rounded down."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words = _all(0)
        for byte, values in enumerate(arguments):
            words = builder.or_(words, builder.shl(builder.fptosi(values, INTS), _all(8 * byte)))
        return builder.bitcast(words, FLOATS)

    return lanes(a, b, c, d), generate


@intrinsic
def add_dots(typing: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    """Add the dot product of each lane's four bytes to the integer in its bits. `unsigned` is 7-bit."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total, bits = builder.bitcast(arguments[0], INTS), 32 * LANES
        octets, shorts = ir.VectorType(_BYTE, 4 * LANES), ir.VectorType(ir.IntType(16), 2 * LANES)
        first, second = (builder.bitcast(own, octets) for own in arguments[1:])
        if ("+avx512vnni" if AVX512 else "+avxvnni") in FEATURES:
            words = (builder.bitcast(own, INTS) for own in arguments[1:])
            return builder.bitcast(
                call(builder, f"llvm.x86.avx512.vpdpbusd.{bits}", INTS, total, *words), FLOATS
            )
        if ("+avx512bw" if AVX512 else "+avx2") in FEATURES:
            names = (
                ("avx512.pmaddubs.w.512", "avx512.pmaddw.d.512")
                if AVX512
                else ("avx2.pmadd.ub.sw", "avx2.pmadd.wd")
            )
            pairs = call(builder, f"llvm.x86.{names[0]}", shorts, first, second)
            dots = call(builder, f"llvm.x86.{names[1]}", INTS, pairs, shorts([1] * 2 * LANES))
            return builder.bitcast(builder.add(total, dots), FLOATS)
        wide = ir.VectorType(INT, 4 * LANES)
        products = builder.mul(builder.zext(first, wide), builder.sext(second, wide))
        for byte in range(4):
            total = builder.add(
                total, builder.shuffle_vector(products, products, INTS(list(range(byte, 4 * LANES, 4))))
            )
        return builder.bitcast(total, FLOATS)

    return lanes(sums, unsigned, signed), generate


@intrinsic
def counted(typing: Any, sums: Any) -> Any:
    """The integers that `add_dots` keeps, as numbers."""
    return lanes(sums), lambda context, builder, signature, own: builder.sitofp(
        builder.bitcast(own[0], INTS), FLOATS
    )
