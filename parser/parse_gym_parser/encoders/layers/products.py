"""Large matrix products, in bfloat16 on processors that multiply it at twice the rate. Weights stay in 32 bits."""

from functools import cache
from typing import Any

import torch
from torch import Tensor

ROW_STEP = 16


@cache
def has_fast_bfloat16() -> bool:
    has_instructions = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)
    return torch.backends.mkldnn.is_available() and has_instructions()


def product_type(tensor: Tensor) -> torch.dtype:
    return torch.bfloat16 if tensor.is_cpu and has_fast_bfloat16() else tensor.dtype


def operand(rows: Tensor) -> Tensor:
    """`rows` as a product wants them. Zero rows fill them up to one of few sizes, so that few kernels are compiled."""
    if product_type(rows) == rows.dtype:
        return rows
    count, step = len(rows), max(ROW_STEP, 2 ** len(rows).bit_length() // ROW_STEP)
    padded = rows.new_empty((count + -count % step, *rows.shape[1:]), dtype=product_type(rows))
    padded[:count], padded[count:] = rows, 0
    return padded


def linear(inputs: Tensor, weight: Tensor) -> Tensor:
    """`inputs @ weight.T`."""
    return _Linear.apply(inputs, weight)


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor) -> Tensor:
        context.kept = padded, weight = operand(inputs), weight.to(product_type(weight))
        return (padded @ weight.T)[: len(inputs)].float()

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor]:
        (inputs, weight), of_outputs = context.kept, operand(gradients[0])
        return (of_outputs @ weight)[: len(gradients[0])].float(), (of_outputs.T @ inputs).float()
