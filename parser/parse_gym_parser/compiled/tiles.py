"""The machine code of a product in fixed point."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from parse_gym.jit import merged
from parse_gym.simd import PROCESSOR_FEATURES
from parse_gym_parser.compiled.fixed_point import BLOCK_ROWS, TILE_COLUMNS, Matrix

LANES = 16 if "+avx512bw" in PROCESSOR_FEATURES else 8  # sums in a vector
TILE_ROWS = LANES // 2  # eight vectors of sums, which leaves registers for the operands


@merged
def multiply(inputs: np.ndarray, matrix: Matrix, outputs: np.ndarray) -> None:
    panels, scales, bias = matrix
    for block in range(0, len(inputs), BLOCK_ROWS):
        for panel in range(len(panels)):
            for row in range(block, min(block + BLOCK_ROWS, len(inputs)), TILE_ROWS):
                _tile(inputs[row:], panels[panel], scales, bias, outputs[row:], panel * TILE_COLUMNS)


@intrinsic
def _tile(typing_context: Any, inputs: Any, panel: Any, scales: Any, bias: Any, outputs: Any, column: Any) -> Any:
    """A tile of `outputs` from `column` on becomes `inputs @ panel * scales + bias`, even if there are fewer rows.

    Numba cannot vectorize a loop into this shape, so it is written in LLVM's portable vector operations.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        inputs, panel, scales, bias, outputs = [
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:-1], arguments[:-1], strict=True)
        ]
        _build_tile(builder, inputs, panel, scales, bias, outputs, arguments[-1])

    shorts, floats = types.int16[:, ::1], types.float32[::1]
    return types.void(shorts, shorts, floats, floats, types.float32[:, ::1], types.intp), generate


def _build_tile(builder: Any, inputs: Any, panel: Any, scales: Any, bias: Any, outputs: Any, column: Any) -> None:
    word, number = ir.IntType(32), column.type
    shorts, products = ir.VectorType(ir.IntType(16), 2 * LANES), ir.VectorType(word, 2 * LANES)
    sums, floats = ir.VectorType(word, LANES), ir.VectorType(ir.FloatType(), LANES)

    def at(array: Any, kind: Any, row: Any, offset: Any) -> Any:
        start = builder.add(builder.mul(row, builder.extract_value(array.shape, len(array.shape.type) - 1)), offset)
        return builder.bitcast(builder.gep(array.data, [start]), kind.as_pointer())

    def lanes(vector: Any, chosen: Any) -> Any:
        return builder.shuffle_vector(vector, vector, sums(list(chosen)))

    last = builder.sub(builder.extract_value(inputs.shape, 0), number(1))
    rows = [builder.select(builder.icmp_signed("<", row, last), row, last) for row in map(number, range(TILE_ROWS))]
    starts = range(0, TILE_COLUMNS, LANES)
    cells = [[cgutils.alloca_once_value(builder, sums(None)) for _ in starts] for _ in rows]
    with cgutils.for_range(builder, builder.extract_value(panel.shape, 0)) as loop:
        weights = [builder.load(at(panel, shorts, loop.index, number(2 * start)), align=2) for start in starts]
        for row, row_cells in zip(rows, cells, strict=True):
            pair = builder.load(at(inputs, word, row, builder.mul(loop.index, number(2))), align=2)
            pairs = builder.bitcast(lanes(builder.insert_element(sums(None), pair, word(0)), [0] * LANES), shorts)
            for weight, cell in zip(weights, row_cells, strict=True):
                product = builder.mul(builder.sext(pairs, products), builder.sext(weight, products))
                paired = builder.add(lanes(product, range(0, 2 * LANES, 2)), lanes(product, range(1, 2 * LANES, 2)))
                builder.store(builder.add(builder.load(cell), paired), cell)
    for part, start in enumerate(starts):
        place = builder.add(column, number(start))
        scale, shift = (builder.load(at(array, floats, number(0), place), align=4) for array in (scales, bias))
        for row, row_cells in zip(rows, cells, strict=True):
            value = builder.fadd(builder.fmul(builder.sitofp(builder.load(row_cells[part]), floats), scale), shift)
            builder.store(value, at(outputs, floats, row, place), align=4)
