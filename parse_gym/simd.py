"""Vector operations that Numba does not make of plain loops, in LLVM's portable instructions. None checks an index."""

from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic

PROCESSOR_FEATURES: str = config.CPU_FEATURES or binding.get_host_cpu_features().flatten()
WORD_BITS = 64
_WORD, _LANE = ir.IntType(WORD_BITS), ir.IntType(32)


def _vector_at(context: Any, builder: Any, kind: Any, array: Any, index: Any, lanes: int) -> Any:
    """A pointer to `lanes` cells of a contiguous array, from a flat index on."""
    cell = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    return builder.bitcast(cell, ir.VectorType(context.get_data_type(kind.dtype), lanes).as_pointer())


@intrinsic
def count_bits(_context: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _target, builder, _signature, arguments: builder.ctpop(arguments[0])


@intrinsic
def trailing_zeros(_context: Any, bits: Any) -> Any:
    def generate(_target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return bits(bits), generate


@intrinsic
def unpack_bits(_context: Any, bits: Any, cells: Any, start: Any) -> Any:
    """Write the 64 bits of an integer, lowest first, to as many bytes."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        target = _vector_at(context, builder, cells, arguments[1], arguments[2], WORD_BITS)
        flags = builder.bitcast(arguments[0], ir.VectorType(ir.IntType(1), WORD_BITS))
        builder.store(builder.zext(flags, ir.VectorType(ir.IntType(8), WORD_BITS)), target, align=1)

    return types.void(types.int64, cells, types.intp), generate


@intrinsic
def positive_bits(_context: Any, values: Any, start: Any) -> Any:
    """An integer with a bit for each of 64 bytes or floats, set if that is above 0."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        vector = builder.load(_vector_at(context, builder, values, arguments[0], arguments[1], WORD_BITS), align=1)
        compare = builder.fcmp_ordered if values.dtype in types.real_domain else builder.icmp_signed
        return builder.bitcast(compare(">", vector, vector.type(None)), _WORD)

    return types.int64(values, types.intp), generate


@intrinsic
def prefetch(_context: Any, address: Any) -> Any:
    def generate(_target: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        hint = builder.module.declare_intrinsic(
            "llvm.prefetch", [pointer], ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        )
        builder.call(hint, [builder.inttoptr(arguments[0], pointer), flag(0), flag(3), flag(1)])  # read, keep, data

    return types.void(types.int64), generate


@intrinsic
def dot(_context: Any, left: Any, right: Any) -> Any:
    """Of two contiguous rows of floats, whose length is a multiple of 8. The order of the additions is fixed."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes, length = 8, builder.extract_value(context.make_array(left)(context, builder, arguments[0]).shape, 0)
        cell = cgutils.alloca_once_value(builder, ir.VectorType(ir.FloatType(), lanes)(None))
        with cgutils.for_range_slice(builder, length.type(0), length, length.type(lanes)) as (index, _):
            rows = zip(signature.args, arguments, strict=True)
            parts = [builder.load(_vector_at(context, builder, *row, index, lanes), align=4) for row in rows]
            builder.store(builder.fadd(builder.load(cell), builder.fmul(*parts)), cell)
        sums = builder.load(cell)
        while lanes := lanes // 2:
            halves = (ir.VectorType(_LANE, lanes)(list(range(start, start + lanes))) for start in (0, lanes))
            sums = builder.fadd(*[builder.shuffle_vector(sums, sums, half) for half in halves])
        return builder.extract_element(sums, _LANE(0))

    return types.float32(left, right), generate


def weighted_row_sum(lanes: int) -> Any:
    """`total[c] = bias[c] + sum(values[r] * weight[r, c] for r in rows)`, for `lanes` columns from `column` on.

    The sums stay in registers, where a loop would read and write them for every row.
    """

    @intrinsic
    def add_rows(_context: Any, weight: Any, bias: Any, values: Any, rows: Any, column: Any, total: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            matrix, scales, chosen = (
                context.make_array(signature.args[place])(context, builder, arguments[place]) for place in (0, 2, 3)
            )

            def at(place: int, index: Any) -> Any:
                return _vector_at(context, builder, signature.args[place], arguments[place], index, lanes)

            first, width = arguments[4], builder.extract_value(matrix.shape, 1)
            sums = cgutils.alloca_once_value(builder, builder.load(at(1, first), align=4))
            with cgutils.for_range(builder, builder.extract_value(chosen.shape, 0)) as loop:
                row = builder.load(builder.gep(chosen.data, [loop.index]))
                scale = context.cast(
                    builder, builder.load(builder.gep(scales.data, [row])), values.dtype, types.float32
                )
                cells = builder.load(at(0, builder.add(builder.mul(row, width), first)), align=4)
                one = builder.insert_element(cells.type(None), scale, _LANE(0))
                spread = builder.shuffle_vector(one, one, ir.VectorType(_LANE, lanes)(None))
                product = builder.fmul(spread, cells, flags=["contract"])
                builder.store(builder.fadd(builder.load(sums), product, flags=["contract"]), sums)
            builder.store(builder.load(sums), at(5, first), align=4)

        return types.void(weight, bias, values, rows, types.intp, total), generate

    return add_rows
